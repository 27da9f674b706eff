#include "pipeline/results/results.hpp"

#include <fmt/format.h>

#include <ranges>

#include "pipeline/artifacts/examine.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/machine.hpp"
#include "pipeline/results/lineage.hpp"
#include "pipeline/study/judge.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::pipeline {
namespace {

Error damaged_record(const std::filesystem::path& output) {
    return Error(fmt::format("{} is damaged; write it again with chasm run",
                             (output / "run.json").string()));
}

}  // namespace

std::string labels_digest(const Record& record, const std::filesystem::path& output) {
    std::vector<std::string> fingerprints;
    for (const std::string& id : record.labelled_ids()) {
        fingerprints.push_back(
            ArtifactReader(output / "cases" / id / "habitats.h5", Kind::habitats).fingerprint());
    }
    return digest_of(fingerprints);
}

Json current_stability(const Record& record, const std::filesystem::path& output) {
    Json stability = read_record(output / "stability/summary.json");
    return stability.is_object() && stability["study"] == labels_digest(record, output) ? stability
                                                                                        : Json();
}

void judge_stored_labels(Record& record, const std::filesystem::path& output) {
    std::optional<StoredModel> model;
    for (auto& [id, status] : record.cases) {
        const std::filesystem::path folder = output / "cases" / id;
        if (status.state == State::done && record.described) {
            tally_described(record, id, folder);
        } else if (status.state == State::done && !status.tally) {
            if (record.per_case() || !model) {
                model = read_model((record.per_case() ? folder : output) / "model.h5");
            }
            judge_case(record, id, folder, *model, recorded_config(model->settings).method);
        }
    }
    if (model && !record.per_case()) {
        judge_cohort(record, *model);
    }
}

std::vector<std::filesystem::path> files_behind_labels(const Record& record,
                                                       const std::filesystem::path& output) {
    std::vector<std::filesystem::path> files;
    for (const auto& [id, status] : record.cases) {
        const std::filesystem::path folder = output / "cases" / id;
        if (status.state == State::done) {
            if (!record.described && (record.per_case() || files.empty())) {
                files.push_back((record.per_case() ? folder : output) / "model.h5");
            }
            files.insert(files.end(), {folder / "features.h5", folder / "habitats.h5"});
        }
    }
    return files;
}

void require_study(const std::filesystem::path& output) {
    if (!read_record_head(output / "run.json").contains("chasm_version")) {
        throw Error(fmt::format("{} has no readable run.json; name the output folder of chasm run",
                                output.string()));
    }
}

Record finished_record(const std::filesystem::path& output,
                       const std::function<void(const std::filesystem::path&)>& verify) try {
    const std::optional<Record> record = record_from(read_record(output / "run.json"), output);
    const std::string command = record->described
                                    ? "chasm describe"
                                    : (record->model.empty() ? "chasm run" : "chasm apply");
    const std::vector<std::filesystem::path> files = files_behind_labels(*record, output);
    const auto missing = std::ranges::find_if(
        files, [](const auto& file) { return !std::filesystem::exists(file); });
    if (files.empty() || missing != files.end()) {
        throw Error(fmt::format(
            "{}; finish the study with {}",
            files.empty() ? fmt::format("the last run in {} labelled no case", output.string())
                          : missing->string() + " does not exist",
            command));
    }
    std::ranges::for_each(files, verify);
    const StaleFiles stale = stale_artifacts(output, record, {files.begin(), files.end()});
    for (const std::filesystem::path& file : files | std::views::reverse) {
        if (stale.contains(file)) {
            throw Error(fmt::format("{} is stale: {}; bring it up to date with {}", file.string(),
                                    stale.at(file), command));
        }
    }
    return *record;
} catch (const Json::exception&) {
    throw damaged_record(output);
}

void rewrite_results(const std::filesystem::path& output) try {
    require_study(output);
    const io::FolderLock lock = lock_folder(output, io::Access::exclusive);
    Record record = finished_record(output, require_intact);
    judge_stored_labels(record, output);
    write_results(record, output, choose_machine(Backend::cpu, 0, 0, std::nullopt).whole());
} catch (const Json::exception&) {
    throw damaged_record(output);
}

}  // namespace chasm::pipeline
