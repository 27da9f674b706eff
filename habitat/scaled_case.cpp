#include "habitat/scaled_case.hpp"

#include <algorithm>
#include <cmath>

#include "filters/smooth.hpp"
#include "habitat/fit.hpp"
#include "habitat/training_set.hpp"

namespace chasm::habitat {

som::Scaling fit_scaling_within_memory(const som::SampleSource& samples, som::ScalingMethod method,
                                       const Context& context) {
    if (samples.count() > samples_that_fit(samples.features(), context)) {
        return som::fit_scaling(samples, method, context.threads());
    }
    std::vector<float> scratch;
    return som::fit_scaling(
        som::SampleView(samples.read(0, samples.count(), scratch), samples.features()), method,
        context.threads());
}

som::Scaling own_scaling(const CaseFeatures& features, som::ScalingMethod method,
                         const Context& context) {
    const auto all = [&](std::size_t /*only*/) {
        return RowFile{
            {}, features.layout().voxels, [&](std::int64_t first, std::span<float> rows) {
                features.read_rows(0, first, rows);
            }};
    };
    const TrainingSet samples(1, all, static_cast<int>(features.layout().names.size()),
                              som::all_samples, 0, context);
    return samples.count() == 0 ? som::Scaling{}
                                : fit_scaling_within_memory(samples, method, context);
}

void ScaledCase::read_scaled(std::int64_t first, std::span<float> rows) {
    features_.read_rows(0, first, rows);
    const std::size_t features = features_.layout().names.size();
    std::vector<std::span<float>> missing;
    for (std::size_t at = has_features(rows) ? rows.size() : 0; at < rows.size(); at += features) {
        if (!has_features(rows.subspan(at, features))) {
            std::ranges::fill(missing.emplace_back(rows.subspan(at, features)), 0);
        }
    }
    scaling_.apply(rows, context_.threads());
    for (const std::span<float> row : missing) {
        std::ranges::fill(row, NAN);
    }
}

void ScaledCase::smooth_slab_at(std::int64_t row) {
    const FeatureLayout& layout = features_.layout();
    const std::int64_t features = std::ssize(layout.names);
    const auto slice_of = [&](std::int64_t at) {
        return position_of(features_.read_voxels(std::min(at, layout.voxels - 1), 1).front(),
                           layout.grid.size)
            .z;
    };
    const int first_slice = slice_of(row);
    const int end_slice = slice_of(row + context_.memory_bytes / 16 / (4 * features + 32)) + 1;
    const int reach = filters::smoothing_reach(layout.grid, smooth_mm_).z;
    valid_first_ = features_.first_row_of(first_slice);
    valid_end_ = features_.first_row_of(end_slice);
    slab_first_ = features_.first_row_of(first_slice - reach);
    const std::vector<std::int64_t> voxels =
        features_.read_voxels(slab_first_, features_.first_row_of(end_slice + reach) - slab_first_);
    slab_.clear();
    slab_.shrink_to_fit();
    slab_.resize(voxels.size() * features);
    read_scaled(slab_first_, slab_);
    filters::smooth_rows(slab_, voxels, layout.grid, smooth_mm_, context_.threads());
}

void ScaledCase::read(std::int64_t first, std::span<float> rows) {
    if (smooth_mm_ == 0) {
        read_scaled(first, rows);
        return;
    }
    const std::int64_t features = std::ssize(features_.layout().names);
    while (!rows.empty()) {
        if (first < valid_first_ || first >= valid_end_) {
            smooth_slab_at(first);
        }
        const std::int64_t count = std::min(std::ssize(rows) / features, valid_end_ - first);
        std::copy_n(&slab_[(first - slab_first_) * features], count * features, rows.begin());
        rows = rows.subspan(count * features);
        first += count;
    }
}

}  // namespace chasm::habitat
