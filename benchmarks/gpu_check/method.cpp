#include "benchmarks/gpu_check/check.hpp"
#include "verify/method_cases.hpp"

namespace chasm::gpu_check {
namespace {

class OneCase final : public habitat::CohortFeatures {
public:
    explicit OneCase(const habitat::CaseFeatures& features) : features_(features) {}

    std::size_t size() const override { return 1; }
    habitat::SharedFeatures open(std::size_t /*only*/,
                                 const habitat::Context& /*context*/) override {
        return {habitat::SharedFeatures(), &features_};
    }

private:
    const habitat::CaseFeatures& features_;
};

/// The method on one back end. Each step uses what the one before it left.
struct Steps {
    const habitat::Case& subject;
    habitat::Model model;
    habitat::FeatureMaps features = {};

    /// Gives only the last row, so as not to time a download that the method does not make.
    std::vector<float> extract(const Execution& execution) {
        features = {};
        features = habitat::extract(prepare(subject, model.settings, {execution}), model.settings,
                                    {execution}, habitat::Keep::on_card);
        std::vector<float> row(features.layout().names.size());
        features.read_rows(0, features.layout().voxels - 1, row);
        return row;
    }
    std::vector<float> train(const Execution& execution) {
        OneCase cohort(features);
        model.map = train_map(cohort, model.settings, {execution});
        return model.map.trained.weights;
    }
    std::vector<float> cluster(const Execution& execution) {
        model.habitats = cluster_units(model.map, model.settings, {execution});
        return {model.habitats.unit_habitat.begin(), model.habitats.unit_habitat.end()};
    }
    // NOLINTNEXTLINE(readability-make-member-function-const): it has the others' type.
    std::vector<float> label(const Execution& execution) {
        const habitat::Labels labels = predict(model, features, {execution});
        return {labels.values.values().begin(), labels.values.values().end()};
    }
    std::vector<float> all(const Execution& execution) {
        extract(execution);
        train(execution);
        cluster(execution);
        return label(execution);
    }
};

}  // namespace

void time_method(Check& check, int side, int epochs) {
    for (auto [name, settings] : {std::pair{"adaptive", habitat::adaptive_recipe()},
                                  {"classic", habitat::Settings{}},
                                  {"coherent", habitat::coherent()},
                                  {"k-means", {.method = habitat::Method::kmeans}},
                                  {"mixture", {.method = habitat::Method::gmm}}}) {
        settings.som.epochs = std::min(settings.som.epochs, epochs);
        settings.clustering.habitats = 3;
        const habitat::Case subject = verify::MethodCase{name,
                                                         settings,
                                                         verify::Pattern::ct_like,
                                                         {side, side, 1},
                                                         verify::RegionKind::whole}
                                          .cohort()
                                          .front();
        Steps on_cpu{subject, {settings, {}, {}}};
        Steps on_card = on_cpu;
        for (const auto& [step_name, step] : {std::pair{"levels and features", &Steps::extract},
                                              {"scaling and training", &Steps::train},
                                              {"clustering", &Steps::cluster},
                                              {"labels", &Steps::label},
                                              {"slice to habitats", &Steps::all}}) {
            check.time<float>(
                fmt::format("{}: {}", name, step_name),
                [&, work = step](const Execution& execution, std::vector<float>& result) {
                    result = std::invoke(
                        work, execution.backend == Backend::cuda ? on_card : on_cpu, execution);
                });
        }
    }
}

}  // namespace chasm::gpu_check
