#include "habitat/adaptive/slab.hpp"

#include "gpu/rows.hpp"
#include "habitat/scaled_case.hpp"

namespace chasm::habitat::adaptive {
namespace {

/// A table as ScaledCase takes it, which reads only rows and voxels.
class TableAsCase final : public CaseFeatures {
public:
    TableAsCase(const Grid& grid, const Box& box, const Table& table,
                std::span<const std::int64_t> voxels)
        : table_(table), voxels_(voxels) {
        layout_.grid = grid;
        layout_.picture = box;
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

Table smoothed_on(const Grid& grid, const Slab& slab, Table table, std::vector<double> deviations,
                  const Context& context) {
    // So narrow a Gaussian changes nothing, and has weights where one of 0 has none.
    std::ranges::replace_if(deviations, [](double own) { return own < 1e-9; }, 1e-9);
    if (slab.voxels.empty()) {
        return table;
    }
    const TableAsCase source(grid, slab.box, table, slab.voxels);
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

}  // namespace

std::vector<std::int64_t> spread_over(std::int64_t size, std::int64_t count) {
    std::vector<std::int64_t> places(size == 0 ? 0 : count);
    const auto turn = [](std::int64_t at) {
        const double turns = static_cast<double>(at) * 0.6180339887498949;
        return turns - std::floor(turns);
    };
    // By the three-gap theorem, the lowest and the highest turn lead from each to the next higher.
    std::int64_t lowest = 1;
    std::int64_t highest = 1;
    for (std::int64_t at = 2; at < count; ++at) {
        lowest = turn(at) < turn(lowest) ? at : lowest;
        highest = turn(at) > turn(highest) ? at : highest;
    }
    for (std::int64_t rank = 0, at = 0; rank < std::ssize(places); ++rank) {
        places[rank] =
            count == size ? rank : static_cast<std::int64_t>(turn(at) * static_cast<double>(size));
        at += at + lowest < count ? lowest : (at >= highest ? 0 : lowest) - highest;
    }
    return places;
}

Table sample_of(const Table& table, std::int64_t count) {
    Table sample{table.width};
    for (const std::int64_t index : spread_over(static_cast<std::int64_t>(table.count()), count)) {
        sample.append(table.row(index));
    }
    return sample;
}

std::vector<std::size_t> Slab::own_among(std::span<const std::int64_t> places) const {
    const auto from = [&](std::size_t row) {
        return std::ranges::lower_bound(places, first + static_cast<std::int64_t>(row));
    };
    std::vector<std::size_t> own;
    std::transform(from(begin), from(end), std::back_inserter(own),
                   [&](std::int64_t place) { return place - first; });
    return own;
}

Table Slab::smoothed(Table table, std::vector<double> deviations_mm, const Context& context) const {
    return smoothed_on(grid, *this, std::move(table), std::move(deviations_mm), context);
}

Table Slab::blurred(Table column, double pixels, const Context& context) const {
    return smoothed_on({grid.size, {1, 1, 1e6}}, *this, std::move(column), {pixels}, context);
}

Slab Slab::slices(int from, int to, int step) const {
    Slab part{grid,
              {{box.start.x, box.start.y, from}, {box.size.x, box.size.y, to - from}},
              {rows.width}};
    const auto row_at = [&](int slice) {
        return std::ranges::lower_bound(voxels, linear_index({0, 0, slice}, grid.size)) -
               voxels.begin();
    };
    for (int slice = from; slice < to; slice += step) {
        const std::int64_t start = row_at(slice);
        const std::int64_t stop = row_at(slice + 1);
        part.voxels.insert(part.voxels.end(), voxels.begin() + start, voxels.begin() + stop);
        part.rows.append(
            std::span(rows.values).subspan(start * rows.width, (stop - start) * rows.width));
    }
    part.end = part.voxels.size();
    return part;
}

}  // namespace chasm::habitat::adaptive
