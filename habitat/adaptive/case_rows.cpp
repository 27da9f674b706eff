#include "habitat/adaptive/case_rows.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/rows.hpp"
#include "habitat/capped_features.hpp"
#include "habitat/coherence.hpp"
#include "habitat/scaled_case.hpp"

namespace chasm::habitat::adaptive {
namespace {

/// A table as ScaledCase takes it, which reads only rows and voxels.
class TableAsCase final : public CaseFeatures {
public:
    TableAsCase(FeatureLayout layout, const Table& table, std::span<const std::int64_t> voxels)
        : layout_(std::move(layout)), table_(table), voxels_(voxels) {
        layout_.names.resize(table.width);
        layout_.voxels = std::ssize(voxels);
        layout_.channels = 0;
    }

    const FeatureLayout& layout() const override { return layout_; }
    void read_rows(int /*direction*/, std::int64_t first, std::span<float> rows) const override {
        std::copy_n(&table_.values[first * table_.width], rows.size(), rows.begin());
    }
    std::vector<std::int64_t> read_voxels(std::int64_t first, std::int64_t count) const override {
        return {voxels_.begin() + first, voxels_.begin() + first + count};
    }
    std::vector<float> read_fused(std::int64_t /*first*/, std::int64_t /*count*/) const override {
        return {};
    }
    std::vector<std::int32_t> read_levels(int /*channel*/, std::int64_t /*first*/,
                                          std::int64_t /*count*/) const override {
        return {};
    }
    std::vector<float> read_picture_slice(int /*channel*/, int /*slice*/) const override {
        return {};
    }

private:
    FeatureLayout layout_;
    const Table& table_;
    std::span<const std::int64_t> voxels_;
};

float quantile_of(const Table& table, std::size_t column, double share) {
    std::vector<float> values = table.columns(std::array{column}).values;
    const auto place =
        values.begin() + std::llround(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, place);
    return *place;
}

/// By the golden ratio, which no line or slice of an image keeps step with. Rising.
std::vector<std::int32_t> spread_over(std::size_t size, std::size_t count) {
    std::vector<std::int32_t> places(size == 0 ? 0 : count);
    for (std::size_t at = 0; at < places.size(); ++at) {
        const double turns = static_cast<double>(at) * 0.6180339887498949;
        places[at] = static_cast<std::int32_t>(count == size ? static_cast<double>(at)
                                                             : (turns - std::floor(turns)) *
                                                                   static_cast<double>(size));
    }
    std::ranges::sort(places);
    return places;
}

}  // namespace

CaseRows::CaseRows(const CaseFeatures& features, const Settings& settings, const Map& map,
                   const Context& context)
    : rows{features.layout().names.size()},
      layout_(features.layout()),
      plane_(plane_axes(first_textured(settings), layout_.grid)) {
    context.require_memory(bytes_for(layout_), "the method adaptive, which holds a whole case,",
                           "give the case a mask, or raise preprocess.resample_mm");
    const std::vector<Column> columns = columns_of(settings);
    const CappedFeatures capped(borrowed(features), columns);
    rows.values.reserve(layout_.voxels * rows.width);
    voxels.reserve(layout_.voxels);
    capped.for_each_run([&](std::int64_t first, std::span<const std::int64_t> run) {
        context.check();
        Table part{rows.width, std::vector<float>(run.size() * rows.width)};
        capped.read_rows(0, first, part.values);
        for (std::size_t index = 0; index < run.size(); ++index) {
            if (has_features(part.row(index))) {
                rows.append(part.row(index));
                voxels.push_back(run[index]);
            }
        }
    });
    if (voxels.empty()) {
        return;
    }

    // Its pixels are 1 wide, and nothing reaches the next slice.
    Grid slices = layout_.grid;
    for (int axis = 0; axis < 3; ++axis) {
        slices.spacing.at(axis) = (plane_[0] + plane_[1])[axis] != 0 ? 1 : 1e6;
    }
    std::vector<float> own(columns.size());
    for (std::size_t place = 0; place < columns.size(); ++place) {
        const Column& column = columns[place];
        if (settings.channels[column.channel].weight > 0) {
            lag_ = std::max(lag_, 6 + 2 * (layout_.source_step(column.channel) - 1));
        }
        own[place] = quantile_of(rows, place, 0.5);
        if (is_level(column)) {
            // About the median, so that rounding gives a flat image no pattern.
            Table level = rows.columns(std::array{place});
            level.transform([&](float value, std::size_t /*only*/) { return value - own[place]; });
            level =
                smoothed_on(slices, std::move(level), {map.adaptation.blur_pixels[place]}, context);
            for (std::size_t index = 0; index < voxels.size(); ++index) {
                rows.at(index, place) = level.values[index];
            }
            own[place] = settings.channels[column.channel].center_cases ? 0 : -own[place];
        } else if (is_roughness(column)) {
            // Tissue only adds to the scanner's noise, which so shows in the calmest parts.
            own[place] = quantile_of(
                smoothed_on(slices, rows.columns(std::array{place}), {2}, context), 0, 0.15);
        }
    }
    rows.transform([&](float value, std::size_t place) { return value - own[place]; });
    if (!map.scaling.center.empty()) {
        map.scaling.apply(rows.values, context.threads());
    }
}

Grid CaseRows::extent() const {
    Index3 high;
    Index3 negated_low = -1 * layout_.grid.size;
    for (const std::int64_t voxel : voxels) {
        const Index3 at = position_of(voxel, layout_.grid.size);
        high = max_each(high, at);
        negated_low = max_each(negated_low, -1 * at);
    }
    return {high + negated_low + Index3{1, 1, 1}, layout_.grid.spacing};
}

Pairs CaseRows::close_pairs(std::size_t most_starts) const {
    return pairs_at({lag_ - 1, lag_, lag_ + 1}, most_starts);
}

Pairs CaseRows::distant_pairs(std::size_t most_starts) const {
    return pairs_at({2 * lag_}, most_starts);
}

Pairs CaseRows::pairs_at(std::initializer_list<double> radii, std::size_t most_starts) const {
    // Of 0, 22.5, 45 degrees and so on.
    constexpr std::array<double, 12> sines{0, 0.38268343,  0.70710678,  0.92387953,
                                           1, 0.92387953,  0.70710678,  0.38268343,
                                           0, -0.38268343, -0.70710678, -0.92387953};
    constexpr std::size_t directions = 8;
    const Index3 size = layout_.grid.size;
    const std::vector<std::int32_t> starts =
        spread_over(voxels.size(), std::min(voxels.size(), most_starts));
    std::vector<Index3> places(starts.size());
    std::ranges::transform(starts, places.begin(),
                           [&](std::int32_t row) { return position_of(voxels[row], size); });
    Pairs pairs;
    for (const double radius : radii) {
        for (std::size_t turn = 0; turn < directions; ++turn) {
            const Index3 step =
                static_cast<int>(std::lround(radius * sines.at(turn + 4))) * plane_[0] +
                static_cast<int>(std::lround(radius * sines.at(turn))) * plane_[1];
            // The ends rise with the starts.
            auto end = voxels.begin();
            for (std::size_t at = 0; at < starts.size(); ++at) {
                if (is_inside(places[at] + step, size)) {
                    const std::int64_t wanted = linear_index(places[at] + step, size);
                    end = std::find_if(end, voxels.end(),
                                       [=](std::int64_t voxel) { return voxel >= wanted; });
                    if (end != voxels.end() && *end == wanted) {
                        pairs.ends.push_back(
                            {starts[at], static_cast<std::int32_t>(end - voxels.begin())});
                    }
                }
            }
        }
    }
    pairs.fitting =
        static_cast<double>(pairs.ends.size()) /
        static_cast<double>(std::max<std::size_t>(starts.size() * radii.size() * directions, 1));
    return pairs;
}

Table CaseRows::smoothed(Table table, std::vector<double> deviations_mm,
                         const Context& context) const {
    return smoothed_on(layout_.grid, std::move(table), std::move(deviations_mm), context);
}

Table CaseRows::smoothed_on(const Grid& grid, Table table, std::vector<double> deviations,
                            const Context& context) const {
    if (voxels.empty()) {
        return table;
    }
    // So narrow a Gaussian changes nothing, and has weights where one of 0 has none.
    std::ranges::replace_if(deviations, [](double own) { return own < 1e-9; }, 1e-9);
    FeatureLayout layout = layout_;
    layout.grid = grid;
    const TableAsCase source(std::move(layout), table, voxels);
    const std::vector<double> zeros(table.width, 0);
    const std::vector<double> ones(table.width, 1);
    const som::Scaling none{som::ScalingMethod::none, zeros, ones, zeros, ones};
    Table result{table.width, std::vector<float>(table.values.size())};
    if (const gpu::SharedRows on_card = scaled_on_card(source, none, deviations, context)) {
        on_card->download(0, result.values);
    } else {
        ScaledCase(source, none, deviations, context).read(0, result.values);
    }
    return result;
}

Table sample_of(const Table& table, std::size_t count) {
    Table sample{table.width};
    for (const std::int32_t index : spread_over(table.count(), count)) {
        sample.append(table.row(index));
    }
    return sample;
}

}  // namespace chasm::habitat::adaptive
