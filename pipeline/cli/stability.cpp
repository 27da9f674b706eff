#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include "core/sha256.hpp"
#include "core/version.hpp"
#include "io/image_writer.hpp"
#include "io/text.hpp"
#include "pipeline/cli/study_options.hpp"
#include "pipeline/console.hpp"
#include "pipeline/machine.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/stability/stability.hpp"
#include "pipeline/study/output_folder.hpp"
#include "pipeline/study/stored_results.hpp"

namespace chasm::cli {
namespace {

using namespace pipeline;

void require_own_results(const std::filesystem::path& folder) {
    std::string header;
    std::getline(std::ifstream(folder / "features.csv"), header);
    if (!header.starts_with("feature,icc")) {
        require_own_files(folder, {"features.csv"});
    }
    std::getline(std::ifstream(folder / "cases.csv"), header);
    if (!header.starts_with("id,coherence")) {
        require_own_files(folder, {"cases.csv"});
    }
    if (!read_record(folder / "summary.json").contains("perturbations")) {
        require_own_files(folder, {"summary.json"});
    }
}

void write_agreement(const FinishedStudy& study, const Stability& found,
                     const std::filesystem::path& folder) {
    for_each_case(
        study.context, study.cases.size(), "", [&](std::size_t place, const habitat::Context& own) {
            const CaseStatus& status = study.record.cases[study.cases[place]];
            const std::shared_ptr<const habitat::Labels> labels =
                study.store.labels(study.cases[place], false, own);
            const std::vector<float> by_row = found.agreement(place);
            Volume<float> shares(labels->box.size, NAN);
            auto next = by_row.begin();
            for_each_in(labels->values, shares.box(),
                        [&](Index3 at, std::int64_t /*index*/) { shares[at] = *next++; });
            const std::filesystem::path path = folder / "cases" / status.id / "agreement.nii.gz";
            own.hold(4 * voxel_count(labels->input_grid.size));
            replace_own_file(path, [&] {
                io::write_image<float>(path, labels->input_grid,
                                       labels->overlay().of(shares, NAN).values(),
                                       {status.remembered.forms});
            });
            return habitat::Sequel();
        });
}

/// The results of jobs, until they are gathered. A file's name has a digest of all that it depends
/// on. They are CBOR, which keeps NaN and bytes.
class StoredParts {
public:
    StoredParts(const Config& config, const Record& record)
        : folder_(config.output / "stability" / ".parts") {
        Sha256 digest;
        digest.add_text(fmt::format("{} {} {}", version, labels_digest(record),
                                    config.resolved["stability"].dump()));
        digest_ = digest.finish().substr(0, 32);
    }

    void write(const std::string& part, const Json& result) const {
        std::string bytes;
        Json::to_cbor(result, bytes);
        io::write_text(path_of(part), bytes);
    }

    Json read(const std::string& part) const {
        if (!std::filesystem::exists(path_of(part))) {
            return {};
        }
        const Json result = Json::from_cbor(io::read_bytes(path_of(part), 1 << 20), true,
                                            /*allow_exceptions=*/false);
        return result.is_discarded() ? Json() : result;
    }

    void remove() const { std::filesystem::remove_all(folder_); }

private:
    std::filesystem::path path_of(const std::string& part) const {
        return folder_ / fmt::format("{}-{}.cbor", part, digest_);
    }

