#include "pipeline/study/output_folder.hpp"

#include <fmt/format.h>

#include "pipeline/artifacts/examine.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/results/lineage.hpp"
#include "pipeline/results/side_tables.hpp"

namespace chasm::pipeline {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
    std::error_code absent;
    return fs::is_regular_file(path, absent);
}

bool is_of_a_table(const fs::path& map) try {
    return !ArtifactReader(map, require_intact(map)).provenance().settings.contains("haralick");
} catch (const Error&) {
    return is_file(map.parent_path() / "rows.csv");
}

/// Features stay, since any work can use them. What tells the kind of work goes last, in case this
/// is cut short.
void remove_results(const fs::path& output, Work made_by, const fs::path& kept) {
    const auto remove = [&](const fs::path& folder, std::initializer_list<const char*> names) {
        for (const char* name : names) {
            if (std::error_code absent;
                is_file(folder / name) && !fs::equivalent(folder / name, kept, absent)) {
                fs::remove(folder / name);
            }
        }
    };
    remove(output, {source_note});
    if (made_by == Work::table) {
        remove_own_file(output / "rows.csv");
        remove(output, {"model.h5", "som.h5"});
        return;
    }
    if (read_record(output / "stability/summary.json").contains("perturbations")) {
        for (const fs::path& folder : case_folders(output / "stability")) {
            remove_own_file(folder / "agreement.nii.gz");
        }
        remove_own_file(output / "stability/cases.csv");
        remove_own_file(output / "stability/features.csv");
        remove(output / "stability", {"summary.json"});
    }
    for (const fs::path& folder : case_folders(output)) {
        if (is_file(folder / "status.json") || is_file(folder / "features.h5")) {
            const Remembered remembered =
                read_status(folder / "status.json").value_or(CaseStatus{}).remembered;
            for (const char* name : {"confidence.nii.gz", "habitats.nii.gz"}) {
                const KeptFile edited(folder / name, is_own_label_image(folder / name, remembered));
                remove(folder, {name});
            }
            remove(folder, {"habitats.h5", "model.h5", "som.h5"});
        }
    }
    for (const char* name : guide_names) {
        if (is_own_guide(output / name)) {
            remove_own_file(output / name);
        }
    }
    if (is_file(output / "run.json")) {
        for (const char* name : {"report.html", "lesions.csv", "habitats.csv", "carried.csv"}) {
            remove_own_file(output / name);
        }
        const auto remove_if_own = [&](const char* name) {
            if (is_own_file(output / name)) {
                remove_own_file(output / name);
            }
        };
        std::ranges::for_each(side_files, remove_if_own);
        std::ranges::for_each(association_files, remove_if_own);
    }
    remove(output, {"model.h5", "som.h5", "run.json"});
}

bool holds_results(const fs::path& folder) {
    const auto has_artifact = [&](const char* name) {
        return fs::exists(folder / name) && is_artifact(folder / name);
    };
    return read_record_head(folder / "run.json").contains("chasm_version") ||
           read_record(folder / "status.json").contains("remembered") ||
           std::ranges::any_of(
               std::array{"som.h5", "model.h5", "features.h5", "habitats.h5", "directions.h5"},
               has_artifact);
}

}  // namespace

io::FolderLock lock_folder(const fs::path& folder, io::Access access) {
    return {folder, access, [&](bool first) {
                check_interrupt();
                if (first) {
                    say(fmt::format("waiting for another chasm that works in {}", folder.string()));
                }
            }};
}

void require_own_files(const fs::path& folder, const std::vector<std::string>& names) {
    const auto taken = std::ranges::find_if(
        names, [&](const std::string& name) { return fs::exists(folder / name); });
    if (taken != names.end() && !holds_results(folder)) {
        throw Error(
            fmt::format("{} exists, and chasm did not write it; move it, or choose another output",
                        (folder / *taken).string()));
    }
}

std::vector<fs::path> case_folders(const fs::path& output) {
    std::vector<fs::path> folders;
    std::error_code none;
    for (const auto& entry : fs::directory_iterator(output / "cases", none)) {
        folders.push_back(entry.path());
    }
    std::ranges::sort(folders);
    return folders;
}

std::optional<Work> work_in(const fs::path& output, const std::vector<std::string>& cases) {
    const Json record = read_record_head(output / "run.json");
    if (const char* map = is_file(output / "som.h5") ? "som.h5" : "model.h5";
        is_file(output / map)) {
        if (record.is_null() && is_of_a_table(output / map)) {
            return Work::table;
        }
        if (is_file(output / "som.h5")) {
            return Work::training;
        }
    }
    if (record.contains("described")) {
        return Work::describing;
    }
    std::vector<fs::path> folders = cases.empty() ? case_folders(output) : std::vector<fs::path>{};
    std::ranges::transform(cases, std::back_inserter(folders),
                           [&](const std::string& id) { return output / "cases" / id; });
    bool has_results = is_file(output / "model.h5");
    bool applied = record.contains("model") || (record.is_null() && has_results);
    for (const fs::path& folder : folders) {
        if (is_file(folder / "som.h5")) {
            return Work::training;
        }
        if (is_file(folder / "habitats.h5") || is_file(folder / "habitats.nii.gz")) {
            has_results = true;
            applied =
                applied ||
                !read_status(folder / "status.json").value_or(CaseStatus{}).applied_model.empty();
        }
    }
    return has_results || (record.is_object() && is_file(output / "habitats.csv"))
               ? std::optional(applied ? Work::applying : Work::training)
               : std::nullopt;
}

void claim_output(const fs::path& output, const Claim& claim) {
    if (claim.work == Work::table) {
        require_own_files(output, {"rows.csv", "som.h5", "model.h5"});
    } else if (claim.cases.empty()) {
        require_own_files(output, {"run.json", "som.h5", "model.h5", "habitats.csv", "lesions.csv",
                                   "report.html"});
    }
    std::optional<Work> found = work_in(output, claim.cases);
    // A table's map would pass for that of a study which has only its features yet.
    if (!found && claim.work == Work::table && is_file(output / "run.json")) {
        found = Work::training;
    }
    if (!found || *found == claim.work) {
        return;
    }
    if (!claim.force) {
        constexpr std::array names{"a trained study", "the results of chasm apply",
                                   "the results of chasm som", "the results of chasm describe"};
        throw UsageError(fmt::format(
            "{} holds {}, which would be replaced; {}choose another --output, or replace them with "
            "--force (for all cases, from the first stage)",
            output.string(), names.at(static_cast<int>(*found)),
            *found == Work::applying ? "bring them up to date with chasm apply, " : ""));
    }
    if (!claim.dry_run) {
        claim.read_inputs();
        remove_results(output, *found, claim.model);
    }
}

}  // namespace chasm::pipeline
