#include "haralick/cpu/transfer.hpp"

#include "windowing/gather.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "haralick/cpu/transfer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::haralick::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void measure_on_target(Tile& tile, int line) {
    std::int32_t lowest = max_level_span;
    std::int32_t highest = no_level;
    std::int64_t present = 0;
    for (const std::int32_t level : tile.levels) {
        lowest = lesser(lowest, level == no_level ? INT32_MAX : level);
        highest = greater(highest, level);
        present += level == no_level ? 0 : 1;
    }
    tile.lowest = lowest;
    tile.highest = highest;
    tile.has_gaps = present < (std::ssize(tile.levels) - slack) / tile.pitch * line;
}

/// Takes `run` voxels at a time.
constexpr int run = 64;
using Means = std::array<std::array<float, run>, declared_count>;

/// direction_mean() for a run of cells.
void divide_totals(const Totals& totals, int feature, int cell, int count, float* means) {
    const hn::CappedTag<float, 16> tag;
    const auto nan = hn::Set(tag, no_features());
    const int fraction = fraction_slot(feature);
    for (int x = 0; x < count; x += static_cast<int>(hn::Lanes(tag))) {
        auto total = hn::Load(tag, &totals.features[feature][cell + x]);
        if (fraction >= 0) {
            total += hn::Load(tag, &totals.features[fraction][cell + x]);
        }
        const auto directions = hn::Load(tag, &totals.directions[cell + x]);
        hn::Store(hn::IfThenElse(directions > hn::Zero(tag), total / directions, nan), tag,
                  means + x);
    }
}

/// `inputs` has the means of the totalled features, by Feature.
template <int Derived>
void derive(const Means& inputs, const float* directions, double step, int count, float* values) {
    if constexpr (has_bit(derived_features, Derived)) {
        CHASM_INDEPENDENT
        for (int x = 0; x < count; ++x) {
            const auto mean = [&](Feature input) -> double {
                return inputs[static_cast<int>(input)][x];
            };
            const auto value =
                static_cast<float>(derived_value(static_cast<Feature>(Derived), mean, step));
            values[x] = directions[x] > 0 ? value : no_features();
        }
    }
}

template <int... Features>
constexpr auto derivations(std::integer_sequence<int, Features...> /*features*/) {
    return std::array{derive<Features>...};
}

/// Writes the rows of four voxels from `x` on, which follow one another, by transposing blocks of
/// four columns. Returns how many columns that covered.
std::int64_t write_four([[maybe_unused]] const Means& means, [[maybe_unused]] int x,
                        [[maybe_unused]] std::int64_t columns, [[maybe_unused]] float* rows) {
    std::int64_t column = 0;
#if HWY_TARGET != HWY_SCALAR
    const hn::FixedTag<float, 4> tag;
    for (; column + 4 <= columns; column += 4) {
        const auto load = [&](int part)
                              HWY_ATTR { return hn::Load(tag, &means[column + part][x]); };
        const auto low_even = hn::InterleaveLower(tag, load(0), load(2));
        const auto low_odd = hn::InterleaveLower(tag, load(1), load(3));
        const auto high_even = hn::InterleaveUpper(tag, load(0), load(2));
        const auto high_odd = hn::InterleaveUpper(tag, load(1), load(3));
        hn::StoreU(hn::InterleaveLower(tag, low_even, low_odd), tag, rows + column);
        hn::StoreU(hn::InterleaveUpper(tag, low_even, low_odd), tag, rows + columns + column);
        hn::StoreU(hn::InterleaveLower(tag, high_even, high_odd), tag, rows + 2 * columns + column);
        hn::StoreU(hn::InterleaveUpper(tag, high_even, high_odd), tag, rows + 3 * columns + column);
    }
#endif
    return column;
}

void write_rows(const Means& means, const std::int32_t* rows, int count, std::int64_t columns,
                float* output) {
    for (int first = 0; first < count; first += 4) {
        const std::int32_t row = rows[first];
        const bool consecutive = first + 4 <= count && row != no_row &&
                                 rows[first + 1] == row + 1 && rows[first + 2] == row + 2 &&
                                 rows[first + 3] == row + 3;
        const std::int64_t done =
            consecutive ? write_four(means, first, columns, output + row * columns) : 0;
        for (int x = first; x < lesser(first + 4, count) && done < columns; ++x) {
            for (std::int64_t column = done; column < columns && rows[x] != no_row; ++column) {
                output[rows[x] * columns + column] = means[column][x];
            }
        }
    }
}

void store_on_target(const Plan& plan, const Tile& tile, const Totals& totals, float* output) {
    const std::int64_t columns = std::ssize(plan.columns);
    constexpr auto derive_by_feature =
        derivations(std::make_integer_sequence<int, declared_count>());
    alignas(64) Means means;
    alignas(64) Means inputs;
    for (int y = 0; y < tile.height; ++y) {
        for (int first = 0; first < tile.width; first += run) {
            const int count = lesser(run, tile.width - first);
            const int cell = y * tile.pitch + first;
            if (plan.recipe.needs.derived != 0) {
                for (const int feature : plan.totalled) {
                    divide_totals(totals, feature, cell, count, inputs[feature].data());
                }
            }
            for (std::int64_t column = 0; column < columns; ++column) {
                if (const int feature = plan.columns[column]; has_bit(derived_features, feature)) {
                    derive_by_feature[feature](inputs, &totals.directions[cell], plan.recipe.step,
                                               count, means[column].data());
                } else {
                    divide_totals(totals, feature, cell, count, means[column].data());
                }
            }
            write_rows(means, tile.rows + y * tile.rows_pitch + first, count, columns, output);
        }
    }
}

}  // namespace
}  // namespace chasm::haralick::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::haralick::cpu {

HWY_EXPORT(measure_on_target);
HWY_EXPORT(store_on_target);

void measure_levels(Tile& tile, int line) {
    HWY_DYNAMIC_DISPATCH(measure_on_target)(tile, line);
}

void store_means(const Plan& plan, const Tile& tile, const Totals& totals, float* output) {
    HWY_DYNAMIC_DISPATCH(store_on_target)(plan, tile, totals, output);
}

}  // namespace chasm::haralick::cpu
#endif
