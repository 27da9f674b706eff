#include "filters/smooth.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/parallel.hpp"
#include "core/portable_math.hpp"
#include "core/volume.hpp"
#include "filters/smooth_on_card.hpp"

namespace chasm::filters {
namespace {

/// Along x and then y. Adds terms in the order of their offsets, so that the box around them
/// changes no bit.
Volume<float> blur_plane(Volume<float> values, std::span<const std::vector<float>> weights) {
    const Index3 size = values.size();
    Volume<float> sums(size);
    for (int axis = 0; axis < 2; ++axis) {
        const int steps = static_cast<int>(weights[axis].size()) - 1;
        for (int y = 0; y < size.y; ++y) {
            float* sum = &sums[{0, y, 0}];
            std::fill_n(sum, size.x, 0.0F);
            for (int step = -steps; step <= steps; ++step) {
                const Index3 from{0, axis == 1 ? y + step : y, 0};
                const int shift = axis == 0 ? step : 0;
                if (is_inside(from, size)) {
                    const float* terms = &values[from];
                    const float weight = weights[axis][std::abs(step)];
                    for (int x = std::max(-shift, 0), end = std::min(size.x, size.x - shift);
                         x < end; ++x) {
                        sum[x] += weight * terms[x + shift];
                    }
                }
            }
        }
        std::swap(values, sums);
    }
    return values;
}

}  // namespace

Index3 smoothing_reach(const Grid& grid, double deviation_mm) {
    const auto along = [&](int axis) {
        return static_cast<int>(
            std::min<double>(4 * deviation_mm / grid.spacing.at(axis) + 0.5, grid.size[axis]));
    };
    return {along(0), along(1), along(2)};
}

double deviation_averaging(const Grid& grid, double voxels) {
    const auto averaged = [&](double deviation) {
        double product = 1;
        for (int axis = 0; axis < 3; ++axis) {
            const double step = grid.spacing.at(axis) / deviation;
            double sum = 1;
            double squares = 1;
            for (int at = 1; grid.size[axis] > 1 && at * step <= 4 && at <= 4 * voxels; ++at) {
                const double weight = portable::exp(-(at * step) * (at * step) / 2);
                sum += 2 * weight;
                squares += 2 * weight * weight;
            }
            product *= sum * sum / squares;
        }
        return product;
    };
    double low = std::ranges::min(grid.spacing) / 8;
    double high = std::ranges::max(grid.spacing) * std::max(voxels, 1.0);
    for (int round = 0; round < 24; ++round) {
        const double middle = std::sqrt(low * high);
        (averaged(middle) < voxels ? low : high) = middle;
    }
    return high;
}

GaussianWeights gaussian_weights(const Grid& grid, Index3 box, double deviation_mm) {
    GaussianWeights weights;
    const Index3 reach = smoothing_reach(grid, deviation_mm);
    for (int axis = 0; axis < 3; ++axis) {
        for (int step = 0; step <= std::min(reach[axis], box[axis] - 1); ++step) {
            const double distance = step * grid.spacing.at(axis) / deviation_mm;
            weights.at(axis).push_back(static_cast<float>(portable::exp(-distance * distance / 2)));
        }
    }
    return weights;
}

SliceSmoother::SliceSmoother(const Grid& grid, const Box& box, const Mask& footprint,
                             std::size_t columns, double deviation_mm, int threads)
    : grid_size_(grid.size), columns_(columns), threads_(threads) {
    const Box used = bounding_box(footprint);
    box_ = {box.start + used.start, {used.size.x, used.size.y, box.size.z}};
    for_each_voxel(used, [&](Index3 at) {
        if (footprint[at] != 0) {
            pixels_.push_back(std::ssize(place_of_));
        }
        place_of_.push_back(static_cast<std::int32_t>(pixels_.size()) - 1);
    });
    weights_ = gaussian_weights(grid, box_.size, deviation_mm);
}

std::int64_t SliceSmoother::bytes() const {
    const std::int64_t slices = std::min(2 * reach() + 1, box_.size.z) + 1;
    const auto planes = static_cast<std::int64_t>(columns_) + 2;
    return 4 * (std::ssize(pixels_) * (slices * planes + 6) +
                std::ssize(place_of_) * (2 * std::min<std::int64_t>(threads_, planes) + 1));
}

void SliceSmoother::add(int slice, std::span<const float> rows,
                        std::span<const std::int64_t> voxels) {
    Slice& own = slices_[slice] = {std::vector(voxels.size(), -1),
                                   std::vector<std::vector<float>>(columns_ + 1)};
    for (std::size_t row = 0; row < voxels.size(); ++row) {
        const Index3 at = position_of(voxels[row], grid_size_) - box_.start;
        if (std::ranges::none_of(rows.subspan(row * columns_, columns_),
                                 [](float value) { return std::isnan(value); })) {
            own.places[row] = place_of_[linear_index({at.x, at.y, 0}, box_.size)];
        }
    }
    parallel_for(std::ssize(own.planes), threads_, [&](std::size_t column, int /*worker*/) {
        Volume<float> values({box_.size.x, box_.size.y, 1});
        for (std::size_t row = 0; row < own.places.size(); ++row) {
            if (own.places[row] >= 0) {
                values.values()[pixels_[own.places[row]]] =
                    column < columns_ ? rows[row * columns_ + column] : 1;
            }
        }
        values = blur_plane(std::move(values), weights_);
        own.planes[column].resize(pixels_.size());
        std::ranges::transform(pixels_, own.planes[column].begin(),
                               [&](std::int64_t pixel) { return values.values()[pixel]; });
    });
}

void SliceSmoother::keep_near(int slice) {
    std::erase_if(slices_,
                  [&](const auto& entry) { return std::abs(entry.first - slice) > reach(); });
}

std::vector<float> SliceSmoother::sum_across(int slice, std::size_t plane) const {
    std::vector<float> sums(pixels_.size());
    for (auto other = slices_.lower_bound(slice - reach());
         other != slices_.upper_bound(slice + reach()); ++other) {
        const float weight = weights_[2][std::abs(other->first - slice)];
        std::ranges::transform(sums, other->second.planes[plane], sums.begin(),
                               [=](float sum, float term) { return sum + weight * term; });
    }
    return sums;
}

void SliceSmoother::smooth(int slice, std::span<float> rows) const {
    const std::vector<std::int32_t>& places = slices_.at(slice).places;
    const std::vector<float> weights = sum_across(slice, columns_);
    // Neighboring columns share cache lines, so each worker takes a run of them.
    const auto columns = static_cast<std::int64_t>(columns_);
    parallel_ranges(columns, divide_up(columns, threads_), threads_,
                    [&](std::size_t begin, std::size_t end, int /*worker*/) {
                        for (std::size_t column = begin; column < end; ++column) {
                            const std::vector<float> sums = sum_across(slice, column);
                            for (std::size_t row = 0; row < places.size(); ++row) {
                                if (places[row] >= 0) {
                                    rows[row * columns_ + column] =
                                        sums[places[row]] / weights[places[row]];
                                }
                            }
                        }
                    });
}

}  // namespace chasm::filters
