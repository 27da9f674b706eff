#pragma once

// How a map's units are laid out, and how far apart they lie. `Lattice{20, 20}` is the default map.

#include <cstdint>

#include "core/host_device.hpp"

namespace chasm::som {

inline constexpr int max_lattice_side = 512;

enum class LatticeShape : std::uint8_t { square, hexagonal };

/// How far apart two units lie, the shorter way round on a torus. Hexagonal rows are shifted by
/// half a column, so columns are counted in halves.
struct LatticeOffset {
    int rows;
    int half_columns;
};

/// Units are numbered row by row.
struct Lattice {
    int rows = 20;
    int columns = 20;
    LatticeShape shape = LatticeShape::square;
    bool toroidal = false;

    CHASM_SHARED int units() const { return rows * columns; }

    /// In half columns.
    CHASM_SHARED int row_shift(int row) const {
        return shape == LatticeShape::hexagonal ? row % 2 : 0;
    }

    CHASM_SHARED int rows_apart(int a, int b) const { return shorter_way(a - b, rows); }
    CHASM_SHARED int half_columns_apart(int a, int b) const {
        return shorter_way(a - b, 2 * columns);
    }

    CHASM_SHARED LatticeOffset offset(int a, int b) const {
        return {rows_apart(a / columns, b / columns),
                half_columns_apart(2 * (a % columns) + row_shift(a / columns),
                                   2 * (b % columns) + row_shift(b / columns))};
    }

    // Squared lengths are multiples of 1/4, so they are exact.
    CHASM_SHARED double squared_height(int row_count) const {
        return (shape == LatticeShape::hexagonal ? 0.75 : 1.0) * row_count * row_count;
    }
    CHASM_SHARED static double squared_width(int half_columns) {
        return 0.25 * half_columns * half_columns;
    }
    CHASM_SHARED double squared_distance(LatticeOffset apart) const {
        return squared_height(apart.rows) + squared_width(apart.half_columns);
    }

    CHASM_SHARED bool adjacent(int a, int b) const {
        return a != b && squared_distance(offset(a, b)) < 1.5 * 1.5;
    }

private:
    CHASM_SHARED int shorter_way(int difference, int period) const {
        const int direct = magnitude(difference);
        return toroidal ? lesser(direct, period - direct) : direct;
    }
};

}  // namespace chasm::som
