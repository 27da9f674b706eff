#pragma once

// The arithmetic that the `cpu` and `cuda` back ends share, down to the order of operations.

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "core/portable_math.hpp"
#include "som/scaling.hpp"
#include "som/settings.hpp"

namespace chasm::som {

inline bool compresses(ScalingMethod method) {
    return method == ScalingMethod::robust || method == ScalingMethod::coherence;
}

/// See Scaling.
template <bool Compresses>
CHASM_SHARED float scaled_value(float raw, double center, double spread, double mean, double sd) {
    double value = (raw - center) / spread;
    if constexpr (Compresses) {
        value = (portable::asinh(value) - mean) / sd;
    }
    return static_cast<float>(spread > 0 ? value : 0);
}

CHASM_SHARED float limited_value(float value, double low, double high) {
    return static_cast<float>(lesser(greater<double>(value, low), high));
}

/// Orders like the float.
CHASM_SHARED std::uint32_t sortable(float value) {
    const auto bits = portable::bit_cast<std::int32_t>(value);
    return static_cast<std::uint32_t>(bits ^ (bits >> 31 | INT32_MIN));
}

/// Searches compare the *rank distance*: the distance itself, or for Euclidean its square. It is
/// gathered feature by feature, in order. som/cpu/vector-inl.hpp has its SIMD twin.
template <Distance Kind>
struct RankDistance {
    float total = 0;
    float product = 0;

    CHASM_SHARED void add(float x, float w) {
        const float difference = x - w;
        if constexpr (Kind == Distance::manhattan) {
            total += std::fabs(difference);
        } else {
            total = std::fma(difference, difference, total);
        }
        if constexpr (Kind == Distance::tanimoto) {
            product = std::fma(x, w, product);
        }
    }

    /// Tanimoto's 1 - xw/(xx + ww - xw) is |x - w|^2/(|x - w|^2 + xw), in which nothing cancels.
    CHASM_SHARED float result() const {
        if constexpr (Kind == Distance::tanimoto) {
            return total + product > 0 ? total / (total + product) : 0;
        } else {
            return total;
        }
    }
};

/// Calls `work` with the distance as a constant of its type.
template <class Work>
void with_distance(Distance distance, const Work& work) {
    switch (distance) {
        case Distance::manhattan:
            return work(std::integral_constant<Distance, Distance::manhattan>{});
        case Distance::tanimoto:
            return work(std::integral_constant<Distance, Distance::tanimoto>{});
        default:
            return work(std::integral_constant<Distance, Distance::euclidean>{});
    }
}

CHASM_SHARED float distance_from_rank(float rank, Distance distance) {
    return distance == Distance::euclidean ? std::sqrt(rank) : rank;
}

/// Rounds value * scale, which is below 2^51, to the nearest whole number, ties to even.
CHASM_SHARED std::int64_t to_fixed(float value, double scale) {
    constexpr double rounder = 0x1.8p52;
    return portable::bit_cast<std::int64_t>(value * scale + rounder) -
           portable::bit_cast<std::int64_t>(rounder);
}

/// Where a feature of an item lies when items are interleaved in groups of `lanes`.
CHASM_SHARED std::int64_t interleaved_index(std::int64_t item, int feature, int features,
                                            int lanes) {
    return (item / lanes * features + feature) * lanes + item % lanes;
}

/// The neighborhood function for one radius, at every LatticeOffset.
struct NeighborhoodTable {
    Lattice lattice;
    Neighborhood kind;
    double radius;
    double* values;

    CHASM_SHARED int pitch() const { return 2 * lattice.columns; }
    CHASM_SHARED int size() const { return lattice.rows * pitch(); }
    CHASM_SHARED double at(LatticeOffset apart) const {
        return values[apart.rows * pitch() + apart.half_columns];
    }

