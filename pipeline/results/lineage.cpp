#include "pipeline/results/lineage.hpp"

#include <fmt/format.h>

#include <utility>

#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/results/side_tables.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::pipeline {
namespace {

struct Made {
    std::filesystem::path path;
    Provenance provenance;
    std::string fingerprint;
    std::string trained_on;
};

class Lineage {
public:
    Lineage(const std::optional<Record>& record, const std::set<std::filesystem::path>& intact)
        : record_(record), intact_(intact) {}

    /// Each of these judges the artifacts of a stage, and returns the last.
    std::optional<Made> features(const std::filesystem::path& folder, const CaseStatus& status) {
        const bool averaged = record_ && record_->config.keep_directions;
        const std::optional<Made> directions =
            averaged ? open(folder, Kind::directions) : std::nullopt;
        std::optional<Made> features = open(folder, Kind::features);
        for (const std::optional<Made>& made : {directions, features}) {
            const std::string& content = status.facts.content;
            mark(made, status.remembered.features_failed, "the features stage has failed since");
            mark(made, made && !content.empty() && made->provenance.inputs != content,
                 "its image or mask has changed since");
        }
        return features;
    }

    /// `training` has the fingerprints of the features that it should be from, if they are known.
    std::optional<Made> model(const std::filesystem::path& folder,
                              const std::optional<std::string>& training) {
        const std::optional<Made> map = open(folder, Kind::som);
        std::optional<Made> model = open(folder, Kind::model);
        for (const std::optional<Made>& made : {map, model}) {
            mark(made, made && training && made->trained_on != *training,
                 "it was trained on other cases or older features");
        }
        mark(model, map && model && (is_stale(map) || model->provenance.inputs != map->fingerprint),
             "it is not from the present som.h5");
        return model;
    }

    void labels(const std::filesystem::path& folder, const CaseStatus& status,
                const std::optional<Made>& features, const std::optional<Made>& model) {
        const std::optional<Made> labels = open(folder, Kind::habitats);
        const std::string& model_fingerprint = model ? model->fingerprint : status.applied_model;
        mark(labels,
             is_stale(features) || is_stale(model) ||
                 (labels && features && !model_fingerprint.empty() &&
                  labels->provenance.inputs !=
                      digest_of({model_fingerprint, features->fingerprint})),
             "the labels are older than the case's features or the model");
        const std::filesystem::path image = folder / "habitats.nii.gz";
        const bool known = !status.remembered.label_image[0].empty();
        if (labels && std::filesystem::exists(image) &&
            (is_stale(labels) || (known && status.remembered.label_image !=
                                               label_image_state(folder, labels->fingerprint,
                                                                 status.remembered.forms)))) {
            stale.emplace(image,
                          "it does not show current labels, or the confidence.nii.gz that goes "
                          "with it is changed or missing");
            if (std::filesystem::exists(folder / "confidence.nii.gz")) {
                stale.emplace(folder / "confidence.nii.gz", "it is not of current labels");
            }
        }
    }

    /// As a map's `trained_on` lists it. Stale features match none.
    std::string entry_for(const Made& features) const {
        return is_stale(features) ? "stale " : features.fingerprint + " ";
    }

    StaleFiles stale;

private:
    std::optional<Made> open(const std::filesystem::path& folder, Kind kind) {
        const std::filesystem::path path = folder / (kind_name(kind) + ".h5");
        if (!intact_.contains(path)) {
            return std::nullopt;
        }
        const ArtifactReader artifact(path, kind);
        const bool is_map = kind == Kind::som || kind == Kind::model;
        std::optional<Made> made({path, artifact.provenance(), artifact.fingerprint(),
                                  is_map ? artifact.file().text("/", "trained_on") : ""});
        Json settings = std::exchange(made->provenance.settings, {});
        // A model that was applied has its own settings.
        if (record_ && !(is_map && !record_->config.model_file.empty())) {
            Json wanted = provenance_of(kind, record_->config, "").settings;
            for (const char* aside :
                 {"reference",
                  kind <= Kind::features && !settings.contains("rings_mm") ? "rings_mm" : ""}) {
                settings.erase(aside);
                wanted.erase(aside);
            }
            const std::string key = changed_key(settings, wanted);
            mark(made, !key.empty(),
                 fmt::format(R"(it was made with another "{}" than the last run had)", key));
        }
        return made;
    }

