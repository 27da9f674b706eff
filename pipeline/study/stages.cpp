#include "pipeline/study/stages.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "habitat/extract.hpp"
#include "io/image_writer.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/study/input_picture.hpp"
#include "pipeline/study/sample_file.hpp"

namespace chasm::pipeline {
namespace {

/// Keeps one case's features.h5 open at a time.
class FeatureFiles final : public habitat::CohortFeatures {
public:
    FeatureFiles(Run& run, const std::vector<TrainingCase>& cases, std::filesystem::path folder)
        : run_(run), cases_(cases), folder_(std::move(folder)) {}

    std::size_t size() const override { return cases_.size(); }

    const habitat::CaseFeatures& open(std::size_t index) override {
        if (!reader_ || index != open_) {
            const TrainingCase& own = cases_[open_ = index];
            reader_.emplace(Run::artifact_path(run_.case_folder(*own.subject), Kind::features),
                            Kind::features, &run_.clock);
            reader_->set_card_rows(run_.card_rows[{own.subject->id, own.fingerprint}]);
        }
        return *reader_;
    }

    std::string digest(std::size_t index) override { return cases_[index].inputs; }
    void for_each(const habitat::CaseMap& map) override {
        map_cases(run_.machine.whole(), {size(), map.light ? 16U : 4U}, map.work, map.take);
    }
    std::unique_ptr<som::SampleSource> store(const som::SampleSource& samples) override {
        return store_samples(samples, folder_);
    }
    std::string fingerprints() const {
        std::string all;
        for (const TrainingCase& own : cases_) {
            all += own.fingerprint + " ";
        }
        return all;
    }

private:
    Run& run_;
    const std::vector<TrainingCase>& cases_;
    std::filesystem::path folder_;
    std::size_t open_ = 0;
    std::optional<FeatureReader> reader_;
};

/// An earlier model's tree, if it is over the same units with the same weights.
std::vector<clustering::Merge> earlier_tree(const std::filesystem::path& path,
                                            const Provenance& wanted) try {
    require_intact(path);
    const ArtifactReader earlier(path, Kind::model);
    const Provenance& made = earlier.provenance();
    const Json::json_pointer weighting("/clustering/weights");
    const bool reusable = !wanted.settings.contains("/clustering/method"_json_pointer) &&
                          made.inputs == wanted.inputs &&
                          earlier.fingerprint() == made.fingerprint() &&
                          made.fingerprint() != wanted.fingerprint() &&
                          made.settings.value(weighting, Json()) == wanted.settings[weighting];
    return reusable ? read_habitats(earlier, read_map(earlier)).merges
                    : std::vector<clustering::Merge>{};
} catch (const Error&) {
    return {};
}

}  // namespace

void compute_features(Run& run, const Case& subject, CaseImages&& images,
                      const Provenance& provenance, const std::function<void()>& before_commit) {
    Job job("features " + subject.id);
    Listener listener = run.listener(&subject, &job);
    const habitat::Context context = run.machine.context(listener);
    perturb(images, run.config, subject, context.threads());
    InputPicture picture =
        out_of_turn([&] { return input_picture(images.placed, run.config.method, context); });
    habitat::PreparedCase prepared =
        out_of_turn([&] { return prepare_case(std::move(images), run.config, context); });
    FeatureWriter writer(Run::artifact_path(run.case_folder(subject), provenance.kind), provenance,
                         run.clock,
                         run.keeps_features ? habitat::Keep::on_both : habitat::Keep::on_host);
    writer.write_input_picture(std::exchange(picture, {}));
    out_of_turn([&] {
        habitat::extract(std::move(prepared), run.config.method, context, writer,
                         run.config.keep_directions ? habitat::Directions::apart
                                                    : habitat::Directions::averaged);
    });
    before_commit();
    writer.commit();
    run.card_rows[{subject.id, provenance.fingerprint()}] = writer.card_rows();
    job.finish(fmt::format("{} features at {} voxels", writer.layout().names.size(),
                           writer.layout().voxels));
}

void warn_as_features_would(Run& run, const Case& subject, CaseImages&& images) {
    Listener listener = run.listener(&subject);
    const habitat::Context context = run.machine.context(listener);
    habitat::try_extract(prepare_case(std::move(images), run.config, context), run.config.method,
                         context);
}

void average_directions(Run& run, const Case& subject, const Provenance& provenance) {
    Job job("average " + subject.id);
    Listener listener = run.listener(&subject, &job);
    const std::filesystem::path folder = run.case_folder(subject);
    const FeatureReader reader(Run::artifact_path(folder, Kind::directions), Kind::directions,
                               &run.clock);
    FeatureWriter writer(Run::artifact_path(folder, Kind::features), provenance, run.clock);
    writer.write_input_picture(reader.read_input_picture());
    habitat::average_directions(reader, writer, run.machine.context(listener));
    writer.commit();
    job.finish(fmt::format("{} directions", reader.layout().steps.size()));
}

void store_map(Run& run, const std::filesystem::path& folder, const Provenance& provenance,
               const std::function<StoredMap(const habitat::Context&)>& train) {
    Job job(run.job_name(Stage::som, folder));
    Listener listener = run.listener(nullptr, &job);
    const habitat::Context context = run.machine.context(listener);
    const StoredMap map = train(context);
    run.clock.time_io([&] {
        ArtifactWriter artifact(Run::artifact_path(folder, Kind::som), provenance);
        write_map(artifact, map);
        artifact.commit();
    });
    const std::int64_t samples = std::reduce(map.trained.hits.begin(), map.trained.hits.end());
    const bool streamed =
        samples > habitat::samples_that_fit(static_cast<int>(map.feature_names.size()), context);
    const habitat::Settings& method = run.config.method;
    job.finish(fmt::format(
        "{} on {} {}{}, quantization error {:.4g}",
        method.method == habitat::Method::som_ward
            ? fmt::format("{} x {} units", map.rows, map.columns)
            : fmt::format("{} with {} centres", name_of(method.method), map.columns),
        samples, method.supervoxels ? "supervoxels" : "samples",
        streamed ? " streamed to fit memory_mb" : "", map.trained.quantization_error.back()));
}

void train_map(Run& run, const std::vector<TrainingCase>& cases,
               const std::filesystem::path& folder, const Provenance& provenance) {
    store_map(run, folder, provenance, [&](const habitat::Context& context) {
        FeatureFiles files(run, cases, folder);
        return StoredMap{habitat::train_map(files, run.config.method, context),
                         files.fingerprints()};
    });
}

void cluster_units(Run& run, const std::filesystem::path& folder, const Provenance& provenance) {
    Job job(run.job_name(Stage::cluster, folder));
    Listener listener = run.listener(nullptr, &job);
    const std::filesystem::path path = Run::artifact_path(folder, Kind::model);
    const StoredMap map = run.clock.time_io(
        [&] { return read_map(ArtifactReader(Run::artifact_path(folder, Kind::som), Kind::som)); });
    const std::vector<clustering::Merge> tree =
        run.clock.time_io([&] { return earlier_tree(path, provenance); });
    const clustering::Habitats habitats =
        habitat::cluster_units(map, run.config.method, run.machine.context(listener), tree);
    run.clock.time_io([&] {
        ArtifactWriter artifact(path, provenance);
        write_map(artifact, map);
        write_habitats(artifact, map, habitats);
        artifact.commit();
    });
    job.finish(fmt::format("{} habitats{}{}", habitats.count,
                           run.config.method.clustering.habitats ? "" : ", chosen automatically",
                           tree.empty() ? "" : ", cut from the earlier tree"));
}

void label_case(Run& run, const Case& subject, const Labeller& labeller,
                const Provenance& provenance) {
    Job job("label " + subject.id);
    Listener listener = run.listener(&subject, &job);
    const habitat::Context context = run.machine.context(listener);
    const std::filesystem::path path = Run::artifact_path(run.case_folder(subject), Kind::features);
    FeatureReader features(path, Kind::features, &run.clock);
    features.set_card_rows(
        std::exchange(run.card_rows[{subject.id, features.artifact().fingerprint()}], nullptr));
    habitat::Labels labels = labeller(features, context);
    ArtifactWriter artifact(Run::artifact_path(run.case_folder(subject), Kind::habitats),
                            provenance);
    run.clock.time_io([&] { write_labels(artifact, labels, features); });
    // They take four times the labels' memory, and describing needs none of them.
    labels.units = std::vector<std::int32_t>();
    labels.supervoxels = std::vector<std::int32_t>();
    labels.confidence = {};
    write_summary(artifact, habitat::describe(labels, features, run.config.method, context));
    run.clock.time_io([&] { artifact.commit(); });
    job.finish(fmt::format("{} voxels", features.layout().voxels));
}

void write_label_image(const std::filesystem::path& folder, const io::NiftiForms& forms) {
    const HabitatReader reader(Run::artifact_path(folder, Kind::habitats));
    const habitat::Overlay overlay = reader.overlay(
        FeatureReader(Run::artifact_path(folder, Kind::features), Kind::features).layout().picture);
    io::write_image<std::uint8_t>(folder / "habitats.nii.gz", overlay.input_grid,
                                  overlay.of<std::uint8_t>(overlay.region, 0).values(), {forms});
    if (const auto confidence = reader.read_confidence(overlay.box)) {
        io::write_image<float>(folder / "confidence.nii.gz", overlay.input_grid,
                               overlay.of(*confidence, 0.0F).values(), {forms});
    } else {
        std::filesystem::remove(folder / "confidence.nii.gz");
    }
}

}  // namespace chasm::pipeline
