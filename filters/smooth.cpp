#include "filters/smooth.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/parallel.hpp"
#include "core/portable_math.hpp"
#include "core/volume.hpp"
#include "filters/cpu/blur.hpp"
#include "filters/smooth_on_card.hpp"

namespace chasm::filters {
namespace {

/// From the farthest offset before a voxel to the farthest after it.
std::vector<float> both_sides(const std::vector<float>& weights) {
    std::vector<float> all(weights.rbegin(), weights.rend());
    all.insert(all.end(), weights.begin() + 1, weights.end());
    return all;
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
        if (footprint[at] == 0) {
            return;
        }
        at = at - used.start;
        if (runs_.empty() || runs_.back().y != at.y ||
            runs_.back().x + runs_.back().length != at.x) {
            runs_.push_back({at.x, at.y, 0, pixels_});
        }
        ++runs_.back().length;
        ++pixels_;
    });
    weights_ = gaussian_weights(grid, box_.size, deviation_mm);
}

std::int64_t SliceSmoother::bytes() const {
    const std::int64_t slices = std::min(2 * reach() + 1, box_.size.z) + 1;
    const auto planes = static_cast<std::int64_t>(columns_) + 2;
    const std::int64_t area = std::int64_t{box_.size.x} * box_.size.y;
    return 4 * ((pixels_ + blur_slack) * (slices * planes + 6) +
                area * (2 * std::min<std::int64_t>(threads_, planes) + 1));
}

void SliceSmoother::add(int slice, std::span<const float> rows,
                        std::span<const std::int64_t> voxels) {
    Slice& own = slices_[slice] = {{}, std::vector<std::vector<float>>(columns_ + 1)};
    const std::int64_t corner = linear_index({box_.start.x, box_.start.y, slice}, grid_size_);
    const auto start_of = [&](const Run& run) {
        return corner + run.x + std::int64_t{run.y} * grid_size_.x;
    };
    const bool has_gaps =
        std::ranges::count_if(rows, [](float value) { return std::isnan(value); }) > 0;
    auto around = runs_.begin();
    for (std::size_t row = 0; row < voxels.size(); ++row) {
        if (has_gaps && std::ranges::any_of(rows.subspan(row * columns_, columns_),
                                            [](float value) { return std::isnan(value); })) {
            continue;
        }
        while (start_of(*around) + around->length <= voxels[row]) {
            ++around;
        }
        const auto along = static_cast<int>(voxels[row] - start_of(*around));
        if (own.runs.empty() || along == 0 ||
            own.runs.back().place + own.runs.back().length != around->place + along) {
            own.runs.push_back({around->x + along, around->y, 0, around->place + along, row});
        }
        ++own.runs.back().length;
    }
    if (own.runs.empty()) {
        own.planes.clear();
    }
    parallel_for(std::ssize(own.planes), threads_, [&](std::size_t column, int /*worker*/) {
        own.planes[column] = blurred(own.runs, column < columns_ ? &rows[column] : nullptr);
    });
}

// Terms are added in the order of their offsets, so that the box around them changes no bit.
std::vector<float> SliceSmoother::blurred(std::span<const Run> runs, const float* column) const {
    const auto reach_x = static_cast<int>(weights_[0].size()) - 1;
    const auto reach_y = static_cast<int>(weights_[1].size()) - 1;
    const int top = runs.front().y;
    const int bottom = runs.back().y;
    const std::int64_t pitch = box_.size.x;
    std::vector<float> along_x((bottom - top + 1) * pitch + blur_slack);
    std::vector<float> line(pitch + 2 * reach_x + blur_slack);
    std::vector<float> weights = both_sides(weights_[0]);
    std::vector<const float*> terms;
    for (auto run = runs.begin(); run != runs.end();) {
        const Run first = *run;
        int end = 0;
        for (; run != runs.end() && run->y == first.y; ++run) {
            for (int at = 0; at < run->length; ++at) {
                line[reach_x + run->x + at] =
                    column != nullptr ? column[(run->row + at) * columns_] : 1;
            }
            end = run->x + run->length;
        }
        const int from = std::max(first.x - reach_x, 0);
        const int length = std::min(end + reach_x, box_.size.x) - from;
        terms.resize(weights.size());
        std::iota(terms.begin(), terms.end(), &line[from]);
        float* sums = &along_x[(first.y - top) * pitch + from];
        weighted_sums(terms, weights.data(), length, sums);
        std::fill_n(sums + length, blur_slack, 0.0F);
        std::fill(&line[reach_x + first.x], &line[reach_x + end], 0.0F);
    }
    std::vector<float> plane(pixels_ + blur_slack);
    weights = both_sides(weights_[1]);
    for (const Run& run : runs_) {
        const int from = std::max(run.y - reach_y, top);
        terms.clear();
        for (int y = from; y <= std::min(run.y + reach_y, bottom); ++y) {
            terms.push_back(&along_x[(y - top) * pitch + run.x]);
        }
        if (!terms.empty()) {
            weighted_sums(terms, &weights[from - run.y + reach_y], run.length, &plane[run.place]);
            std::fill_n(&plane[run.place + run.length], blur_slack, 0.0F);
        }
    }
    return plane;
}

void SliceSmoother::keep_near(int slice) {
    std::erase_if(slices_,
                  [&](const auto& entry) { return std::abs(entry.first - slice) > reach(); });
}

std::vector<float> SliceSmoother::sum_across(int slice, std::size_t plane) const {
    const std::vector<Run>& runs = slices_.at(slice).runs;
    std::vector<const float*> terms;
    std::vector<float> weights;
    for (auto other = slices_.lower_bound(slice - reach());
         other != slices_.end() && other->first <= slice + reach(); ++other) {
        if (!other->second.planes.empty()) {
            terms.push_back(&other->second.planes[plane][runs.front().place]);
            weights.push_back(weights_[2][std::abs(other->first - slice)]);
        }
    }
    const std::int64_t length = runs.back().place + runs.back().length - runs.front().place;
    std::vector<float> sums(length + blur_slack);
    weighted_sums(terms, weights.data(), length, sums.data());
    return sums;
}

void SliceSmoother::smooth(int slice, std::span<float> rows) const {
    const std::vector<Run>& runs = slices_.at(slice).runs;
    if (runs.empty()) {
        return;
    }
    const std::vector<float> weights = sum_across(slice, columns_);
    // Neighboring columns share cache lines, so each worker takes a run of them.
    const auto columns = static_cast<std::int64_t>(columns_);
    parallel_ranges(columns, divide_up(columns, threads_), threads_,
                    [&](std::size_t begin, std::size_t end, int /*worker*/) {
                        for (std::size_t column = begin; column < end; ++column) {
                            std::vector<float> sums = sum_across(slice, column);
                            // No row takes the pixels that have no weight.
                            std::ranges::transform(sums, weights, sums.begin(), std::divides());
                            for (const Run& run : runs) {
                                const float* own = &sums[run.place - runs.front().place];
                                float* first = &rows[run.row * columns_ + column];
                                for (int at = 0; at < run.length; ++at) {
                                    first[at * columns] = own[at];
                                }
                            }
                        }
                    });
}

}  // namespace chasm::filters