    std::filesystem::path folder_;
    std::string digest_;
};

/// It holds no lock, so that other jobs can run beside it.
void write_parts(const Config& config, const Record& record, int repeat) {
    Listener listener;
    StoredResults store(record);
    const Machine machine(config);
    const StoredParts parts(config, record);
    Stopwatch watch;
    measure_parts({config, record, store, machine.context(listener), config.model}, repeat,
                  [&](const std::string& part, const Json& result) {
                      parts.write(part, result);
                      say_done(part, "kept for chasm stability", std::exchange(watch, {}));
                  });
}

/// Repeats a study that is up to date, writes stability/, and returns its summary.
Json write_stability(const Config& config, const Record& record) {
    const io::FolderLock lock = lock_folder(config.output, io::Access::exclusive);
    const std::filesystem::path folder = config.output / "stability";
    Listener listener;
    StoredResults store(record);
    const Machine machine(config);
    const StoredParts parts(config, record);
    Stopwatch watch;
    const FinishedStudy study{config,
                              record,
                              store,
                              machine.context(listener),
                              config.model,
                              [&](const std::string& name, double index) {
                                  say_done(name, fmt::format("adjusted Rand index {:.3f}", index),
                                           std::exchange(watch, {}));
                              },
                              [&](const std::string& part) {
                                  Json result = parts.read(part);
                                  if (!result.is_null()) {
                                      say(part + ": taken from its job");
                                  }
                                  return result;
                              }};
    Stability found = measure_stability(study);
    found.summary["study"] = labels_digest(record);
    // Without it, a folder that is left half written counts as stale.
    std::filesystem::remove(folder / "summary.json");
    write_agreement(study, found, folder);
    write_own_text(folder / "features.csv", found.features);
    write_own_text(folder / "cases.csv", found.cases);
    io::write_text(folder / "summary.json", pretty(found.summary));
    parts.remove();
    write_results(record, Machine::host(config).context(listener));
    return found.summary;
}

void report_stability(Arguments arguments) {
    for (const auto& [option, key] : {std::pair{"--repeats", "repeats"},
                                      {"--noise", "noise"},
                                      {"--shift", "shift"},
                                      {"--contour-mm", "contour_mm"}}) {
        if (arguments.has(option)) {
            arguments.values["--set"].push_back(
                fmt::format("stability.{}={}", key, arguments.text(option)));
        }
    }
    Config config = config_from(arguments);
    if (work_in(config.output) == Work::applying) {
        arguments.values["MODEL"] = {(config.output / "model.h5").string()};
        say(fmt::format(
            "{} holds the results of chasm apply, so its model labels the perturbed images",
            config.output.string()));
        config = config_from(arguments);
    }
    require_perturbations(config);
    require_own_results(config.output / "stability");
    const auto only =
        static_cast<int>(arguments.text("--only") == "split"
                             ? 0
                             : arguments.whole("--only", 0, 1, config.stability.repeats));
    const Outcome outcome = run_study(config, {});
    if (outcome.record.labelled().empty()) {
        throw Error(outcome.failure);
    }
    if (arguments.has("--only")) {
        write_parts(config, outcome.record, only);
        return;
    }
    const Json summary = write_stability(config, outcome.record);
    for (const auto& [kind, result] : summary["perturbations"].items()) {
        std::string dice;
        for (const Json& value : result["dice"]) {
            dice += value.is_number() ? fmt::format(" {:.2f}", value.get<double>()) : " -";
        }
        const std::string over_cases =
            result["cases"].size() < 2
                ? ""
                : fmt::format(" {} (the median case has {:.3f})",
                              summary["pooled"] == true ? "with all cases' voxels pooled"
                                                        : "as the cases' mean",
                              result["median_adjusted_rand_index"].get<double>());
        fmt::print("{}: adjusted Rand index {:.3f}{}, Dice of each habitat{}\n", kind,
                   result["adjusted_rand_index"].get<double>(), over_cases, dice);
    }
    if (const Json split = summary.value("split", Json()); split.contains("not_measured")) {
        fmt::print("split: not measured, because {}\n", split["not_measured"].get<std::string>());
    } else if (!split.is_null()) {
        fmt::print(
            "split: adjusted Rand index {:.3f} as the cases' mean, and {:.3f} on matched noise\n",
            split["adjusted_rand_index"].get<double>(),
            split["matched_noise"]["adjusted_rand_index"].get<double>());
    }
    fmt::print(
        "Largest habitat's share: {:.2f}\n\n{}\n\nResults are in {}; cases.csv there has each "
        "case's figures\n",
        summary["largest_share"].get<double>(),
        fmt::join(summary["verdict"].get<std::vector<std::string>>(), "\n"),
        (config.output / "stability").string());
    if (!outcome.failure.empty()) {
        throw Error(outcome.failure);
    }
}

}  // namespace

Command stability_command() {
    const std::vector<Option> own{
        {"--repeats", "N", "Short for --set stability.repeats=N"},
        {"--noise", "DEVIATION", "Short for --set stability.noise=DEVIATION"},
        {"--shift", "VOXELS", "Short for --set stability.shift=VOXELS"},
        {"--contour-mm", "MM", "Short for --set stability.contour_mm=MM"},
        {"--only", "N",
         "For jobs side by side: measures only that repeat, or with `split` that test, for a later "
         "call without this option"}};
    return {"stability",
            "Repeats a study on perturbed images, and reports how well the habitats agree",
            study_options() + own, report_stability};
}

}  // namespace chasm::cli
