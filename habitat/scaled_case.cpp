#include "habitat/scaled_case.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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

void require_room_for(const filters::SliceSmoother& smoother, const Context& context) {
    context.require_memory(smoother.bytes() * 4 / 3, "smoothing",
                           "lower scaling.smooth_mm, or choose fewer features");
}

ScaledCase::ScaledCase(const CaseFeatures& features, som::Scaling scaling, double smooth_mm,
                       const Context& context)
    : features_(features), scaling_(std::move(scaling)), context_(context) {
    if (smooth_mm == 0) {
        return;
    }
    const FeatureLayout& layout = features.layout();
    Mask footprint({layout.picture.size.x, layout.picture.size.y, 1});
    first_rows_.resize(layout.picture.size.z + 1);
    features.for_each_run([&](std::int64_t /*first*/, std::span<const std::int64_t> voxels) {
        for (const std::int64_t voxel : voxels) {
            const Index3 at = position_of(voxel, layout.grid.size) - layout.picture.start;
            footprint[{at.x, at.y, 0}] = 1;
            ++first_rows_[at.z + 1];
        }
    });
    std::partial_sum(first_rows_.begin(), first_rows_.end(), first_rows_.begin());
    require_room_for(smoother_.emplace(layout.grid, layout.picture, footprint, layout.names.size(),
                                       smooth_mm, context.threads()),
                     context);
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

void ScaledCase::smooth_slice_at(std::int64_t row) {
    const FeatureLayout& layout = features_.layout();
    const int start = layout.picture.start.z;
    const auto own =
        static_cast<int>(std::ranges::upper_bound(first_rows_, row) - first_rows_.begin()) - 1;
    const auto rows_of = [&](int z) { return first_rows_[z + 1] - first_rows_[z]; };
    filters::SliceSmoother& smoother = smoother_.value();
    smoother.keep_near(start + own);
    for (int z = std::max(own - smoother.reach(), 0);
         z <= std::min(own + smoother.reach(), layout.picture.size.z - 1); ++z) {
        if (rows_of(z) > 0 && !smoother.has(start + z)) {
            context_.check();
            slice_.resize(rows_of(z) * layout.names.size());
            read_scaled(first_rows_[z], slice_);
            smoother.add(start + z, slice_, features_.read_voxels(first_rows_[z], rows_of(z)));
        }
    }
    slice_first_ = first_rows_[own];
    slice_.assign(rows_of(own) * layout.names.size(), NAN);
    smoother.smooth(start + own, slice_);
}

void ScaledCase::read(std::int64_t first, std::span<float> rows) {
    if (!smoother_) {
        read_scaled(first, rows);
        return;
    }
    const std::int64_t features = std::ssize(features_.layout().names);
    while (!rows.empty()) {
        if (first < slice_first_ || first >= slice_first_ + std::ssize(slice_) / features) {
            smooth_slice_at(first);
        }
        const std::int64_t offset = (first - slice_first_) * features;
        const std::int64_t count = std::min(std::ssize(rows), std::ssize(slice_) - offset);
        std::copy_n(&slice_[offset], count, rows.begin());
        rows = rows.subspan(count);
        first += count / features;
    }
}

}  // namespace chasm::habitat
