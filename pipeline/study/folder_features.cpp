// The stages of FolderStore that give a case its features.

#include "core/version.hpp"
#include "habitat/extract.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/corrections/corrections.hpp"
#include "pipeline/corrections/registration.hpp"
#include "pipeline/shareable.hpp"
#include "pipeline/study/folder_store.hpp"
#include "pipeline/study/same_study.hpp"

namespace chasm::pipeline {
namespace {

/// Records the files' digests, and returns a digest of all that decides their content.
std::string describe_sources(const Config& config, CaseStatus& status) {
    const Timer timer;
    const Case& subject = *status.subject;
    std::map<std::string, InputFile> earlier = std::exchange(status.inputs, {});
    Json sources{version,
                 chasm_format,
                 io::reader_revision,
                 static_cast<int>(config.method.mask_interpolation),
                 config.method.resample_mm.has_value(),
                 config.method.as_pyradiomics() ? Json{config.resolved["pyradiomics"],
                                                       config.resolved["preprocess"]["resample_mm"]}
                                                : Json(),
                 config.method.common_grid.mm,
                 config.method.common_grid.is_exact,
                 config.model ? config.model->fingerprint : "",
                 subject.accepted};
    Problems problems;
    for (const CaseFile& file : files_read(config, subject)) {
        // What cannot be read now stays known as it was.
        InputFile& own = status.inputs[file.role] = earlier[file.role];
        problems.attempt([&] { own = input_of(file); });
        sources.push_back({file.role, own.sha256, own.choice});
    }
    problems.throw_if_any<Error>();
    for (const Source& source : subject.images) {
        // Names can tell a channel's unit.
        const std::size_t place = &source - subject.images.data();
        const std::optional<bool> suv = config.corrections.at(place).suv;
        const habitat::Channel& channel = config.method.channels.at(place);
        sources.push_back(
            {source.path.filename().string(), source.choice.volume.has_value(), suv.has_value(),
             suv == true, source.choice.suv_facts, source.channel,
             channel.modality ? name_of(*channel.modality) : "", channel.preprocess.range,
             channel.texture.shape.has_value() ? static_cast<int>(*channel.texture.shape) : -1,
             source.choice.all_volumes, source.times_s, source.baseline});
    }
    for (const std::vector<io::Label>* labels : {&subject.labels, &subject.reference_labels}) {
        std::ranges::for_each(*labels,
                              [&](const io::Label& label) { sources.push_back(label.is_number); });
    }
    return digest_of({pretty(sources)});
}

/// A digest of all that the features stage's warnings depend on.
std::string warnings_key(const Config& config, const CaseStatus& status,
                         const Provenance& provenance) {
    std::vector<std::string> parts{status.remembered.sources, provenance.fingerprint(),
                                   config.cohort.has_masks ? "masks" : "",
                                   name_of(config.method.scaling.method), key_in_mm(config.method)};
    for (const habitat::Channel& channel : config.method.channels) {
        parts.push_back(fmt::format("{}", channel.descriptor_bin_width.value_or(0)));
    }
    return digest_of(parts);
}

}  // namespace

Provenance FolderStore::update_first_artifact(std::size_t index, const habitat::Context& context) {
    CaseStatus& status = record_.cases[index];
    Remembered& remembered = status.remembered;
    const std::filesystem::path folder = case_folder(index);
    std::optional<CaseImages> images;
    const auto load = [&] {
        const Timer timer;
        note_facts(images.emplace(read_case(config_, *status.subject, context, true)), status);
    };
    {
        const Timer timer(clock_, Stage::features);
        const std::string sources = describe_sources(config_, status);
        if (remembered.sources != sources || status.facts.content.empty() || request_.force) {
            remembered.sources.clear();
            load();
            remembered.sources = sources;
        }
        remembered.route =
            remembered.series.empty() ? "" : route_to(status.subject->images.front().path);
    }
    const Provenance provenance = provenance_of(
        config_.keep_directions ? Kind::directions : Kind::features, config_, status.facts.content);
    const auto has_estimates = [&] {
        return remembered.estimates.key == estimates_key(config_, provenance.inputs);
    };
    if (request_.force || !has_estimates()) {
        remove_transforms(folder, request_.dry_run ? Estimates{} : remembered.estimates);
        remembered.estimates = {};
    }
    const auto take_images = [&] {
        if (!images) {
            load();
        }
        if (status.facts.content != provenance.inputs) {
            throw Error("its files changed while it ran, or status.json is damaged; run it again");
        }
        const Stopwatch watch;
        if (const std::string fitted =
                correct(*images, config_, *status.subject, remembered.estimates, context);
            !fitted.empty()) {
            say_done("fitting " + status.id, fitted, watch);
        }
        return owning(std::move(*images));
    };
    const auto remember_warnings = [&] {
        remembered.warnings = status.warnings;
        remembered.warned_for = warnings_key(config_, status, provenance);
    };
    const bool is_stale = update(Stage::features, folder, provenance, [&] {
        habitat::PlacedCase placed = take_images();
        FeatureWriter writer(
            artifact_path(folder, provenance.kind), provenance,
            request_.stages.last >= Stage::som ? habitat::Keep::on_both : habitat::Keep::on_host);
        habitat::extract(
            std::move(placed), config_.method, context, writer,
            config_.keep_directions ? habitat::Directions::apart : habitat::Directions::averaged);
        // Saved first, so that features are never on the disk without their warnings.
        remember_warnings();
        remembered.features_failed = false;
        save_status(index);
        remembered.features_failed = true;
        writer.commit();
        known_[index].card_rows = writer.card_rows();
        return fmt::format("{} features at {} voxels", writer.layout().names.size(),
                           writer.layout().voxels);
    });
    if (!is_stale && !images && has_estimates() &&
        remembered.warned_for == warnings_key(config_, status, provenance)) {
        repeat_warnings(index, context);
    } else if (!is_stale && !request_.dry_run) {
        const Timer timer(clock_, Stage::features);
        habitat::try_extract(habitat::prepare(take_images(), config_.method, context),
                             config_.method, context);
        remember_warnings();
    }
    if (!request_.dry_run) {
        write_transforms(folder, remembered.estimates);
    }
    return provenance;
}

void FolderStore::repeat_warnings(std::size_t index, const habitat::Context& context) const {
    const CaseStatus& status = record_.cases[index];
    for (const std::string& warning : status.remembered.warnings) {
        context.warn(with_path(warning, files_of(*status.subject)));
    }
}

void FolderStore::update_features(std::size_t index, const habitat::Context& context) {
    CaseStatus& status = record_.cases[index];
    const std::filesystem::path folder = case_folder(index);
    const bool averages = config_.keep_directions && wants(Stage::average);
    Provenance provenance;
    if (wants(Stage::features)) {
        status.remembered.features_failed = true;
        provenance = update_first_artifact(index, context);
        status.remembered.features_failed = false;
    } else if (status.remembered.features_failed) {
        throw Error(
            "its features stage failed in the last run; correct the cause, and run that stage "
            "again");
    } else {
        provenance =
            require(folder, averages ? Kind::directions : Kind::features, status.facts.content);
        repeat_warnings(index, context);
    }
    provenance = provenance_of(Kind::features, config_, provenance.inputs);
    if (averages) {
        update(Stage::average, folder, provenance, [&] {
            const FeatureReader reader(artifact_path(folder, Kind::directions), Kind::directions);
            FeatureWriter writer(artifact_path(folder, Kind::features), provenance);
            habitat::average_directions(reader, writer, context);
            writer.commit();
            return fmt::format("{} directions", reader.layout().steps.size());
        });
    }
    known_[index].fingerprint = provenance.fingerprint();
}

}  // namespace chasm::pipeline
