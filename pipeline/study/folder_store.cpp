#include "pipeline/study/folder_store.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "habitat/clusterer.hpp"
#include "habitat/cohort_rules.hpp"
#include "io/image_writer.hpp"
#include "io/reader.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/lineage.hpp"
#include "pipeline/study/describe.hpp"
#include "pipeline/study/output_folder.hpp"
#include "pipeline/study/sample_file.hpp"
#include "system/machine.hpp"

namespace chasm::pipeline {
namespace {

/// An earlier model's tree, if it is over the same units with the same weights.
std::vector<clustering::Merge> earlier_tree(const std::filesystem::path& path,
                                            const Provenance& wanted) try {
    require_intact(path);
    const StoredModel earlier = read_model(path);
    const Provenance& made = earlier.provenance;
    const Json::json_pointer weighting("/clustering/weights");
    const bool reusable = made.inputs == wanted.inputs &&
                          earlier.fingerprint == made.fingerprint() &&
                          made.fingerprint() != wanted.fingerprint() &&
                          made.settings.value(weighting, Json()) == wanted.settings[weighting];
    return reusable ? earlier.habitats.merges : std::vector<clustering::Merge>{};
} catch (const Error&) {
    return {};
}

/// Names go by number, and a new training may number the same habitats otherwise.
void require_names_kept(const std::filesystem::path& path, const StoredModel& model,
                        bool is_confirmed) {
    StoredModel earlier;
    try {
        require_intact(path);
        earlier = read_model(path);
    } catch (const Error&) {
        return;
    }
    const auto place = "/clustering/names"_json_pointer;
    const Json names = model.captions.value(place, Json());
    if (is_confirmed || names.is_null() || names != earlier.captions.value(place, Json())) {
        return;
    }
    Json matched;
    for (const int habitat : habitat::match_habitats(earlier, model)) {
        matched.push_back(names.at(habitat - 1));
    }
    if (matched != names) {
        throw Error(fmt::format(
            R"(the habitats have been trained again, and "clustering.names" {}. Run it with --force to keep the names as they are)",
            matched.is_null() ? "may no longer fit, since the features are others; remove them, "
                                "look at the report, and name the habitats again"
                              : "would now name other ones; set it to " + matched.dump() +
                                    ", which follows the earlier habitats"));
    }
}

bool is_of_earlier_format(const std::filesystem::path& model) try {
    require_intact(model);
    return ArtifactReader(model, Kind::model).format() < chasm_format;
} catch (const Error&) {
    return false;
}

}  // namespace

std::string summary_of_map(const habitat::Map& map, const habitat::Settings& settings,
                           const habitat::Context& context) {
    const std::int64_t samples = std::reduce(map.trained.hits.begin(), map.trained.hits.end());
    const bool streamed =
        samples > habitat::samples_that_fit(static_cast<int>(map.feature_names.size()), context);
    return fmt::format(
        "{} on {} {}{}, quantization error {:.4g}", clusterer_of(settings).summary(map), samples,
        settings.supervoxels ? "supervoxels" : "samples",
        streamed ? " streamed to fit memory_mb" : "", map.trained.quantization_error.back());
}

bool FolderStore::update(Stage stage, const std::filesystem::path& folder,
                         const Provenance& provenance, const std::function<std::string()>& make) {
    const Timer timer(clock_, stage);
    const std::filesystem::path path = artifact_path(folder, provenance.kind);
    const std::string name =
        stage_name(stage) + (folder == config_.output ? "" : " " + folder.filename().string());
    check_interrupt();
    std::string reason = [&] {
        const Timer reading;
        return why_stale(path, provenance);
    }();
    reason = reason.empty() && request_.force ? "--force was given" : reason;
    if (request_.dry_run) {
        fmt::print("{}: {}\n", name,
                   reason.empty() ? "up to date" : "would run, because " + reason);
    } else if (reason.empty()) {
        say(name + ": up to date");
    } else {
        if (std::filesystem::exists(path)) {
            say(fmt::format("{}: running again, because {}", name, reason));
        }
        const Stopwatch watch;
        say_done(name, make(), watch);
    }
    return !reason.empty();
}

Provenance FolderStore::require(const std::filesystem::path& folder, Kind kind,
                                const std::string& inputs) const {
    const std::filesystem::path path = artifact_path(folder, kind);
    if (std::filesystem::exists(path)) {
        require_intact(path);
    }
    const ArtifactReader artifact(path, kind);
    Provenance wanted =
        provenance_of(kind, config_, inputs.empty() ? artifact.provenance().inputs : inputs);
    if (const std::string key = changed_key(artifact.provenance().settings, wanted.settings);
        !key.empty() && artifact.format() == chasm_format) {
        throw Error(fmt::format(R"({} was made with another "{}"; restore that setting, or {})",
                                path.string(), key, artifact.remedy()));
    }
    if (artifact.fingerprint() != wanted.fingerprint()) {
        throw Error(
            fmt::format("{} was made from other cases, from an earlier stage's older result, or by "
                        "another version; {}",
                        path.string(), artifact.remedy()));
    }
    return wanted;
}

void FolderStore::save_status(std::size_t index) const {
    if (!request_.dry_run) {
        io::write_text(case_folder(index) / "status.json",
                       pretty(status_object(record_, record_.cases[index])));
    }
}

void FolderStore::attend(std::size_t index, const std::function<void()>& work) {
    const std::filesystem::path folder = case_folder(index);
    const auto open_and_work = [&] {
        if (CaseStatus& status = record_.cases[index]; !known_[index].is_opened) {
            require_own_files(folder,
                              {"status.json", "directions.h5", "features.h5", "som.h5", "model.h5",
                               "habitats.h5", "habitats.nii.gz", "confidence.nii.gz"});
            if (const std::optional<CaseStatus> earlier = read_status(folder / "status.json")) {
                std::tie(status.inputs, status.remembered, status.facts, status.applied_model) =
                    std::tie(earlier->inputs, earlier->remembered, earlier->facts,
                             earlier->applied_model);
            } else {
                save_status(index);
            }
            known_[index].is_opened = true;
        }
        work();
        save_status(index);
    };
    if (request_.dry_run) {
        open_and_work();
        return;
    }
    const io::FolderLock lock = lock_folder(folder, io::Access::exclusive);
    open_and_work();
    // What is kept of each case lies between its freed images, so the heap would grow with each.
    if (thread_local Stopwatch since_trimmed; since_trimmed.seconds() > 0.5) {
        system::trim_heap();
        since_trimmed = {};
    }
}

habitat::SharedFeatures FolderStore::features(std::size_t index,
                                              const habitat::Context& /*context*/) {
    return std::make_shared<FeatureReader>(artifact_path(case_folder(index), Kind::features),
                                           Kind::features, known_[index].card_rows);
}

std::unique_ptr<som::SampleSource> FolderStore::store(const som::SampleSource& samples) {
    return store_samples(samples, config_.output);
}

habitat::SharedModel FolderStore::update_model(const habitat::TrainingGroup& group,
                                               const habitat::Context& context) {
    if (!group.is_own && !request_.cases.empty()) {
        return request_.stages.last >= Stage::label ? existing_model(group) : nullptr;
    }
    const std::filesystem::path folder =
        group.is_own ? case_folder(group.cases.front()) : config_.output;
    const std::filesystem::path path = artifact_path(folder, Kind::model);
    const habitat::Settings& settings = config_.method;
    std::vector<std::string> fingerprints;
    std::ranges::transform(group.cases, std::back_inserter(fingerprints),
                           [&](std::size_t index) { return known_[index].fingerprint; });
    const Provenance of_map = provenance_of(Kind::som, config_, digest_of(fingerprints));
    const Provenance of_model = provenance_of(Kind::model, config_, of_map.fingerprint());
    if (wants(Stage::som)) {
        update(Stage::som, folder, of_map, [&] {
            if (!group.is_own) {
                // Every image has been read.
                io::stop_spare_readers(0);
            }
            const StoredModel map{{settings, train_map(*this, group, settings, context), {}},
                                  of_map,
                                  "",
                                  fmt::format("{} ", fmt::join(fingerprints, " "))};
            write_model(artifact_path(folder, Kind::som), map);
            return summary_of_map(map.map, settings, context);
        });
    } else if (wants(Stage::cluster)) {
        require(folder, Kind::som, of_map.inputs);
    }
    if (wants(Stage::cluster)) {
        update(Stage::cluster, folder, of_model, [&] {
            StoredModel model = read_model(artifact_path(folder, Kind::som), Kind::som);
            const std::vector<clustering::Merge> tree = clusterer_of(settings).trains_for_count()
                                                            ? std::vector<clustering::Merge>{}
                                                            : earlier_tree(path, of_model);
            model.habitats = habitat::cluster_units(model.map, settings, context, tree);
            model.fingerprint.clear();
            std::tie(model.provenance, model.training, model.captions) =
                std::tuple(of_model, group.facts, captions_of(config_));
            require_names_kept(path, model, request_.force);
            // No later release trains that very model again, and results may rest on it.
            const KeptFile released(path, !is_of_earlier_format(path), "is of an earlier release");
            write_model(path, model);
            return fmt::format("{} habitats{}{}", model.habitats.count,
                               settings.clustering.habitats ? "" : ", chosen automatically",
                               tree.empty() ? "" : ", cut from the earlier tree");
        });
    } else if (request_.stages.last >= Stage::label) {
        require(folder, Kind::model, of_model.inputs);
    }
    if (request_.stages.last < Stage::label) {
        return nullptr;
    }
    if (!request_.dry_run) {
        return model(group.cases.front());
    }
    const auto untrained = std::make_shared<StoredModel>();
    untrained->fingerprint = of_model.fingerprint();
    return untrained;
}

/// The cohort's, if it was trained on the chosen cases as they are now.
habitat::SharedModel FolderStore::existing_model(const habitat::TrainingGroup& group) try {
    require(config_.output, Kind::model);
    habitat::SharedModel found = model(0);
    for (const std::size_t index : group.cases) {
        if (static_cast<const StoredModel&>(*found).trained_on.find(known_[index].fingerprint) ==
            std::string::npos) {
            throw Error(fmt::format(
                "model.h5 was not trained on case {} as it is now; run the som stage again",
                record_.cases[index].id));
        }
    }
    return found;
} catch (const Error& error) {
    if (!wants(Stage::features)) {
        throw;
    }
    say(fmt::format("no labels yet, since --case does not train the cohort's model: {}",
                    error.what()));
    return nullptr;
}

void FolderStore::keep_profile(const habitat::TrainingGroup& group,
                               const std::vector<habitat::HabitatProfile>& profile) {
    const std::filesystem::path path = artifact_path(
        group.is_own ? case_folder(group.cases.front()) : config_.output, Kind::model);
    StoredModel model = read_model(path);
    const std::string earlier = pretty(travel_notes(model));
    std::tie(model.captions, model.training, model.profile) =
        std::tuple(captions_of(config_), group.facts, profile);
    if (pretty(travel_notes(model)) != earlier) {
        write_model(path, model);
    }
}

std::string FolderStore::label_case(std::size_t index, const habitat::Model* model,
                                    const Provenance& provenance, const habitat::Context& context) {
    const habitat::SharedFeatures maps = features(index, context);
    habitat::Labels labels =
        model != nullptr ? habitat::predict(*model, *maps, context)
                         : labels_from_file(config_, *record_.cases[index].subject, *maps, context);
    ArtifactWriter artifact(artifact_path(case_folder(index), Kind::habitats), provenance);
    write_labels(artifact, labels, *maps);
    // They take four times the labels' memory, and describing needs none of them.
    labels.units = std::vector<std::int32_t>();
    labels.supervoxels = std::vector<std::int32_t>();
    labels.confidence = {};
    write_summary(artifact, habitat::measure(labels, *maps, config_.method, model, context));
    const Timer writing;
    artifact.commit();
    return fmt::format("{} voxels", maps->layout().voxels);
}

std::optional<habitat::Description> FolderStore::update_labels(std::size_t index,
                                                               const habitat::Model* model,
                                                               const habitat::Context& context) {
    CaseStatus& status = record_.cases[index];
    const std::string origin = model != nullptr
                                   ? static_cast<const StoredModel*>(model)->fingerprint
                                   : status.inputs.at("habitats").sha256;
    const Provenance provenance =
        provenance_of(Kind::habitats, config_, digest_of({origin, known_[index].fingerprint}));
    if (config_.model && request_.cases.empty() && !request_.dry_run) {
        std::call_once(model_copied_, io::copy_file, config_.model_file,
                       artifact_path(config_.output, Kind::model));
    }
    if (!wants(Stage::label)) {
        require(case_folder(index), Kind::habitats, provenance.inputs);
    } else {
        // Saved first, so that the labels are never on the disk without what made them.
        if (const std::string applied = config_.model ? origin : "";
            std::exchange(status.applied_model, applied) != applied) {
            save_status(index);
        }
        const bool is_stale = update(Stage::label, case_folder(index), provenance,
                                     [&] { return label_case(index, model, provenance, context); });
        // Only reading them again gives their warnings.
        if (model == nullptr && !is_stale && !request_.dry_run) {
            labels_from_file(config_, *status.subject, *features(index, context), context);
        }
        update_label_images(index, provenance.fingerprint(), is_stale, context);
    }
    known_[index].card_rows = nullptr;
    return request_.dry_run ? std::nullopt : std::optional(description(index));
}

void FolderStore::update_label_images(std::size_t index, const std::string& fingerprint,
                                      bool is_stale, const habitat::Context& context) {
    const Timer timer(clock_, Stage::label);
    const Timer writing;
    const std::filesystem::path folder = case_folder(index);
    Remembered& remembered = record_.cases[index].remembered;
    const bool writes = is_stale || remembered.label_image !=
                                        label_image_state(folder, fingerprint, remembered.forms);
    if (writes && !is_stale) {
        const std::string news =
            fmt::format("label {}: habitats.nii.gz is missing or changed, and {} written again",
                        record_.cases[index].id, request_.dry_run ? "would be" : "is");
        request_.dry_run ? fmt::print("{}\n", news) : say(news);
    }
    if (!writes || request_.dry_run) {
        return;
    }
    const std::filesystem::path of_labels = folder / "habitats.nii.gz";
    const std::filesystem::path of_confidence = folder / "confidence.nii.gz";
    const KeptFile edited_labels(of_labels, is_own_label_image(of_labels, remembered));
    const KeptFile edited_confidence(of_confidence, is_own_label_image(of_confidence, remembered));
    const std::shared_ptr<const habitat::Labels> own = labels(index, false, context);
    const habitat::Overlay overlay = own->overlay();
    io::write_image<std::uint8_t>(of_labels, overlay.input_grid,
                                  overlay.of<std::uint8_t>(own->values, 0).values(),
                                  {remembered.forms});
    if (own->confidence.values().empty()) {
        std::filesystem::remove(of_confidence);
    } else {
        io::write_image<float>(of_confidence, overlay.input_grid,
                               overlay.of(own->confidence, 0.0F).values(), {remembered.forms});
    }
    remembered.label_image = label_image_state(folder, fingerprint, remembered.forms);
}

}  // namespace chasm::pipeline