    void mark(const std::optional<Made>& made, bool holds, const std::string& reason) {
        if (made && holds) {
            stale.emplace(made->path, reason);
        }
    }
    bool is_stale(const std::optional<Made>& made) const {
        return made && stale.contains(made->path);
    }

    const std::optional<Record>& record_;
    const std::set<std::filesystem::path>& intact_;
};

}  // namespace

std::array<std::string, 2> label_image_state(const std::filesystem::path& folder,
                                             const std::string& labels_fingerprint,
                                             const io::NiftiForms& forms) {
    std::string images;
    for (const char* name : {"habitats.nii.gz", "confidence.nii.gz"}) {
        images += std::filesystem::exists(folder / name) ? io::sha256_of_file(folder / name) : "";
    }
    return {
        forms.empty() ? labels_fingerprint : digest_of({labels_fingerprint, Json(forms).dump()}),
        images};
}

bool is_own_label_image(const std::filesystem::path& path, const Remembered& remembered) {
    return std::filesystem::is_regular_file(path) &&
           remembered.label_image[1].find(io::sha256_of_file(path)) != std::string::npos;
}

StaleFiles stale_artifacts(const std::filesystem::path& output, const std::optional<Record>& record,
                           const std::set<std::filesystem::path>& intact) {
    struct Own {
        std::filesystem::path folder;
        CaseStatus status;
        std::optional<Made> features;
    };
    Lineage lineage(record, intact);
    std::vector<Own> cases;
    std::string training;
    std::size_t trainers = 0;
    for (const std::filesystem::path& folder : case_folders(output)) {
        if (const CaseStatus* known = record ? record->find(folder.filename().string()) : nullptr;
            !record || known != nullptr) {
            Own& own = cases.emplace_back(
                Own{folder, read_status(folder / "status.json").value_or(CaseStatus{}), {}});
            own.features = lineage.features(folder, own.status);
            if (known != nullptr && known->is_test) {
                continue;
            }

            const bool failed = own.status.remembered.features_failed || own.status.is_left_out;
            training += own.features && !failed ? lineage.entry_for(*own.features) : "";
            trainers +=
                own.features || failed || (known != nullptr && !known->failure.empty()) ? 1 : 0;
        }
    }
    const bool knows_training =
        record && record->config.model_file.empty() &&
        std::cmp_equal(trainers, std::ranges::count(record->cases, false, &CaseStatus::is_test));
    const bool per_case = record ? record->per_case() : !intact.contains(output / "model.h5");
    const std::optional<Made> shared =
        per_case ? std::nullopt
                 : lineage.model(output, knows_training ? std::optional(training) : std::nullopt);
    for (const auto& [folder, status, features] : cases) {
        lineage.labels(
            folder, status, features,
            per_case ? lineage.model(folder, features ? std::optional(lineage.entry_for(*features))
                                                      : std::nullopt)
                     : shared);
    }
    return lineage.stale;
}

StaleFiles stale_summaries(const std::filesystem::path& output, const Record* labelled) {
    StaleFiles stale;
    const std::string digest = labelled != nullptr ? labels_digest(*labelled) : "none";
    // Format 1 wrote the tables with the report, and did not always say from which labels.
    const std::string shown = labels_digest_in(output / "report.html");
    const std::string tabled = tables_labels(output).empty() ? shown : tables_labels(output);
    const auto mark = [&](const char* name, const std::string& made_from, const char* reason) {
        if (std::filesystem::exists(output / name) &&
            (made_from.empty() ? labelled == nullptr : made_from != digest)) {
            stale.emplace(output / name, reason);
        }
    };
    for (const char* name : {"habitats.csv", "lesions.csv"}) {
        mark(name, tabled, "it does not hold the figures of current labels");
    }
    for (const char* name : guide_names) {
        mark(name, is_own_guide(output / name) ? tabled : digest,
             "it was written with older tables");
    }
    for (const char* name : side_files) {
        mark(name, is_own_file(output / name) ? tabled : digest,
             "it was written with older tables");
    }
    mark("report.html", shown, "it does not show current labels");
    const Json summary = read_record(output / "stability/summary.json");
    if (summary.contains("perturbations") ? summary.value("study", Json()) != digest
                                          : !case_folders(output / "stability").empty()) {
        stale.emplace(output / "stability",
                      "it is unfinished, or was measured on other labels; run chasm stability "
                      "again, or remove it");
    }
    return stale;
}

}  // namespace chasm::pipeline
