// The loops here run over a tile's cells as one line. Where an offset wraps around its edge, the
// result is of no use, and the window's own edge keeps it from being used.

#include <algorithm>
#include <map>

#include "texture/cpu/tile.hpp"
#include "texture/formulas/level_window.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "texture/cpu/planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::texture::cpu::HWY_NAMESPACE {
namespace {

/// Returns whether they fit.
bool narrow_levels(Tile& tile) {
    const int cells = tile.cells();
    const std::int32_t* levels = tile.levels();
    std::uint32_t lowest = UINT32_MAX;
    std::int32_t highest = 0;
    for (int cell = 0; cell < cells; ++cell) {
        lowest = lesser<std::uint32_t>(lowest, levels[cell]);
        highest = greater(highest, levels[cell]);
    }
    tile.lowest = static_cast<std::int32_t>(lowest);
    std::uint8_t* bytes = at_least(tile.bytes, cells + widest_masked_side);
    CHASM_INDEPENDENT
    for (int cell = 0; cell < cells; ++cell) {
        bytes[cell] = lesser<std::uint32_t>(levels[cell] - lowest, no_byte);
    }
    return highest - tile.lowest < no_byte;
}

void link_cells(Tile& tile) {
    const int cells = tile.cells();
    const std::int32_t* levels = tile.levels();
    std::uint16_t* equal = at_least(tile.equal_earlier, cells);
    std::array<const std::int32_t*, earlier_count> others{};
    for (int index = 0; index < earlier_count; ++index) {
        const Index3 offset = earlier_neighbor(index);
        others[index] = levels + (offset.z + tile.size.z > 0 ? linear_index(offset, tile.size) : 0);
    }
    CHASM_INDEPENDENT
    for (int cell = 0; cell < cells; ++cell) {
        unsigned bits = 0;
        CHASM_UNROLL
        for (int index = 0; index < earlier_count; ++index) {
            bits |= others[index][cell] == levels[cell] ? 1U << index : 0;
        }
        equal[cell] = levels[cell] >= 0 ? bits : 0;
    }
}

/// By doubling: a run that is known to reach `known` cells goes on as the one there does.
void measure_runs(const Tile& tile, int stride, int most, std::int8_t* ahead) {
    const int cells = tile.cells();
    const std::int32_t* levels = tile.levels();
    CHASM_INDEPENDENT
    for (int cell = 0; cell < cells; ++cell) {
        ahead[cell] = levels[cell] == levels[cell + stride] ? 1 : 0;
    }
    for (int known = 1; known < most; known *= 2) {
        const std::int8_t* further = ahead + std::min(known * stride, cells);
        const auto reached = static_cast<std::int8_t>(known);
        const auto rest = static_cast<std::int8_t>(most - known);
        CHASM_INDEPENDENT
        for (int cell = 0; cell < cells - known * stride; ++cell) {
            const std::int8_t more = lesser(further[cell], rest);
            ahead[cell] =
                static_cast<std::int8_t>(ahead[cell] + (ahead[cell] == reached ? more : 0));
        }
    }
}

void measure_runs(const Plan& plan, Tile& tile) {
    const int cells = tile.cells();
    const auto steps = static_cast<int>(plan.steps.size());
    std::int8_t* by_step = at_least(tile.ahead_by_step, step_batch * cells);
    std::int8_t* ahead = at_least(tile.ahead, round_up(steps, step_batch) * cells);
    for (int first = 0; first < steps; first += step_batch, ahead += step_batch * cells) {
        for (int step = first; step < std::min(first + step_batch, steps); ++step) {
            measure_runs(tile, static_cast<int>(linear_index(plan.steps[step], tile.size)),
                         plan.window.side - 1, by_step + (step - first) * cells);
        }
        CHASM_INDEPENDENT
        for (std::int64_t cell = 0; cell < cells; ++cell) {
            CHASM_UNROLL
            for (int lane = 0; lane < step_batch; ++lane) {
                ahead[cell * step_batch + lane] = by_step[lane * std::int64_t{cells} + cell];
            }
        }
    }
}

void count_equal(const std::int32_t* levels, int count, std::span<const int> strides,
                 std::int32_t* sums, std::uint16_t* dependence) {
    std::fill_n(sums, count, 1);
    for (const int stride : strides) {
        CHASM_INDEPENDENT
        for (int cell = 0; cell < count; ++cell) {
            sums[cell] += levels[cell] == levels[cell + stride] ? 1 : 0;
        }
    }
    std::copy_n(sums, count, dependence);
}

void compare_tones(const std::int32_t* levels, int count, std::span<const int> strides,
                   std::int32_t* sums, float* differences) {
    std::int32_t* neighbors = sums + count;
    std::fill_n(sums, 2 * count, 0);
    for (const int stride : strides) {
        CHASM_INDEPENDENT
        for (int cell = 0; cell < count; ++cell) {
            sums[cell] += greater(levels[cell + stride], 0);
            neighbors[cell] += levels[cell + stride] >= 0 ? 1 : 0;
        }
    }
    CHASM_INDEPENDENT
    for (int cell = 0; cell < count; ++cell) {
        differences[cell] = tone_difference(greater(levels[cell], 0), sums[cell], neighbors[cell]);
    }
}

void fill_planes(const Plan& plan, const Recipe& recipe, Tile& tile) {
    const int count = tile.size.x * tile.size.y;
    const int area = recipe.window.x * recipe.window.y;
    std::map<std::pair<int, int>, int> planes;
    tile.plane_at.resize(recipe.places);
    for (int place = 0; place < recipe.places; ++place) {
        const int slice = place / area;
        const int plane =
            planes.try_emplace({plan.kind_at[place], slice}, planes.size()).first->second;
        tile.plane_at[place] = (plane - slice) * count + tile.cell_at[place];
    }
    std::int32_t* sums = at_least(tile.sums, 2 * count);
    std::vector<int> strides;
    for (const auto& [seen, plane] : planes) {
        const auto [kind, slice] = seen;
        strides.clear();
        for (const Index3 offset : plan.neighbors_of_kinds[kind]) {
            strides.push_back(static_cast<int>(linear_index(offset, tile.size)));
        }
        const std::int32_t* levels = tile.levels() + slice * count;
        if (recipe.wants(Group::dependence)) {
            count_equal(levels, count, strides, sums,
                        at_least(tile.dependence, planes.size() * count) + plane * count);
        }
        if (recipe.wants(Group::tones)) {
            compare_tones(levels, count, strides, sums,
                          at_least(tile.differences, planes.size() * count) + plane * count);
        }
    }
}

void survey_on_target(const Plan& plan, const Recipe& recipe, Tile& tile) {
    if (recipe.wants(Group::runs)) {
        measure_runs(plan, tile);
    }
    // The portable target has one lane, and so no masks.
    tile.has_bytes = HWY_TARGET != HWY_SCALAR && recipe.wants_levels() &&
                     recipe.places <= most_masked_places && narrow_levels(tile);
    if (recipe.wants(Group::zones) && !tile.has_bytes) {
        link_cells(tile);
    }
    if (!plan.kind_at.empty()) {
        fill_planes(plan, recipe, tile);
    }
}

}  // namespace
}  // namespace chasm::texture::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::texture::cpu {

HWY_EXPORT(survey_on_target);

void survey_tile(const Plan& plan, const Recipe& recipe, Tile& tile) {
    HWY_DYNAMIC_DISPATCH(survey_on_target)(plan, recipe, tile);
}

}  // namespace chasm::texture::cpu
#endif
