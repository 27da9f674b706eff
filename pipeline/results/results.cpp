#include "pipeline/results/results.hpp"

#include <fmt/format.h>

#include "pipeline/artifacts/examine.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::pipeline {

std::string labels_digest(const Record& record, const std::filesystem::path& output) {
    std::vector<std::string> fingerprints;
    for (const std::string& id : record.labelled_ids()) {
        fingerprints.push_back(
            ArtifactReader(output / "cases" / id / "habitats.h5", Kind::habitats).fingerprint());
    }
    return digest_of(fingerprints);
}

void rewrite_results(const std::filesystem::path& output) try {
    if (!read_record(output / "run.json").contains("chasm_version")) {
        throw Error(fmt::format("{} has no readable run.json; name the output folder of chasm run",
                                output.string()));
    }
    const io::FolderLock lock = lock_folder(output, io::Access::exclusive);
    const Record record = record_from(read_record(output / "run.json"));
    if (record.labelled_ids().empty()) {
        throw Error(fmt::format("the last run in {} labelled no case; finish it with chasm run",
                                output.string()));
    }
    const bool per_case = record.config.at("study").at("design") == "per_case";
    for (const std::string& id : record.labelled_ids()) {
        const std::filesystem::path folder = output / "cases" / id;
        const std::filesystem::path model = (per_case ? folder : output) / "model.h5";
        for (const std::filesystem::path& path :
             {folder / "features.h5", folder / "habitats.h5", model}) {
            require_intact(path);
        }
        const std::string inputs =
            digest_of({ArtifactReader(model, Kind::model).fingerprint(),
                       ArtifactReader(folder / "features.h5", Kind::features).fingerprint()});
        if (ArtifactReader(folder / "habitats.h5", Kind::habitats).provenance().inputs != inputs) {
            throw Error(
                fmt::format("the labels in {} are older than its features or the model; bring them "
                            "up to date with chasm run",
                            folder.string()));
        }
    }
    write_results(record, output);
} catch (const Json::exception&) {
    throw Error(fmt::format("{} is damaged; write it again with chasm run",
                            (output / "run.json").string()));
}

}  // namespace chasm::pipeline
