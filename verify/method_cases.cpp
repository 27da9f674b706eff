#include "verify/method_cases.hpp"

#include "verify/same_bits.hpp"
#include "verify/som_cases.hpp"

namespace chasm::verify {
namespace {

template <class T>
std::vector<T> values_of(const Volume<T>& volume) {
    return {volume.values().begin(), volume.values().end()};
}

void require_same_model(const habitat::Map& found, const habitat::Map& expected) {
    using som::Scaling;
    for (const auto numbers : {&Scaling::center, &Scaling::spread, &Scaling::mean, &Scaling::sd,
                               &Scaling::low, &Scaling::high}) {
        require_same_bits("the scaling", found.scaling.*numbers, expected.scaling.*numbers);
    }
    require_same_bits("coherence", found.coherence, expected.coherence);
    require_same_bits("divisors", found.divisors, expected.divisors);
    require_same_map(found.trained, expected.trained);
    for (const auto numbers :
         {&som::Mixture::shares, &som::Mixture::means, &som::Mixture::covariances}) {
        require_same_bits("the mixture", found.mixture.*numbers, expected.mixture.*numbers);
    }
}

void require_same_labels(const habitat::Labels& found, const habitat::Labels& expected) {
    require_same_bits("units", found.units, expected.units);
    require_same_bits("labels", values_of(found.values), values_of(expected.values));
    require_same_bits("confidence", values_of(found.confidence), values_of(expected.confidence));
    require_same_bits<double>("the case's quantization error", {found.quantization_error},
                              {expected.quantization_error});
}

std::vector<MethodCase> make_method_cases() {
    using som::ScalingMethod;
    using windowing::LevelMode;
    std::vector<MethodCase> cases;
    const auto add = [&](const char* name, habitat::Settings settings = {}) -> MethodCase& {
        settings.som.lattice = {4, 3};
        settings.som.epochs = 2;
        settings.clustering.restarts = 1;
        settings.channels.front().texture.windows = {3};
        return cases.emplace_back(name, std::move(settings));
    };
    const auto texture = [&]() -> habitat::Texture& {
        return cases.back().settings.channels.front().texture;
    };
    add("defaults").size = {50, 45, 1};

    add("voxels_without_pairs", {.scaling = {ScalingMethod::zscore, false, 1.5}, .max_samples = 20})
        .region = RegionKind::islands;
    texture().masked = true;
    texture().distances = {2};
    cases.back().pattern = Pattern::holes;
    cases.back().cases = 2;

    add("each_case_scaled", {.scaling = {ScalingMethod::minmax, true}}).cases = 2;
    texture().levels = {.mode = LevelMode::bin_count, .count = 8};
    cases.back().settings.som.start = som::Start::samples;

    add("unscaled_slices_across", {.scaling = {ScalingMethod::none, false, 1}}).size = {5, 9, 8};
    texture().levels = {.mode = LevelMode::linear, .count = 32};
    texture().shape = windowing::WindowShape::yz;

    add("coherent_cohort", habitat::coherent()).cases = 3;
    cases.back().size = {24, 22, 2};
    cases.back().gain = 0.37;

    add("coherent_channels", habitat::coherent({"first", "second"})).size = {30, 26, 1};
    texture().windows = {3, 5};
    texture().levels = {.mode = LevelMode::bin_width, .width = 5, .origin_from_region = true};
    cases.back().settings.channels.back().features = {"intensity"};
    cases.back().settings.channels.back().weight = 2;

    add("constant_features").pattern = Pattern::spikes;

    add("kmeans_of_supervoxels", {.method = habitat::Method::kmeans,
                                  .supervoxels = clustering::SupervoxelSettings{.count = 30}});
    add("kmeans", {.method = habitat::Method::kmeans}).settings.clustering.habitats = 3;
    add("mixture", {.method = habitat::Method::gmm}).settings.clustering.habitats = 2;
    cases.back().settings.channels.front().features = {"pair_mean", "pair_roughness"};
    cases.back().size = {36, 30, 1};

    add("growing_samples", {.som = {.sampling = som::Sampling::growing}}).size = {92, 90, 1};
    cases.back().settings.som.epochs = 10;
    cases.back().settings.channels.front().features = {"pair_mean"};

    add("adaptive_cohort", habitat::adaptive_recipe()).cases = 2;
    cases.back().size = {30, 26, 2};
    cases.back().settings.clustering = {.habitats = 3};

    add("rings", {.descriptors = {"firstorder"}, .rings_mm = {2}}).region = RegionKind::islands;
    return cases;
}

}  // namespace

std::vector<habitat::Case> MethodCase::cohort() const {
    struct Arrays {
        std::vector<Volume<double>> images;
        Mask mask;
    };
    std::vector<habitat::Case> all;
    for (int index = 0; index < cases; ++index) {
        const Grid grid{size + Index3{index, 0, 0}, {0.8, 1, 2}};
        const auto arrays = std::make_shared<Arrays>();
        arrays->mask = make_region(region, grid.size, index);
        habitat::Case& subject = all.emplace_back(std::to_string(index));
        subject.accepted = {Doubt::missing_values, Doubt::odd_values};
        for (std::size_t channel = 0; channel < settings.channels.size(); ++channel) {
            Volume<double>& image =
                arrays->images.emplace_back(make_image(pattern, grid.size, index + 10 * channel));
            std::ranges::for_each(image.values(), [&](double& value) { value *= gain; });
            subject.channels.emplace_back(image, grid);
        }
        subject.mask = habitat::Image(arrays->mask, grid);
        subject.owner = arrays;
    }
    return all;
}

const std::vector<MethodCase>& method_cases() {
    static const std::vector<MethodCase> cases = make_method_cases();
    return cases;
}

MethodCase short_method_case() {
    MethodCase test{
        "the whole method", habitat::coherent({"first", "second"}), Pattern::holes, {7, 6, 1}};
    test.settings.channels.front().texture.windows = {3};
    test.settings.channels.back().features = {"intensity"};
    test.settings.scaling.smooth_mm = 1;
    test.settings.som.lattice = {4, 3};
    test.settings.som.epochs = 1;
    test.settings.clustering.restarts = 1;
    return test;
}

void check_same_bits_as_cpu(const MethodCase& test, const Execution& execution) {
    in_context(test.name, [&] {
        const std::vector<habitat::Case> cohort = test.cohort();
        const habitat::Model model = habitat::fit(cohort, test.settings);
        require_same_model(habitat::fit(cohort, test.settings, {execution}).map, model.map);
        for (const habitat::Case& subject : cohort) {
            const auto features = [&](const Execution& where, habitat::Keep keep) {
                return extract(prepare(subject, test.settings), test.settings, {where}, keep);
            };
            const habitat::FeatureMaps expected = features({}, habitat::Keep::on_host);
            const habitat::FeatureMaps found = features(execution, habitat::Keep::on_both);
            require_same_bits<float>("features", {found.values().begin(), found.values().end()},
                                     {expected.values().begin(), expected.values().end()});
            const habitat::Labels labels = predict(model, expected);
            require_same_labels(predict(model, found, {execution}), labels);
            require_same_labels(predict(model, expected, {execution}), labels);
            const auto ring_descriptors = [&](const habitat::FeatureMaps& maps,
                                              const Execution& where) {
                const habitat::Description all = describe(labels, maps, test.settings, {where});
                return all.whole.rings.at(0).descriptors;
            };
            if (!test.settings.rings_mm.empty()) {
                require_same_bits("a ring's descriptors", ring_descriptors(found, execution),
                                  ring_descriptors(expected, {}));
            }
        }
    });
}

}  // namespace chasm::verify
