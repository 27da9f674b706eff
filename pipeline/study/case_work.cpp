#include "pipeline/study/case_work.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include "core/version.hpp"
#include "io/image_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::pipeline {

void CaseWork::open_folder() {
    require_own_files(folder(), {"status.json", "directions.h5", "features.h5", "som.h5",
                                 "model.h5", "habitats.h5", "habitats.nii.gz"});
    if (const std::optional<CaseStatus> earlier = read_status(folder() / "status.json")) {
        status_.inputs = earlier->inputs;
        status_.remembered = earlier->remembered;
    } else if (!planner_.dry()) {
        io::write_text(folder() / "status.json", json_text(status_));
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
            status_.error = message;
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
        write_if_changed(folder() / "status.json", json_text(status_));
    });
    // What is kept of a case lies between its freed images, so the heap would grow with each.
    malloc_trim(0);
    if (failed() && run_.config.cohort.cases.size() > 1) {
        say_lines(fmt::format("error: case {}: ", subject_.id), status_.error);
    }
}

std::string CaseWork::describe_sources() {
    status_.inputs.clear();
    Json sources{version, static_cast<int>(run_.config.method.mask_interpolation)};
    Problems problems;
    const auto add = [&](const std::string& role, const std::filesystem::path& path) {
        problems.attempt([&] {
            const InputFile file{path.string(), io::sha256_of_source(path)};
            status_.inputs[role] = file;
            sources.push_back(file.sha256);
        });
    };
    for (const Source& source : subject_.images) {
        add(source.channel.empty() ? "image" : "image_" + source.channel, source.path);
        sources.push_back({source.choice.series, source.choice.volume.value_or(-1)});
    }
    if (!subject_.mask.empty()) {
        add("mask", subject_.mask);
    }
    for (const io::Label& label : subject_.labels) {
        sources.push_back({label.is_number, label.text});
    }
    problems.throw_if_any<Error>();
    return digest_of({pretty(sources)});
}

Provenance CaseWork::update_first_artifact() {
    Remembered& remembered = status_.remembered;
    std::optional<CaseImages> images;
    std::vector<std::string> warnings;
    const auto load = [&] {
        run_.clock.time_io([&] {
            Listener listener([&](const std::string& text) { warnings.push_back(text); });
            images = load_case(run_.config, subject_, run_.machine.context(listener));
            remembered.content = images->placed.digest();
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
    const bool stale = planner_.update(Stage::features, folder(), provenance, [&] {
        if (!images) {
            load();
        }
        if (remembered.content != provenance.inputs) {
            throw Error("its files changed while it ran, or status.json is damaged; run it again");
        }
        std::ranges::for_each(warnings,
                              [&](const std::string& text) { run_.warn(subject_, text); });
        compute_features(run_, subject_, std::move(*images), provenance);
        remembered.warnings = status_.warnings;
    });
    if (!stale) {
        repeat_warnings();
    }
    return provenance;
}

void CaseWork::repeat_warnings() {
    for (const std::string& warning : status_.remembered.warnings) {
        run_.warn(subject_, warning);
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
        provenance = planner_.require(folder(), averages ? Kind::directions : Kind::features);
        repeat_warnings();
    }
    provenance = run_.provenance(Kind::features, provenance.inputs);
    if (averages) {
        planner_.update(Stage::average, folder(), provenance,
                        [&] { average_directions(run_, subject_, provenance); });
    }
    features_fingerprint_ = provenance.fingerprint();
}

void CaseWork::record_labels() {
    Listener listener = run_.listener(&subject_);
    status_.tally =
        habitat::tally(HabitatReader(Run::artifact_path(folder(), Kind::habitats)).description(),
                       run_.machine.context(listener));
}

void CaseWork::update_labels(const StoredModel& model) {
    const Provenance provenance =
        run_.provenance(Kind::habitats, digest_of({model.fingerprint, features_fingerprint_}));
    if (!planner_.wants(Stage::label)) {
        planner_.require(folder(), Kind::habitats, provenance.inputs);
        record_labels();
        return;
    }
    const bool stale = planner_.update(Stage::label, folder(), provenance,
                                       [&] { label_case(run_, subject_, model, provenance); });
    run_.clock.time_stage(Stage::label, [&] {
        run_.clock.time_io([&] {
            const std::filesystem::path image = folder() / "habitats.nii.gz";
            const auto state = [&] {
                return std::array<std::string, 2>{
                    provenance.fingerprint(),
                    std::filesystem::exists(image) ? io::sha256_of_file(image) : ""};
            };
            std::array<std::string, 2>& remembered = status_.remembered.label_image;
            const bool writes = stale || remembered != state();
            if (writes && !stale) {
                fmt::print(
                    planner_.dry() ? stdout : stderr,
                    "label {}: habitats.nii.gz is missing or changed, and {} written again\n",
                    subject_.id, planner_.dry() ? "would be" : "is");
            }
            if (writes && !planner_.dry()) {
                write_label_image(folder());
                remembered = state();
            }
        });
    });
    if (!planner_.dry()) {
        record_labels();
    }
}

}  // namespace chasm::pipeline
