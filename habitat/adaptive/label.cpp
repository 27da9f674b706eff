#include "core/portable_math.hpp"
#include "habitat/adaptive/gaussians.hpp"
#include "habitat/adaptive/method.hpp"
#include "habitat/adaptive/partition.hpp"
#include "habitat/box_walker.hpp"

namespace chasm::habitat::adaptive {
namespace {

constexpr int potts_rounds = 6;
/// With more, the blur between a dark and a bright tissue stays a shell of the middle habitat.
constexpr float neighbor_weight = 6;

/// For each row and habitat. Smoothing has blurred the edges, and mean-field rounds of a Potts
/// model put them back: each voxel weighs its own fine values against its neighbors' habitats.
Table energies_of(const CaseRows& subject, const Map& map, const Context& context,
                  double& quantization_error) {
    const Adaptation& own = map.adaptation;
    const Partition partition{
        Table{map.feature_names.size(), map.trained.weights}.columns(kept_features(map)),
        own.coarse, own.offset_share};
    const std::size_t habitats = partition.centres.count();
    context.require_memory(static_cast<std::int64_t>((12 * habitats + 8 + 12 * subject.rows.width) *
                                                     subject.voxels.size()),
                           "labelling a whole case", "ask for fewer habitats");

    Table rows = coarse_features(subject, map, context);
    const Table sample = sample_of(rows, usual_samples);
    const std::vector<float> offset = partition.offset(sample);
    quantization_error = partition.mean_distance(less_offset(sample, offset));
    Table energies = one_hot(
        partition.labels(less_offset(std::move(rows), offset), context.threads()), habitats);
    if (habitats == 1) {
        return energies;
    }
    const Table evidence = log_densities(own.fine, less_offset(fine_features(subject, map), offset),
                                         context.threads());
    for (int round = 0; round < potts_rounds; ++round) {
        context.progress("label")((round + 1.0) / (potts_rounds + 1));
        if (round > 0) {
            softmax(energies, context.threads());
        }
        energies =
            subject.smoothed(std::move(energies), std::vector(habitats, own.reach_mm), context);
        std::ranges::transform(
            energies.values, evidence.values, energies.values.begin(),
            [](float votes, float fit) { return fit + neighbor_weight * votes; });
    }
    return energies;
}

/// The likeliest habitat from 0, and the confidence in it.
std::pair<int, float> best_of(std::span<const float> energies) {
    const auto best = std::ranges::max_element(energies);
    float second = *best - 100;
    for (auto other = energies.begin(); other != energies.end(); ++other) {
        second = other == best ? second : std::max(second, *other);
    }
    return {static_cast<int>(best - energies.begin()),
            static_cast<float>(1 / (1 + portable::exp((second - *best) / 4.0)))};
}

}  // namespace

std::vector<std::size_t> kept_features(const Map& map) {
    std::vector<std::size_t> kept;
    for (std::size_t place = 0; place < map.divisors.size(); ++place) {
        if (map.divisors[place] > 0) {
            kept.push_back(place);
        }
    }
    return kept;
}

Table fine_features(const CaseRows& subject, const Map& map) {
    const std::vector<std::size_t> kept = kept_features(map);
    Table rows = subject.rows.columns(kept);
    rows.transform(
        [&](float value, std::size_t column) { return value / map.divisors[kept[column]]; });
    return rows;
}

Table coarse_features(const CaseRows& subject, const Map& map, const Context& context) {
    std::vector<double> deviations;
    std::ranges::transform(kept_features(map), std::back_inserter(deviations),
                           [&](std::size_t place) { return map.adaptation.smoothing_mm[place]; });
    return subject.smoothed(fine_features(subject, map), deviations, context);
}

void label(const Model& model, const CaseFeatures& features, const Context& context,
           Labels& labels) {
    if (model.map.adaptation.fine.components() != model.habitats.count || model.map.rows != 1) {
        throw Error("the model was not trained by the method adaptive; train it again");
    }
    const CaseRows subject(features, model.settings, model.map, context);
    const Table energies = subject.voxels.empty() ? Table{}
                                                  : energies_of(subject, model.map, context,
                                                                labels.quantization_error);
    BoxWalker walker(labels.grid.size, labels.box);
    std::size_t row = 0;
    features.for_each_run([&](std::int64_t /*first*/, std::span<const std::int64_t> voxels) {
        for (const std::int64_t voxel : voxels) {
            const bool has_row = row < subject.voxels.size() && subject.voxels[row] == voxel;
            const auto [habitat, confidence] =
                has_row ? best_of(energies.row(row++)) : std::pair(-1, 0.0F);
            const std::int64_t place = walker.place_of(voxel);
            labels.values.values()[place] =
                static_cast<std::uint8_t>(has_row ? habitat + 1 : clustering::no_features_label);
            labels.confidence.values()[place] = confidence;
            labels.units.push_back(habitat);
        }
    });
}

}  // namespace chasm::habitat::adaptive
