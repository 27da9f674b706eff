#include "habitat/scaled_case.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "filters/smooth_on_card.hpp"
#include "habitat/features.hpp"
#include "habitat/upright.hpp"
#include "habitat/weights.hpp"
#include "som/on_card.hpp"
#include "som/quantiles.hpp"

namespace chasm::habitat {

HeldSamples::HeldSamples(const TrainingSet& samples, const Context& context) {
    if (samples.count() > samples_that_fit(samples.features(), context)) {
        return;
    }
    if (const gpu::SharedRows on_card = samples.gather_on_card(context)) {
        stored = std::make_unique<som::CardSamples>(on_card);
    } else {
        rows = samples.gather(context);
    }
}

void with_held(const TrainingSet& samples, const Context& context,
               const std::function<void(const som::SampleSource&)>& use) {
    if (const HeldSamples held(samples, context); !held.rows.empty()) {
        use(som::SampleView(held.rows, samples.features()));
    } else if (samples.count() > 0) {
        use(held.stored ? std::as_const(*held.stored) : samples);
    }
}

void with_all_rows(const CaseFeatures& features, const Context& context,
                   const std::function<void(const som::SampleSource&)>& use) {
    const auto columns = static_cast<int>(features.layout().names.size());
    with_held(TrainingSet({rows_of(features, context)}, columns, som::all_samples, 0, context),
              context, use);
}

som::Scaling scaling_for(const som::SampleSource& samples, const ScalingSettings& settings,
                         int threads) {
    return settings.fence ? som::fit_scaling(samples, settings.method, *settings.fence, threads)
                          : som::fit_scaling(samples, settings.method, threads);
}

som::Scaling own_statistics(const CaseFeatures& features, const Settings& settings,
                            const Context& context) {
    som::Scaling own;
    if (settings.scaling.per_case ||
        std::ranges::any_of(settings.channels, &Channel::center_cases)) {
        with_all_rows(features, context, [&](const som::SampleSource& rows) {
            if (settings.scaling.per_case) {
                own = scaling_for(rows, settings.scaling, context.threads());
            } else {
                std::ranges::transform(som::quartiles(rows, context.threads()),
                                       std::back_inserter(own.center), &som::Quartiles::median);
            }
        });
    }
    return own;
}

som::Scaling case_scaling(som::Scaling pooled, const som::Scaling& own, const Settings& settings) {
    if (settings.scaling.per_case || own.center.empty()) {
        return settings.scaling.per_case ? own : pooled;
    }
    if (pooled.method == som::ScalingMethod::none) {
        const std::vector<double> zeros(own.center.size(), 0);
        const std::vector<double> ones(own.center.size(), 1);
        pooled = {som::ScalingMethod::zscore, zeros, ones, zeros, ones};
    }
    std::size_t place = 0;
    for (const Column& column : columns_of(settings)) {
        pooled.center[place] +=
            settings.channels[column.channel].center_cases ? own.center[place] : 0;
        ++place;
    }
    return pooled;
}

std::vector<double> smoothing_on(const Grid& grid, const Map& map, const Settings& settings) {
    if (settings.scaling.smooth_mm > 0) {
        return std::vector(map.feature_names.size(), settings.scaling.smooth_mm);
    }
    std::map<double, double> known;
    std::vector<double> deviations;
    for (const double voxels : map.smoothing_voxels) {
        if (!known.contains(voxels)) {
            known[voxels] = filters::deviation_averaging(grid, voxels);
        }
        deviations.push_back(known[voxels]);
    }
    return deviations;
}

void require_room_to_smooth(std::int64_t bytes, const Context& context) {
    context.require_memory(bytes * 4 / 3, "smoothing",
                           "set a lower scaling.smooth_mm, or choose fewer features");
}

std::shared_ptr<gpu::Rows> scaled_on_card(const CaseFeatures& features, const som::Scaling& scaling,
                                          const std::vector<double>& smooth_mm,
                                          const Context& context) {
    return gpu::if_it_fits([&] {
        const FeatureLayout& layout = features.layout();
        gpu::SharedRows raw = rows_on_card(features, context);
        std::shared_ptr<gpu::Rows> rows = som::scaled_on_card(raw, scaling);
        if (rows) {
            rows->fill(std::exchange(raw, nullptr)->rows_with_gaps(), NAN);
        }
        if (rows && !smooth_mm.empty()) {
            filters::smooth_on_card(*rows, features.read_voxels(0, layout.voxels), layout.grid,
                                    layout.picture, smooth_mm);
        }
        return rows;
    });
}

ScaledCase::ScaledCase(const CaseFeatures& features, som::Scaling scaling,
                       const std::vector<double>& smooth_mm, const Context& context)
    : features_(features, smooth_mm.empty()
                              ? Index3{}
                              : filters::smoothing_reach(features.layout().grid,
                                                         std::ranges::max(smooth_mm))),
      scaling_(std::move(scaling)),
      context_(context) {
    if (smooth_mm.empty()) {
        return;
    }
    const FeatureLayout& layout = features_.layout();
    Mask footprint({layout.picture.size.x, layout.picture.size.y, 1});
    first_rows_.resize(layout.picture.size.z + 1);
    features_.for_each_run([&](std::int64_t /*first*/, std::span<const std::int64_t> voxels) {
        for (auto voxel = voxels.begin(); voxel != voxels.end();) {
            const Index3 at = position_of(*voxel, layout.grid.size) - layout.picture.start;
            const auto first = voxel;
            std::uint8_t* marks = &footprint[{at.x, at.y, 0}];
            for (const std::int64_t end = *first + layout.picture.size.x - at.x;
                 voxel != voxels.end() && *voxel < end; ++voxel) {
                marks[*voxel - *first] = 1;
            }
            first_rows_[at.z + 1] += voxel - first;
        }
    });
    std::partial_sum(first_rows_.begin(), first_rows_.end(), first_rows_.begin());
    std::map<double, std::vector<std::size_t>> columns_by_deviation;
    for (std::size_t column = 0; column < smooth_mm.size(); ++column) {
        columns_by_deviation[smooth_mm[column]].push_back(column);
    }
    std::int64_t bytes = 0;
    for (const auto& [deviation, columns] : columns_by_deviation) {
        groups_.push_back({columns,
                           {layout.grid, layout.picture, footprint, columns.size(), deviation,
                            context.threads()}});
        bytes += groups_.back().smoother.bytes();
    }
    require_room_to_smooth(bytes, context);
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

void ScaledCase::add_slice(int slice, int centre) {
    const FeatureLayout& layout = features_.layout();
    const std::int64_t count = first_rows_[slice + 1] - first_rows_[slice];
    const std::size_t features = layout.names.size();
    std::vector<std::int64_t> voxels;
    for (auto& [columns, smoother] : groups_) {
        if (count == 0 || std::abs(slice - centre) > smoother.reach() ||
            smoother.has(layout.picture.start.z + slice)) {
            continue;
        }
        if (voxels.empty()) {
            context_.check();
            voxels = features_.read_voxels(first_rows_[slice], count);
            slice_.resize(count * features);
            read_scaled(first_rows_[slice], slice_);
        }
        std::vector<float> part;
        for (std::size_t row = 0; groups_.size() > 1 && row < slice_.size(); row += features) {
            std::ranges::transform(columns, std::back_inserter(part),
                                   [&](std::size_t column) { return slice_[row + column]; });
        }
        smoother.add(layout.picture.start.z + slice, groups_.size() > 1 ? part : slice_, voxels);
    }
}

void ScaledCase::smooth_slice_at(std::int64_t row) {
    const FeatureLayout& layout = features_.layout();
    const auto own =
        static_cast<int>(std::ranges::upper_bound(first_rows_, row) - first_rows_.begin()) - 1;
    const int place = layout.picture.start.z + own;
    for (Group& group : groups_) {
        group.smoother.keep_near(place);
    }
    // The last group has the widest Gaussian.
    const int reach = groups_.back().smoother.reach();
    for (int z = std::max(own - reach, 0); z <= std::min(own + reach, layout.picture.size.z - 1);
         ++z) {
        add_slice(z, own);
    }
    slice_first_ = first_rows_[own];
    const std::size_t count = first_rows_[own + 1] - slice_first_;
    slice_.assign(count * layout.names.size(), NAN);
    if (groups_.size() == 1) {
        groups_.front().smoother.smooth(place, slice_);
        return;
    }
    for (const auto& [columns, smoother] : groups_) {
        std::vector<float> part(count * columns.size(), NAN);
        smoother.smooth(place, part);
        auto next = part.begin();
        for (std::size_t at = 0; at < slice_.size(); at += layout.names.size()) {
            std::ranges::for_each(columns,
                                  [&](std::size_t column) { slice_[at + column] = *next++; });
        }
    }
}

void ScaledCase::read(std::int64_t first, std::span<float> rows) {
    if (groups_.empty()) {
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

clustering::Supervoxels supervoxels_of(const CaseFeatures& features, const som::Scaling& scaling,
                                       const Map& map, const Settings& settings,
                                       const Context& context) {
    const FeatureLayout& layout = features.layout();
    const auto width = std::ssize(layout.names);
    context.require_memory(layout.voxels * (8 * width + 64), "finding supervoxels",
                           "choose fewer features, or raise preprocess.resample_mm");
    ScaledCase scaled(features, scaling, smoothing_on(layout.grid, map, settings), context);
    const Upright upright(layout.grid, first_textured(settings));
    std::vector<std::int64_t> usable;
    std::vector<std::int32_t> places;
    std::vector<float> rows;
    rows.reserve(layout.voxels * width);
    features.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
        std::vector<float> run(voxels.size() * width);
        scaled.read(first, run);
        for (std::int64_t at = 0; at < std::ssize(voxels); ++at) {
            const std::span row = std::span(run).subspan(at * width, width);
            places.push_back(has_features(row) ? static_cast<std::int32_t>(usable.size()) : -1);
            if (places.back() >= 0) {
                usable.push_back(upright.of(voxels[at]));
                rows.insert(rows.end(), row.begin(), row.end());
            }
        }
    });
    if (usable.empty()) {
        return {std::move(places), {}};
    }
    weighting_of(map).apply(rows, context.threads());
    const std::vector<std::int32_t> order = sort_rows(usable, rows);
    clustering::Supervoxels found =
        clustering::find_supervoxels(upright.grid(), usable, rows, settings.supervoxels.value(),
                                     [&](double /*share*/) { context.check(); });
    std::vector<std::int32_t> of_usable(order.size());
    for (std::size_t place = 0; place < order.size(); ++place) {
        of_usable[order[place]] = found.of_voxel[place];
    }
    for (std::int32_t& place : places) {
        place = place < 0 ? place : of_usable[place];
    }
    return {std::move(places), std::move(found.means)};
}

}  // namespace chasm::habitat
