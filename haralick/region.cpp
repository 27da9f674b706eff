#include "haralick/region.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "core/error.hpp"
#include "haralick/maximal_correlation.hpp"
#include "haralick/pair_counts.hpp"
#include "haralick/reference/matrix.hpp"

namespace chasm::haralick {
namespace {

/// One unit along the axis across the plane.
Index3 across(WindowShape plane) {
    return {plane == WindowShape::yz, plane == WindowShape::xz, plane == WindowShape::xy};
}

std::vector<Index3> offsets_for(const RegionSettings& settings, Aggregation aggregation) {
    expect(settings.plane != WindowShape::cube && settings.distance >= 1,
           "there is a plane and a distance");
    const bool flat = aggregation < Aggregation::averaged_3d;
    if (!settings.offsets.empty()) {
        return offsets_at(settings.offsets, flat ? settings.plane : WindowShape::cube);
    }
    const Index3 normal = across(settings.plane);
    std::vector<Index3> offsets;
    for (const Index3 step : settings.steps.empty()
                                 ? all_steps(flat ? settings.plane : WindowShape::cube)
                                 : settings.steps) {
        if (!flat || step.x * normal.x + step.y * normal.y + step.z * normal.z == 0) {
            offsets.push_back(settings.distance * step);
        }
    }
    return offsets;
}

reference::Matrix reference_matrix(const PairSet& pairs) {
    const LevelImage& image = pairs.image;
    reference::Matrix matrix;
    for (const Index3 offset : pairs.offsets) {
        for_each_voxel(pairs.box, [&](Index3 from) {
            const Index3 to = from + offset;
            if (is_inside(to, image.region.size()) && image.region[from] != 0 &&
                image.region[to] != 0) {
                ++matrix[{image.levels[from], image.levels[to]}];
                if (pairs.symmetric) {
                    ++matrix[{image.levels[to], image.levels[from]}];
                }
            }
        });
    }
    return matrix;
}

KeyCounts count_pairs(const PairSet& pairs, const Execution& execution) {
    if (pairs.offsets.empty()) {
        return {};
    }
    return execution.backend == Backend::cuda ? count_pairs_cuda(pairs, execution)
                                              : count_pairs_cpu(pairs, execution.threads);
}

std::vector<MatrixCell> cells_of(const reference::Matrix& matrix) {
    std::vector<MatrixCell> cells;
    for (const auto& [levels, count] : matrix) {
        cells.push_back({static_cast<std::int32_t>(levels.first),
                         static_cast<std::int32_t>(levels.second), count});
    }
    return cells;
}

std::vector<MatrixCell> cells_of(const PairSet& pairs, const KeyCounts& counts) {
    std::vector<MatrixCell> cells;
    const std::int32_t lowest = pairs.image.lowest;
    for_each_cell(pairs, counts, [&](std::int32_t i, std::int32_t j, double count) {
        cells.push_back({i + lowest, j + lowest, static_cast<std::int64_t>(count)});
    });
    return cells;
}

/// Unless `cells` is null, it gets those of a matrix that fits the memory at once.
std::optional<std::array<double, feature_count>> features_of(const PairSet& pairs,
                                                             const Execution& execution,
                                                             std::vector<MatrixCell>* cells) {
    if (execution.backend == Backend::reference) {
        const reference::Matrix matrix = reference_matrix(pairs);
        if (matrix.empty()) {
            return std::nullopt;
        }
        if (cells != nullptr) {
            *cells = cells_of(matrix);
        }
        std::array<double, feature_count> values{};
        std::copy_n(reference::matrix_features(matrix, static_cast<double>(pairs.image.level_count))
                        .begin(),
                    feature_count, values.begin());
        return values;
    }
    pairs.limits.progress(0);
    const std::vector<KeyBand> bands = bands_for(pairs, execution.threads);
    if (bands.size() > 1) {
        return features_of_counts(pairs, [&](const auto& visit) {
            for (const KeyBand band : bands) {
                visit(count_pairs_cpu(pairs, execution.threads, band));
            }
        });
    }
    const KeyCounts counts =
        count_pairs(pairs, bands.empty() ? execution : Execution{Backend::cpu, execution.threads});
    if (cells != nullptr) {
        *cells = cells_of(pairs, counts);
    }
    return counts.empty() ? std::nullopt
                          : features_of_counts(pairs, [&](const auto& visit) { visit(counts); });
}

}  // namespace

std::array<double, feature_count> region_features(const LevelImage& image,
                                                  const RegionSettings& settings,
                                                  Aggregation aggregation,
                                                  const Execution& execution,
                                                  const RegionLimits& limits, double* mcc) {
    const Box occupied = bounding_box(image.region);
    Index3 piece = occupied.size;
    if (aggregation <= Aggregation::slice_merged_2d) {
        const Index3 normal = across(settings.plane);
        piece = {normal.x != 0 ? 1 : piece.x, normal.y != 0 ? 1 : piece.y,
                 normal.z != 0 ? 1 : piece.z};
    }
    std::vector<std::vector<Index3>> groups{offsets_for(settings, aggregation)};
    if (aggregation == Aggregation::averaged_2d ||
        aggregation == Aggregation::direction_merged_25d ||
        aggregation == Aggregation::averaged_3d) {
        groups.clear();
        for (const Index3 offset : offsets_for(settings, aggregation)) {
            groups.push_back({offset});
        }
    }
    std::array<double, feature_count> mean{};
    double correlations = 0;
    int matrices = 0;
    for (const Box& box : voxel_count(piece) > 0 ? tiled(occupied, piece) : std::vector<Box>{}) {
        for (const std::vector<Index3>& offsets : groups) {
            std::vector<MatrixCell> cells;
            if (const auto values = features_of({image, box, offsets, settings.symmetric, limits},
                                                execution, mcc != nullptr ? &cells : nullptr)) {
                correlations +=
                    cells.empty() ? NAN : maximal_correlation(cells, settings.symmetric);
                std::ranges::transform(mean, *values, mean.begin(), std::plus{});
                ++matrices;
            }
        }
    }
    for (double& value : mean) {
        value = matrices > 0 ? value / matrices : std::numeric_limits<double>::quiet_NaN();
    }
    if (mcc != nullptr) {
        // As with the correlation, a region of one level has 1.
        *mcc = matrices > 0 && image.lowest == image.highest ? 1 : correlations / matrices;
    }
    return mean;
}

std::vector<MatrixCell> region_matrix(const LevelImage& image, const RegionSettings& settings,
                                      Aggregation aggregation, const Execution& execution) {
    const PairSet pairs{image, image.region.box(), offsets_for(settings, aggregation),
                        settings.symmetric};
    std::vector<MatrixCell> cells = execution.backend == Backend::reference
                                        ? cells_of(reference_matrix(pairs))
                                        : cells_of(pairs, count_pairs(pairs, execution));
    std::sort(cells.begin(), cells.end());
    return cells;
}

}  // namespace chasm::haralick
