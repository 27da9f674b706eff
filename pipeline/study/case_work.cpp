#include "pipeline/study/case_work.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <future>

#include "core/version.hpp"
#include "io/image_file.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/corrections/corrections.hpp"
#include "pipeline/corrections/registration.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/lineage.hpp"
#include "pipeline/shareable.hpp"
#include "pipeline/study/describe.hpp"
#include "pipeline/study/output_folder.hpp"
#include "pipeline/study/same_study.hpp"

namespace chasm::pipeline {

void CaseWork::open_folder() {
    require_own_files(folder(),
                      {"status.json", "directions.h5", "features.h5", "som.h5", "model.h5",
                       "habitats.h5", "habitats.nii.gz", "confidence.nii.gz"});
    if (const std::optional<CaseStatus> earlier = read_status(folder() / "status.json")) {
        status_.inputs = earlier->inputs;
        status_.remembered = earlier->remembered;
        status_.applied_model = earlier->applied_model;
    } else if (!planner_.dry()) {
        save_status();
    }
    opened_ = true;
}

void CaseWork::attempt(const std::function<void()>& work) {
    const auto noting_failure = [&](const auto& step) {
        std::string message;
        try {
            step();
        } catch (const Error& error) {
            message = error.what();
        } catch (const std::filesystem::filesystem_error& error) {
            message = fmt::format("cannot use {}: {}; check the path and its permissions",
                                  error.path1().string(), error.code().message());
        } catch (const std::bad_alloc&) {
            message =
                "there is not enough memory; lower memory_mb, crop the image, or use a larger "
                "machine";
        }
        if (!message.empty() && !failed()) {
            status_.state = State::failed;
            error_ = message;
            status_.error = shareable(message, run_.named_files(&subject_));
        }
    };
    const auto open_and_work = [&] {
        if (!opened_) {
            open_folder();
        }
        noting_failure(work);
    };
    noting_failure([&] {
        if (planner_.dry()) {
            open_and_work();
            return;
        }
        const io::FolderLock lock = lock_folder(folder(), io::Access::exclusive);
        open_and_work();
        save_status();
    });
}

void CaseWork::attempt_here(const std::function<void()>& work) {
    attempt(work);
    // What is kept of a case lies between its freed images, so the heap would grow with each. A
    // copy that another thread makes lies in that thread's arena instead.
    std::tie(status_, features_fingerprint_, features_inputs_) =
        std::async([&] {
            return std::tuple(status_, features_fingerprint_, features_inputs_);
        }).get();
    malloc_trim(0);
    if (failed() && run_.config.cohort.cases.size() > 1 &&
        !run_.failures.repeats(subject_.id, error_)) {
        say_lines(fmt::format("error: case {}: ", subject_.id), error_);
    }
}

std::string CaseWork::attempt_in_worker(const std::function<void()>& work) {
    run_.record.warnings.clear();
    run_.record.warning_places.clear();
    run_.clock.seconds().clear();
    attempt(work);
    if (status_.error.find("memory") != std::string::npos) {
        throw NeedsMoreMemory{};
    }
    if (failed()) {
        throw Error(status_.error);
    }
    Json outcome{{"status", status_object(status_)},
                 {"fingerprint", features_fingerprint_},
                 {"inputs", features_inputs_},
                 {"warnings", run_.record.warnings}};
    for (const auto& [stage, seconds] : run_.clock.seconds()) {
        outcome["seconds"].push_back({stage, seconds.all, seconds.io});
    }
    std::string bytes;
    Json::to_msgpack(outcome, bytes);
    return bytes;
}

void CaseWork::adopt(const std::string& bytes) {
    Json outcome = Json::from_msgpack(bytes);
    status_ = status_from(outcome["status"]);
    status_.carried = subject_.carried;
    features_fingerprint_ = outcome["fingerprint"];
    features_inputs_ = outcome["inputs"];
    opened_ = true;
    for (const Json& warning : outcome["warnings"]) {
        run_.record.note(warning);
    }
    for (const Json& own : outcome["seconds"]) {
        StageSeconds& seconds = run_.clock.seconds()[own[0]];
        seconds = {seconds.all + own[1].get<double>(), seconds.io + own[2].get<double>()};
    }
}

void CaseWork::save_status() {
    io::write_text(folder() / "status.json", pretty(status_object(status_)));
}

std::string CaseWork::describe_sources() {
    std::map<std::string, InputFile> earlier = std::exchange(status_.inputs, {});
    const Config& config = run_.config;
    Json sources{version, io::reader_revision, static_cast<int>(config.method.mask_interpolation),
                 config.method.resample_mm.has_value(), subject_.accepted};
    Problems problems;
    for (const CaseFile& file : files_read(config, subject_)) {
        // What cannot be read now stays known as it was.
        InputFile& own = status_.inputs[file.role] = earlier[file.role];
        problems.attempt([&] { own = input_of(file); });
        sources.push_back({file.role, own.sha256, own.choice});
    }
    problems.throw_if_any<Error>();
    for (const Source& source : subject_.images) {
        // Names can tell a channel's unit.
        const std::optional<bool> suv = config.corrections.at(&source - subject_.images.data()).suv;
        sources.push_back({source.path.filename().string(), source.choice.volume.has_value(),
                           suv.has_value(), suv == true, source.choice.suv_facts});
    }
    for (const std::vector<io::Label>* labels : {&subject_.labels, &subject_.reference_labels}) {
        std::ranges::for_each(*labels,
                              [&](const io::Label& label) { sources.push_back(label.is_number); });
    }
    return digest_of({pretty(sources)});
}

std::string CaseWork::warnings_key(const Provenance& provenance) const {
    std::vector<std::string> parts{status_.remembered.sources, provenance.fingerprint(),
                                   run_.config.cohort.has_masks ? "masks" : "",
                                   name_of(run_.config.method.scaling.method)};
    for (const habitat::Channel& channel : run_.config.method.channels) {
        parts.push_back(fmt::format("{}", channel.descriptor_bin_width.value_or(0)));
    }
    parts.push_back(key_in_mm(run_.config.method));
    return digest_of(parts);
}

Provenance CaseWork::update_first_artifact() {
    Remembered& remembered = status_.remembered;
    std::optional<CaseImages> images;
    const auto load = [&] {
        run_.clock.time_io([&] {
            Listener listener = run_.listener(&subject_);
            images = out_of_turn([&] {
                return load_for_features(run_.config, subject_, run_.machine.context(listener));
            });
            remembered.content = images->digest;
            remembered.units = images->units;
            remembered.identifies = std::ranges::any_of(
                images->channels, [](const ImageFile& file) { return file.notes.identifies; });
            remembered.dicom_pet.clear();
            for (int channel = 0; channel < std::ssize(images->channels); ++channel) {
                if (images->channels[channel].notes.modality == "PT") {
                    remembered.dicom_pet.push_back(channel);
                }
            }
            remembered.forms = images->channels.front().notes.forms;
        });
    };
    run_.clock.time_stage(Stage::features, [&] {
        const std::string sources = run_.clock.time_io([&] { return describe_sources(); });
        if (remembered.sources != sources || remembered.content.empty() ||
            planner_.forces(Stage::features)) {
            remembered.sources.clear();
            load();
            remembered.sources = sources;
        }
    });
    const Provenance provenance = run_.provenance(
        run_.config.keep_directions ? Kind::directions : Kind::features, remembered.content);
    const auto has_estimates = [&] {
        return remembered.estimates.key == estimates_key(run_.config, remembered.content);
    };
    if (planner_.forces(Stage::features) || !has_estimates()) {
        remove_transforms(folder(), planner_.dry() ? Estimates{} : remembered.estimates);
        remembered.estimates = {};
    }
    const auto take_images = [&] {
        if (!images) {
            load();
        }
        if (remembered.content != provenance.inputs) {
            throw Error("its files changed while it ran, or status.json is damaged; run it again");
        }
        correct_images(*images);
        return std::move(*images);
    };
    const auto remember_warnings = [&] {
        remembered.warnings = status_.warnings;
        remembered.warned_for = warnings_key(provenance);
    };
    const bool stale = planner_.update(Stage::features, folder(), provenance, [&] {
        // Saved first, so that features are never on the disk without their warnings.
        compute_features(run_, subject_, take_images(), provenance, [&] {
            remember_warnings();
            remembered.features_failed = false;
            save_status();
            remembered.features_failed = true;
        });
    });
    if (!stale && !images && has_estimates() && remembered.warned_for == warnings_key(provenance)) {
        repeat_warnings();
    } else if (!stale && !planner_.dry()) {
        run_.clock.time_stage(Stage::features,
                              [&] { warn_as_features_would(run_, subject_, take_images()); });
        remember_warnings();
    }
    if (!planner_.dry()) {
        write_transforms(folder(), remembered.estimates);
    }
    return provenance;
}

void CaseWork::correct_images(CaseImages& images) {
    Job job("fitting " + subject_.id);
    Listener listener = run_.listener(&subject_, &job);
    const std::string fitted = out_of_turn([&] {
        return correct(images, run_.config, subject_, status_.remembered.estimates,
                       run_.machine.context(listener));
    });
    if (!fitted.empty()) {
        job.finish(fitted);
    }
}

void CaseWork::repeat_warnings() {
    for (const std::string& warning : status_.remembered.warnings) {
        const std::vector<CaseFile> files = run_.named_files(&subject_);
        run_.record.warn(subject_.id, with_path(warning, files), files);
    }
}

void CaseWork::update_features() {
    const bool averages = run_.config.keep_directions && planner_.wants(Stage::average);
    Provenance provenance;
    if (planner_.wants(Stage::features)) {
        status_.remembered.features_failed = true;
        provenance = update_first_artifact();
        status_.remembered.features_failed = false;
    } else if (status_.remembered.features_failed) {
        throw Error(
            "its features stage failed in the last run; correct the cause, and run that stage "
            "again");
    } else {
        provenance = planner_.require(folder(), averages ? Kind::directions : Kind::features,
                                      status_.remembered.content);
        repeat_warnings();
    }
    provenance = run_.provenance(Kind::features, provenance.inputs);
    if (averages) {
        planner_.update(Stage::average, folder(), provenance,
                        [&] { average_directions(run_, subject_, provenance); });
    }
    features_fingerprint_ = provenance.fingerprint();
    features_inputs_ = provenance.inputs;
}

void CaseWork::update_labels(const StoredModel& model) {
    update_labels(model.fingerprint, [&](const habitat::CaseFeatures& features,
                                         const habitat::Context& context) {
        return habitat::predict({run_.config.method, model.map, model.habitats}, features, context);
    });
}

void CaseWork::adopt_labels() {
    const auto adopt = [&](const habitat::CaseFeatures& features, const habitat::Context& context) {
        return labels_from_file(run_.config, subject_, features, context);
    };
    // Only reading them again gives their warnings.
    if (!update_labels(status_.inputs.at("habitats").sha256, adopt) && !planner_.dry()) {
        Listener listener = run_.listener(&subject_);
        adopt(FeatureReader(Run::artifact_path(folder(), Kind::features), Kind::features),
              run_.machine.context(listener));
    }
}

bool CaseWork::update_labels(const std::string& origin, const Labeller& labeller) {
    const Provenance provenance =
        run_.provenance(Kind::habitats, digest_of({origin, features_fingerprint_}));
    if (!planner_.wants(Stage::label)) {
        planner_.require(folder(), Kind::habitats, provenance.inputs);
        return false;
    }
    // Saved first, so that the labels are never on the disk without what made them.
    if (const std::string applied = run_.record.model.empty() ? "" : origin;
        std::exchange(status_.applied_model, applied) != applied && !planner_.dry()) {
        save_status();
    }
    const bool stale = planner_.update(Stage::label, folder(), provenance,
                                       [&] { label_case(run_, subject_, labeller, provenance); });
    run_.clock.time_stage(Stage::label, [&] {
        run_.clock.time_io([&] { update_label_images(provenance.fingerprint(), stale); });
    });
    return stale;
}

void CaseWork::update_label_images(const std::string& labels_fingerprint, bool stale) {
    const auto state = [&] {
        return label_image_state(folder(), labels_fingerprint, status_.remembered.forms);
    };
    std::array<std::string, 2>& remembered = status_.remembered.label_image;
    const bool writes = stale || remembered != state();
    if (writes && !stale) {
        const std::string news =
            fmt::format("label {}: habitats.nii.gz is missing or changed, and {} written again",
                        subject_.id, planner_.dry() ? "would be" : "is");
        planner_.dry() ? fmt::print("{}\n", news) : say(news);
    }
    if (writes && !planner_.dry()) {
        const KeptFile labels(folder() / "habitats.nii.gz",
                              is_own_label_image(folder() / "habitats.nii.gz", status_.remembered));
        const KeptFile confidence(
            folder() / "confidence.nii.gz",
            is_own_label_image(folder() / "confidence.nii.gz", status_.remembered));
        write_label_image(folder(), status_.remembered.forms);
        remembered = state();
    }
}

}  // namespace chasm::pipeline
