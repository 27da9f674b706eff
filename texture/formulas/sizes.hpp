#pragma once

// Runs, zones and dependence have the same formulas over a matrix of levels and sizes. No matrix is
// kept: its cells come level by level, and only sums remain. Empty cells change no bit of them.

#include "core/host_device.hpp"
#include "texture/features.hpp"

namespace chasm::texture {

/// `Lanes` matrices with the same levels, side by side, so that loops over them become vectors.
template <int Lanes>
class SizeSums {
public:
    struct Cell {
        double size;
        double inverse_square;
        double count;
        /// count·log2(count)
        double weighted_log;
        /// How many of this size the earlier levels had.
        double earlier;
    };

    CHASM_SHARED void add(int lane, const Cell& cell) {
        level_items_[lane] += cell.count;
        level_small_[lane] += cell.count * cell.inverse_square;
        level_large_[lane] += cell.count * (cell.size * cell.size);
        sizes_[lane] += cell.count * cell.size;
        size_squares_[lane] += cell.count * (2 * cell.earlier + cell.count);
        weighted_logs_[lane] += cell.weighted_log;
    }

    /// `offset` is the level less one that occurs, which keeps the variance exact.
    CHASM_SHARED void end_level(double level, double offset) {
        const double high = level * level;
        const double low = high > 0 ? 1 / high : 0;
        for (int lane = 0; lane < Lanes; ++lane) {
            const double count = level_items_[lane];
            items_[lane] += count;
            level_squares_[lane] += count * count;
            offsets_[lane] += count * offset;
            offset_squares_[lane] += count * (offset * offset);
            low_[lane] += count * low;
            high_[lane] += count * high;
            small_[lane] += level_small_[lane];
            small_low_[lane] += level_small_[lane] * low;
            small_high_[lane] += level_small_[lane] * high;
            large_[lane] += level_large_[lane];
            large_low_[lane] += level_large_[lane] * low;
            large_high_[lane] += level_large_[lane] * high;
            level_items_[lane] = level_small_[lane] = level_large_[lane] = 0;
        }
    }

    CHASM_SHARED double items(int lane) const { return items_[lane]; }

    /// Calls `put(statistic, value)` for all but the energy. `weighted_log` is that of items().
    template <class Put>
    CHASM_SHARED void finish(int lane, double voxels, double weighted_log, const Put& put) const {
        using namespace of_sizes;
        const double items = items_[lane];
        const double share = 1 / items;
        const auto variance = [&](double sum, double squares) {
            return greater(items * squares - sum * sum, 0.0) * (share * share);
        };
        put(small, small_[lane] * share);
        put(large, large_[lane] * share);
        put(low, low_[lane] * share);
        put(high, high_[lane] * share);
        put(small_low, small_low_[lane] * share);
        put(small_high, small_high_[lane] * share);
        put(large_low, large_low_[lane] * share);
        put(large_high, large_high_[lane] * share);
        put(level_non_uniformity, level_squares_[lane] * share);
        put(level_non_uniformity_normalized, level_squares_[lane] * (share * share));
        put(size_non_uniformity, size_squares_[lane] * share);
        put(size_non_uniformity_normalized, size_squares_[lane] * (share * share));
        put(percentage, items / voxels);
        put(level_variance, variance(offsets_[lane], offset_squares_[lane]));
        put(size_variance, variance(sizes_[lane], large_[lane]));
        put(entropy, (weighted_log - weighted_logs_[lane]) * share);
    }

private:
    using Sums = double[Lanes];

    Sums level_items_{}, level_small_{}, level_large_{};
    Sums items_{}, sizes_{}, weighted_logs_{}, level_squares_{}, size_squares_{};
    Sums offsets_{}, offset_squares_{}, low_{}, high_{};
    Sums small_{}, small_low_{}, small_high_{}, large_{}, large_low_{}, large_high_{};
};

/// The statistics that SizeSums::finish() gives.
inline constexpr int size_statistics = of_sizes::energy;

}  // namespace chasm::texture
