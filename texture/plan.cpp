#include "texture/plan.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "core/portable_math.hpp"
#include "windowing/gather.hpp"

namespace chasm::texture {
namespace {

/// Batcher's odd-even merge sort, depth first so that it stays in the cache. Comparators that
/// reach past `count` are left out, as if the values there were infinite.
class Network {
public:
    explicit Network(int count) : count_(count) {
        sort(0, static_cast<int>(std::bit_ceil(static_cast<unsigned>(count))));
    }

    std::vector<Comparator> comparators;

private:
    void sort(int first, int length) {
        if (length == 1 || first >= count_) {
            return;
        }
        const int half = length / 2;
        sort(first, half);
        sort(first + half, half);
        for (int gap = first + half < count_ ? half : 0; gap > 0; gap /= 2) {
            for (int at = 0; at + gap < std::min(length, count_ - first); ++at) {
                if (gap == half || at / gap % 2 == 1) {
                    comparators.push_back({static_cast<std::uint16_t>(first + at),
                                           static_cast<std::uint16_t>(first + at + gap)});
                }
            }
        }
    }

    int count_;
};

ScratchLayout layout_for(const Recipe& recipe) {
    ScratchLayout layout{};
    const auto take = [&](int count, int each) {
        layout.bytes += round_up(count * each, 8);
        return layout.bytes - round_up(count * each, 8);
    };
    layout.table = take(1 << recipe.hash_bits, 2);
    layout.counts = take(recipe.places + 1, 4);
    layout.earlier = take(recipe.places + 1, 4);
    layout.levels = take(recipe.places + 1, 4);
    for (int* array : {&layout.ends, &layout.rank_at, &layout.members, &layout.parents,
                       &layout.sizes, &layout.listed}) {
        // LevelMasks lists eight at a time.
        *array = take(recipe.places + 8, 2);
    }
    layout.steps = take(recipe.step_count, 2);
    layout.differences = take(recipe.wants(Group::tones) ? recipe.places : 0, 8);
    return layout;
}

}  // namespace

std::vector<Index3> neighbors_of(const Window& window) {
    std::vector<Index3> neighbors;
    for (const Index3 offset :
         offsets_at(window.offsets.empty() ? std::vector{1} : window.offsets, window.shape)) {
        neighbors.push_back(to_window_axes(offset, window.shape));
        neighbors.push_back(-1 * neighbors.back());
    }
    return neighbors;
}

std::vector<Index3> forward_steps(const Window& window) {
    std::vector<Index3> steps;
    for (const Index3 step : window.steps) {
        const Index3 own = to_window_axes(step, window.shape);
        steps.push_back(std::tuple(own.z, own.y, own.x) > std::tuple(0, 0, 0) ? own : -1 * own);
    }
    return steps;
}

const std::vector<std::uint16_t>& unjoined_neighbors() {
    static const std::vector<std::uint16_t> table = [] {
        std::vector<unsigned> touched(1 << earlier_count);
        std::vector<std::uint16_t> leaders(touched.size());
        for (unsigned some = 1; some < touched.size(); ++some) {
            const unsigned lowest = some & -some;
            touched[some] = touched[some ^ lowest] | touched[lowest];
            for (int other = 0; some == lowest && other < earlier_count; ++other) {
                const Index3 apart =
                    earlier_neighbor(other) - earlier_neighbor(std::countr_zero(some));
                touched[some] |= is_inside(apart + Index3{1, 1, 1}, {3, 3, 3}) ? 1U << other : 0;
            }
            unsigned cluster = lowest;
            while ((touched[cluster] & some) != cluster) {
                cluster = touched[cluster] & some;
            }
            leaders[some] = leaders[some ^ cluster] | lowest;
        }
        return leaders;
    }();
    return table;
}

Plan::Plan(const MapSource& source, const Window& wanted, std::span<const int> features)
    : window(wanted), steps(forward_steps(wanted)), columns_(group_count * most_statistics, -1) {
    recipe_.window = to_window_axes(2 * window.reach() + Index3{1, 1, 1}, window.shape);
    recipe_.places = static_cast<int>(voxel_count(recipe_.window));
    recipe_.origin = static_cast<std::int32_t>(levels_in_use(source.levels, window).lowest);
    recipe_.hash_bits = std::bit_width(static_cast<unsigned>(recipe_.places * 3 / 2));
    recipe_.merged = window.merged;
    recipe_.voxel_mm3 = source.voxel_mm3;
    recipe_.energy_shift = source.energy_shift;
    for (const int feature : features) {
        const Declaration& row = declarations()[feature];
        const auto group = static_cast<int>(row.group);
        columns_[group * most_statistics + row.statistic] =
            static_cast<std::int8_t>(recipe_.column_count++);
        recipe_.wanted[group] |= 1U << row.statistic;
    }
    if (recipe_.wants(Group::values, of_values::percentile_10, of_values::robust_deviation)) {
        comparators_ = Network(recipe_.places).comparators;
        recipe_.comparator_count = static_cast<int>(comparators_.size());
    }
    if (recipe_.wants(Group::runs)) {
        list_steps();
    }
    if (recipe_.wants(Group::zones)) {
        list_links();
    }
    if (recipe_.wants(Group::dependence) || recipe_.wants(Group::tones)) {
        list_neighbors();
    }
    const int most_items = recipe_.places * (window.merged ? std::max(recipe_.step_count, 1) : 1);
    weighted_logs_ = inverse_squares_ = {0};
    for (int count = 1; count <= most_items; ++count) {
        weighted_logs_.push_back(count * portable::log2(count));
        inverse_squares_.push_back(1 / (static_cast<double>(count) * count));
    }
    recipe_.scratch = layout_for(recipe_);
}

void Plan::list_steps() {
    recipe_.step_count = static_cast<int>(steps.size());
    room_.resize(round_up(steps.size(), step_batch) * recipe_.places);
    for (int step = 0; step < recipe_.step_count; ++step) {
        step_strides_.push_back(static_cast<int>(linear_index(steps[step], recipe_.window)));
        for (int place = recipe_.places - 1; place >= 0; --place) {
            if (is_inside(position_of(place, recipe_.window) + steps[step], recipe_.window)) {
                room_[recipe_.room_at(place, step)] = static_cast<std::uint8_t>(
                    room_[recipe_.room_at(place + step_strides_.back(), step)] + 1);
            }
        }
    }
}

void Plan::list_links() {
    unjoined_ = unjoined_neighbors();
    earlier_inside_.resize(recipe_.places);
    for (int index = 0; index < earlier_count; ++index) {
        const Index3 offset = earlier_neighbor(index);
        earlier_strides_.push_back(static_cast<int>(linear_index(offset, recipe_.window)));
        int place = 0;
        for_each_voxel({{}, recipe_.window}, [&](Index3 at) {
            earlier_inside_[place++] |= is_inside(at + offset, recipe_.window) ? 1U << index : 0;
        });
    }
}

void Plan::list_neighbors() {
    const std::vector<Index3> neighbors = neighbors_of(window);
    const int reach = window.offsets.empty() ? 1 : std::ranges::max(window.offsets);
    const auto edges = [&](int at, int side) {
        return std::pair(std::min(at, reach), std::min(side - 1 - at, reach));
    };
    const Index3 size = recipe_.window;
    std::map<std::array<std::pair<int, int>, 3>, int> kinds;
    for_each_voxel({{}, size}, [&](Index3 at) {
        const auto [kind, is_new] = kinds.try_emplace(
            {edges(at.x, size.x), edges(at.y, size.y), edges(at.z, size.z)}, kinds.size());
        kind_at.push_back(kind->second);
        if (is_new) {
            std::ranges::copy_if(neighbors, std::back_inserter(neighbors_of_kinds.emplace_back()),
                                 [&](Index3 offset) { return is_inside(at + offset, size); });
        }
    });
}

}  // namespace chasm::texture
