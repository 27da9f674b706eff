#include "habitat/upright.hpp"

#include <numeric>

namespace chasm::habitat {

Upright::Upright(const Grid& stored, const Channel& channel) : stored_size_(stored.size) {
    using enum windowing::WindowShape;
    const windowing::WindowShape plane = channel.texture.plane_on(stored);
    axes_ = {plane == yz ? 1 : 0, plane == xy ? 1 : 2, plane == xy ? 2 : (plane == xz ? 1 : 0)};
    const auto in_patient = [&](int axis) {
        return std::ranges::max(
            {0, 1, 2}, {}, [&](int row) { return std::abs(stored.direction.at(3 * row + axis)); });
    };
    if (in_patient(axes_[1]) < in_patient(axes_[0])) {
        std::swap(axes_[0], axes_[1]);
    }
    for (int axis = 0; axis < 3; ++axis) {
        const int own = axes_.at(axis);
        is_flipped_.at(axis) = stored.direction.at(3 * in_patient(own) + own) < 0;
        grid_.spacing.at(axis) = stored.spacing.at(own);
    }
    grid_.size = {stored.size[axes_[0]], stored.size[axes_[1]], stored.size[axes_[2]]};
}

Index3 Upright::stored_step(int axis) const {
    const int own = axes_.at(axis);
    return (is_flipped_.at(axis) ? -1 : 1) * Index3{own == 0, own == 1, own == 2};
}

Index3 Upright::of(Index3 stored) const {
    const auto along = [&](int axis) {
        return is_flipped_[axis] ? grid_.size[axis] - 1 - stored[axes_[axis]] : stored[axes_[axis]];
    };
    return {along(0), along(1), along(2)};
}

Box Upright::of(const Box& stored) const {
    const Index3 first = of(stored.start);
    const Index3 last = of(stored.start + stored.size - Index3{1, 1, 1});
    const Index3 high = max_each(first, last);
    const Index3 low = first + last - high;
    return {low, high - low + Index3{1, 1, 1}};
}

Index3 Upright::stored(Index3 at) const {
    std::array<int, 3> place{};
    for (int axis = 0; axis < 3; ++axis) {
        place[axes_[axis]] = is_flipped_[axis] ? grid_.size[axis] - 1 - at[axis] : at[axis];
    }
    return {place[0], place[1], place[2]};
}

std::vector<std::int32_t> sort_rows(std::vector<std::int64_t>& voxels, std::vector<float>& rows) {
    std::vector<std::int32_t> order(voxels.size());
    std::iota(order.begin(), order.end(), 0);
    if (std::ranges::is_sorted(voxels)) {
        return order;
    }
    std::ranges::stable_sort(order, {}, [&](std::int32_t place) { return voxels[place]; });
    const std::size_t width = rows.size() / voxels.size();
    const std::vector<std::int64_t> earlier_voxels = voxels;
    const std::vector<float> earlier_rows = rows;
    for (std::size_t place = 0; place < order.size(); ++place) {
        voxels[place] = earlier_voxels[order[place]];
        std::copy_n(&earlier_rows[order[place] * width], width, &rows[place * width]);
    }
    return order;
}

}  // namespace chasm::habitat
