#include "habitat/adaptive/case_rows.hpp"

#include <numeric>

#include "core/quantile.hpp"
#include "filters/smooth.hpp"
#include "habitat/capped_features.hpp"

namespace chasm::habitat::adaptive {

CaseRows::CaseRows(SharedFeatures features, const Settings& settings, const Map& map,
                   const Context& context)
    : columns_(columns_of(settings)),
      upright_(features->layout().grid, first_textured(settings)),
      box_(upright_.of(features->layout().picture)),
      row_bytes_(bytes_for_row(columns_.size(), std::max(map.columns, 3))),
      blur_pixels_(map.adaptation.blur_pixels) {
    features_ = std::make_shared<CappedFeatures>(std::move(features), columns_);
    const FeatureLayout& layout = features_->layout();
    for (const Column& column : columns_) {
        if (settings.channels[column.channel].weight > 0) {
            lag_ = std::max(lag_, 6 + 2 * (layout.source_step(column.channel) - 1));
        }
    }
    if (layout.voxels * row_bytes_ <= context.most_room()) {
        context.hold(layout.voxels * row_bytes_);
        whole_ = read(box_.start.z, box_.start.z + box_.size.z, context);
        features_ = nullptr;
    } else {
        context.hold(context.most_room());
    }
    survey(context);
    if (count() == 0) {
        return;
    }
    find_baselines(settings, context);
    scaling_ = map.scaling;
    if (whole_) {
        whole_->box = box_;
        take_baselines(*whole_, context);
    }
}

void CaseRows::for_each_usable(
    int from, int to, const Context& context,
    const std::function<void(Index3, std::span<const float>)>& visit) const {
    const Index3 size = features_->layout().grid.size;
    features_->for_each_run([&](std::int64_t first, std::span<const std::int64_t> run) {
        context.check();
        Table part{columns_.size()};
        for (std::size_t index = 0; index < run.size(); ++index) {
            const Index3 at = upright_.of(position_of(run[index], size));
            if (at.z < from || at.z >= to) {
                continue;
            }
            if (part.values.empty()) {
                part.values.resize(run.size() * part.width);
                features_->read_rows(0, first, part.values);
            }
            if (has_features(part.row(index))) {
                visit(at, part.row(index));
            }
        }
    });
}

Slab CaseRows::read(int from, int to, const Context& context) const {
    Slab slab{upright_.grid(),
              {{box_.start.x, box_.start.y, from}, {box_.size.x, box_.size.y, to - from}},
              {columns_.size()}};
    const std::int64_t rows =
        first_rows_.empty() ? features_->layout().voxels : first_rows_[to] - first_rows_[from];
    slab.voxels.reserve(rows);
    slab.rows.values.reserve(rows * slab.rows.width);
    for_each_usable(from, to, context, [&](Index3 at, std::span<const float> row) {
        slab.voxels.push_back(linear_index(at, slab.grid.size));
        slab.rows.append(row);
    });
    sort_rows(slab.voxels, slab.rows.values);
    slab.end = slab.voxels.size();
    if (!baselines_.empty()) {
        take_baselines(slab, context);
    }
    return slab;
}

/// Counts each slice's rows, and narrows the box to them.
void CaseRows::survey(const Context& context) {
    const Index3 size = upright_.grid().size;
    first_rows_.resize(size.z + 1);
    Index3 high;
    Index3 negated_low = -1 * size;
    const auto count = [&](Index3 at, std::span<const float> /*row*/) {
        ++first_rows_[at.z + 1];
        high = max_each(high, at);
        negated_low = max_each(negated_low, -1 * at);
    };
    if (whole_) {
        std::ranges::for_each(whole_->voxels,
                              [&](std::int64_t voxel) { count(position_of(voxel, size), {}); });
    } else {
        for_each_usable(0, size.z, context, count);
    }
    std::partial_sum(first_rows_.begin(), first_rows_.end(), first_rows_.begin());
    box_ = first_rows_.back() == 0 ? Box{}
                                   : Box{-1 * negated_low, high + negated_low + Index3{1, 1, 1}};
}

void CaseRows::find_baselines(const Settings& settings, const Context& context) {
    const Table own =
        sample(std::min<std::int64_t>(count(), 30000), 0, context, [&](const Slab& slab) {
            Table rows = slab.rows;
            for (std::size_t place = 0; place < columns_.size(); ++place) {
                if (is_roughness(columns_[place])) {
                    rows.set_column(place,
                                    slab.blurred(rows.columns(std::array{place}), 2, context));
                }
            }
            return rows;
        });
    for (std::size_t place = 0; place < columns_.size(); ++place) {
        const Column& column = columns_[place];
        std::vector<float> values = own.columns(std::array{place}).values;
        // Tissue only adds to the scanner's noise, which so shows in the calmest parts.
        baselines_.push_back(
            static_cast<float>(quantile_of(values, is_roughness(column) ? 0.15 : 0.5)));
        restored_.push_back(is_level(column) && !settings.channels[column.channel].center_cases
                                ? baselines_.back()
                                : 0);
    }
}

void CaseRows::take_baselines(Slab& slab, const Context& context) const {
    // Levels are blurred about their median too, so that rounding gives a flat image no pattern.
    slab.rows.transform([&](float value, std::size_t place) { return value - baselines_[place]; });
    for (std::size_t place = 0; place < columns_.size(); ++place) {
        if (is_level(columns_[place])) {
            slab.rows.set_column(place, slab.blurred(slab.rows.columns(std::array{place}),
                                                     blur_pixels_[place], context));
        }
    }
    slab.rows.transform([&](float value, std::size_t place) { return value + restored_[place]; });
    if (!scaling_.center.empty()) {
        scaling_.apply(slab.rows.values, context.threads());
    }
}

int CaseRows::reach(double deviation_mm) const {
    return filters::smoothing_reach(upright_.grid(), deviation_mm).z;
}

void CaseRows::scale(const som::Scaling& scaling, int threads) {
    scaling_ = scaling;
    if (whole_) {
        scaling_.apply(whole_->rows.values, threads);
    }
}

void CaseRows::for_each_slab(int margin, const Context& context,
                             const std::function<void(const Slab&)>& visit) const {
    if (whole_) {
        visit(*whole_);
        return;
    }
    const int last = box_.start.z + box_.size.z;
    std::int64_t least_rows = 0;
    for (int slice = box_.start.z; slice < last; ++slice) {
        least_rows = std::max(least_rows, first_rows_[std::min(slice + 1 + margin, last)] -
                                              first_rows_[std::max(slice - margin, 0)]);
    }
    if (least_rows * row_bytes_ > context.most_room()) {
        context.require_memory(least_rows * row_bytes_, "smoothing one slice with those around it",
                               "give the case a mask, or raise preprocess.resample_mm");
    }
    for (int from = box_.start.z, to = 0; from < last; from = to) {
        const int low = std::max(from - margin, box_.start.z);
        const auto bytes_until = [&](int slice) {
            return (first_rows_[std::min(slice + margin, last)] - first_rows_[low]) * row_bytes_;
        };
        for (to = from + 1; to < last && bytes_until(to + 1) <= context.most_room();) {
            ++to;
        }
        Slab slab = read(low, std::min(to + margin, last), context);
        slab.first = first_rows_[low];
        slab.begin = first_rows_[from] - slab.first;
        slab.end = first_rows_[to] - slab.first;
        visit(slab);
    }
}

Table CaseRows::sample(std::int64_t count, int margin, const Context& context,
                       const std::function<Table(const Slab&)>& make) const {
    const std::vector<std::int64_t> places = spread_over(this->count(), count);
    Table chosen;
    for_each_slab(margin, context, [&](const Slab& slab) {
        const Table all = make(slab);
        chosen.width = all.width;
        std::ranges::for_each(slab.own_among(places),
                              [&](std::size_t row) { chosen.append(all.row(row)); });
    });
    return chosen;
}

Slab CaseRows::middle(std::int64_t rows, const Context& context) const {
    const auto slice_of = [&](std::int64_t row) {
        return static_cast<int>(std::ranges::upper_bound(
                                    first_rows_, std::clamp<std::int64_t>(row, 0, count() - 1)) -
                                first_rows_.begin()) -
               1;
    };
    const int centre = slice_of(count() / 2);
    const int from = std::max(std::min(slice_of((count() - rows) / 2), centre - 2), box_.start.z);
    const int to = std::min(std::max(slice_of((count() + rows) / 2) + 1, centre + 2),
                            box_.start.z + box_.size.z);
    return whole_ ? whole_->slices(from, to) : read(from, to, context);
}

Pairs CaseRows::close_pairs(std::int64_t most_starts) const {
    return pairs_at({lag_ - 1, lag_, lag_ + 1}, most_starts);
}

Pairs CaseRows::distant_pairs(std::int64_t most_starts) const {
    return pairs_at({2 * lag_}, most_starts);
}

Pairs CaseRows::pairs_at(std::initializer_list<double> radii, std::int64_t most_starts) const {
    // Of 0, 22.5, 45 degrees and so on.
    constexpr std::array<double, 12> sines{0, 0.38268343,  0.70710678,  0.92387953,
                                           1, 0.92387953,  0.70710678,  0.38268343,
                                           0, -0.38268343, -0.70710678, -0.92387953};
    constexpr std::size_t directions = 8;
    Pairs pairs{spread_over(count(), std::min(count(), most_starts)), {}};
    for (const double radius : radii) {
        for (std::size_t turn = 0; turn < directions; ++turn) {
            pairs.steps.push_back({static_cast<int>(std::lround(radius * sines.at(turn + 4))),
                                   static_cast<int>(std::lround(radius * sines.at(turn))), 0});
        }
    }
    return pairs;
}

}  // namespace chasm::habitat::adaptive