    CHASM_SHARED void fill(int entry) const {
        const double down = lattice.squared_height(entry / pitch());
        const double across = Lattice::squared_width(entry % pitch());
        const double ratio = (across + down) / (radius * radius);
        double value = 0;
        if (kind == Neighborhood::bubble) {
            value = ratio <= 1 ? 1 : 0;
        } else if (greater(across, down) <= 16 * radius * radius) {
            value = portable::exp(-ratio / 2) *
                    (kind == Neighborhood::gaussian ? 1 : greater(1 - ratio, 0.0));
        }
        values[entry] = value;
    }
};

/// Calls `visit(place)`, in rising order, for the places of an axis that are within `reach` of
/// `centre`, counting round the ends if `wraps`.
template <class Visit>
CHASM_SHARED void for_each_within(int centre, int reach, int places, bool wraps, Visit visit) {
    const int low = greater(centre - reach, 0);
    const int high = lesser(centre + reach + 1, places);
    const int wrapped_high = wraps ? lesser(centre + reach + 1 - places, low) : 0;
    const int wrapped_low = wraps ? greater(centre - reach + places, high) : places;
    for (int place = 0; place < wrapped_high; ++place) {
        visit(place);
    }
    for (int place = low; place < high; ++place) {
        visit(place);
    }
    for (int place = wrapped_low; place < places; ++place) {
        visit(place);
    }
}

/// Smooths per-unit sums over the lattice. A *line* holds a unit's features' sums and then its
/// hits. Both functions call `add(h, line)` for the lines that make up one result, in a fixed
/// order.
struct Smoother {
    NeighborhoodTable table;

    /// A Gaussian is a product of two factors, so it is smoothed along rows and then along columns.
    CHASM_SHARED bool separable() const { return table.kind == Neighborhood::gaussian; }

    /// A hexagonal row is smoothed twice: at the places of even and of odd rows' units.
    CHASM_SHARED int shifts() const {
        return table.lattice.shape == LatticeShape::hexagonal ? 2 : 1;
    }
    CHASM_SHARED int row_smoothed_lines() const {
        return separable() ? shifts() * table.lattice.units() : 0;
    }

    /// Beyond this many rows or columns h is 0.
    CHASM_SHARED int reach() const {
        return static_cast<int>(
            lesser(table.radius * (separable() ? 4.7 : 1.2) + 1, 1.0 * max_lattice_side));
    }

    /// For one of the row_smoothed_lines(), from the units' lines.
    template <class Add>
    CHASM_SHARED void along_row(int line, Add add) const {
        const Lattice& lattice = table.lattice;
        const int unit = line % lattice.units();
        across(unit / lattice.columns, 0, unit % lattice.columns, line / lattice.units(), add);
    }

    /// For a unit: from the row-smoothed lines if separable(), else from the units' lines.
    template <class Add>
    CHASM_SHARED void to_unit(int unit, Add add) const {
        const Lattice& lattice = table.lattice;
        const int own_row = unit / lattice.columns;
        const int column = unit % lattice.columns;
        const int shift = lattice.row_shift(own_row);
        for_each_within(own_row, reach(), lattice.rows, lattice.toroidal, [&](int row) {
            const int rows_apart = lattice.rows_apart(row, own_row);
            if (!separable()) {
                across(row, rows_apart, column, shift, add);
            } else if (const double h = table.at({rows_apart, 0}); h > 0) {
                add(h, shift * lattice.units() + row * lattice.columns + column);
            }
        });
    }

private:
    template <class Add>
    CHASM_SHARED void across(int row, int rows_apart, int own_column, int own_shift,
                             Add& add) const {
        const Lattice& lattice = table.lattice;
        for_each_within(own_column, reach(), lattice.columns, lattice.toroidal, [&](int column) {
            const int apart = lattice.half_columns_apart(2 * column + lattice.row_shift(row),
                                                         2 * own_column + own_shift);
            if (const double h = table.at({rows_apart, apart}); h > 0) {
                add(h, row * lattice.columns + column);
            }
        });
    }
};

/// The batch step for one weight, from its smoothed sum and hits.
CHASM_SHARED float batch_weight(float old, double sum, double hits, double scale) {
    return hits > 0 ? static_cast<float>(sum / scale / hits) : old;
}

/// How far the online step moves a unit toward the sample.
CHASM_SHARED float online_pull(double h, double learning_rate) {
    return static_cast<float>(learning_rate * h);
}

inline std::vector<double> from_fixed(const std::vector<std::int64_t>& values, double scale) {
    std::vector<double> result;
    result.reserve(values.size());
    for (const std::int64_t value : values) {
        result.push_back(static_cast<double>(value) / scale);
    }
    return result;
}

}  // namespace chasm::som
