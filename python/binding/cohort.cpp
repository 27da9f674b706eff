#include "python/binding/cohort.hpp"

#include "habitat/adopt.hpp"
#include "habitat/extract.hpp"
#include "pipeline/run.hpp"
#include "python/binding/parts.hpp"

namespace chasm::python {

using pipeline::Kind;

CohortInMemory::CohortInMemory(const pipeline::Config& config, Call& call)
    : KeptFeatures(call.context()),
      config_(config),
      call_(call),
      cases_(config.cohort.cases.size()) {
    for (const std::string& warning : config.cohort.warnings) {
        call.warn(warning);
    }
    for (std::size_t index = 0; index < cases_.size(); ++index) {
        if (!config.cohort.cases[index].is_test) {
            training_.push_back(index);
        }
    }
}

pipeline::CaseImages CohortInMemory::load(std::size_t index) {
    const pipeline::Case& subject = config_.cohort.cases[index];
    pipeline::CaseImages images = call_.load(subject, &cases_[index].estimates);
    if (cases_[index].digest.empty()) {
        cases_[index].digest = images.content();
        cases_[index].units = images.units;
        if (training_.size() < cases_.size()) {
            const habitat::PlacedCase scan{{images.placed.channels.front()}, {}, {}, nullptr};
            cases_[index].scan = {cases_[index].digest, scan.digest()};
            if (!subject.is_test) {
                scans_.add(subject.id, cases_[index].scan);
            }
        }
    }
    return images;
}

habitat::FeatureMaps CohortInMemory::extract(pipeline::CaseImages images) {
    return habitat::extract(prepare_case(std::move(images), config_, call_.context()),
                            config_.method, call_.context(), habitat::Keep::on_both);
}

habitat::FeatureMaps CohortInMemory::compute(std::size_t place) {
    const std::size_t index = training_[place];
    call_.enter("features", index);
    habitat::FeatureMaps features = extract(load(index));
    call_.enter("som");
    return features;
}

std::string CohortInMemory::fingerprint(std::size_t index) const {
    return provenance_of(Kind::features, config_, cases_[index].digest).fingerprint();
}

pipeline::StoredModel CohortInMemory::train(const std::filesystem::path& path) {
    pipeline::StoredModel model;
    without_gil([&] {
        habitat::judge_settings(config_.method, call_.context());
        model.map = {habitat::train_map(*this, config_.method, call_.context()), ""};
        call_.enter("cluster");
        model.habitats = habitat::cluster_units(model.map, config_.method, call_.context());
    });
    trained_ = true;
    std::vector<std::string> fingerprints;
    for (const std::size_t index : training_) {
        model.map.trained_on += fingerprints.emplace_back(fingerprint(index)) + " ";
    }
    const pipeline::Provenance map =
        provenance_of(Kind::som, config_, pipeline::digest_of(fingerprints));
    pipeline::ArtifactWriter artifact(path, provenance_of(Kind::model, config_, map.fingerprint()));
    write_map(artifact, model.map);
    write_habitats(artifact, model.map, model.habitats);
    artifact.commit();
    return pipeline::read_model(path);
}

habitat::Description CohortInMemory::measure(std::size_t index, const habitat::Labels& labels,
                                             const habitat::CaseFeatures& features) {
    const pipeline::TableShape shape(config_.resolved, labels.habitats, {});
    habitat::Description description =
        habitat::describe(labels, features, config_.method, call_.context());
    const pipeline::Case& subject = config_.cohort.cases[index];
    rows_ = {subject.id, subject.carried,
             case_cells(description.whole, labels.values, features, shape)};
    for (const habitat::RegionSummary& lesion : description.lesions) {
        rows_.lesions.push_back(pipeline::descriptor_cells(lesion, features.layout(), shape));
    }
    rows_.whole.emplace_back("accepted", call_.accepted());
    rows_.position = subject.position;
    rows_.registration = cases_[index].estimates.registrations;
    return description;
}

nb::object CohortInMemory::legend(int habitats) const {
    std::vector<std::vector<std::string>> units;
    std::ranges::transform(cases_, std::back_inserter(units), &Known::units);
    return legend_of({config_.resolved, static_cast<std::size_t>(habitats), units},
                     config_.resolved, config_.cohort.carried_columns, rows_);
}

nb::object CohortInMemory::label(const pipeline::StoredModel& model, nb::handle take, bool whole) {
    without_gil([&] {
        const habitat::Model method{config_.method, model.map, model.habitats};
        const habitat::Context context = call_.context();
        std::vector<habitat::Tally> tallies;
        for (std::size_t index = 0, place = 0; index < cases_.size(); ++index) {
            call_.enter("label", index);
            const bool kept = trained_ && !config_.cohort.cases[index].is_test;
            const habitat::FeatureMaps fresh = kept ? habitat::FeatureMaps() : extract(load(index));
            const habitat::CaseFeatures& features = kept ? open(place++) : fresh;
            call_.enter("label", index);
            if (const pipeline::Case& subject = config_.cohort.cases[index];
                trained_ && subject.is_test) {
                scans_.judge(subject, cases_[index].scan, context);
            }
            const habitat::Labels labels = habitat::predict(method, features, context);
            const habitat::Tally tally =
                habitat::tally(measure(index, labels, features), features, config_.method, context);
            if (!config_.cohort.cases[index].is_test) {
                tallies.push_back(tally);
            }
            if (!model.training_cases.contains(fingerprint(index))) {
                habitat::judge_new_case(tally, model.map, context);
            }
            const nb::gil_scoped_acquire locked;
            take(object_of(rows_), whole
                                       ? images_of({labels.input_grid, labels.grid, labels.box,
                                                    labels.values, labels.input_region},
                                                   labels.confidence, labels.supervoxels, features)
                                       : nb::dict());
        }
        call_.enter("label");
        if (!tallies.empty()) {
            habitat::judge_habitats(tallies, model.habitats, context);
        }
    });
    return legend(model.habitats.count);
}

nb::object CohortInMemory::describe(std::optional<int> habitats, nb::handle take) {
    const int count = without_gil([&] {
        call_.enter("label", 0);
        pipeline::CaseImages images = load(0);
        const pipeline::ImageFile file = std::move(images.habitats_file);
        const habitat::Image given = images.habitats.value();
        const habitat::FeatureMaps features = extract(std::move(images));
        const habitat::Labels labels = in_context(given.name, [&] {
            return habitat::adopt_labels(given, features, habitats, call_.context(),
                                         config_.cohort.cases.front().accepted);
        });
        measure(0, labels, features);
        return labels.habitats;
    });
    take(object_of(rows_), nb::dict());
    return legend(count);
}

}  // namespace chasm::python
