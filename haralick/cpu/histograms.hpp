#pragma once

// Large windows over few gray levels. A tile then holds few kinds of pair, and all that a kind adds
// to a window's sums and histograms is one row of a table. Rows are added up as vectors: into a
// face for each column of the tile, which follows the windows down, and faces into the window,
// which moves across.

#include <span>
#include <vector>

#include "haralick/cpu/entropies.hpp"
#include "haralick/cpu/moments.hpp"

namespace chasm::haralick::cpu {

/// Columns from `begin` on and before `end`.
struct Extent {
    int begin = INT32_MAX;
    int end = 0;
};

inline constexpr std::uint16_t unnumbered = UINT16_MAX;

/// An entry for each count from 0 on.
struct CountTable {
    std::vector<std::int64_t> entries;
    /// Each byte of the first 16.
    static constexpr int small_bytes = 5;
    alignas(16) std::array<std::array<std::uint8_t, 16>, small_bytes> small{};

    void add(std::int64_t entry) {
        for (int byte = 0; byte < small_bytes && entries.size() < 16; ++byte) {
            small.at(byte).at(entries.size()) = static_cast<std::uint8_t>(entry >> 8 * byte);
        }
        entries.push_back(entry);
    }
};

struct HistogramScratch {
    /// Of the region's voxels in each row of the tile.
    std::vector<Extent> centres;
    /// A kind's number by its pair_key(), and the key of each number.
    std::vector<std::uint16_t> kind_of_key, key_of_kind;
    /// For each place of a pair, first its key and then its kind.
    AlignedVector<std::uint16_t> kinds;
    AlignedVector<std::uint64_t> rows, faces, window, terms;
    std::size_t rows_written = 0;
    /// By a bin's number of pairs, their sum of log2 of its count; off and on a symmetric diagonal.
    CountTable log_sums, diagonal_log_sums;
};

/// Readies the scratch for a tile. Returns false if histograms would not be the quickest way.
bool start_histograms(const Plan& plan, const Tile& tile, HistogramScratch& scratch);

/// For the matrix of those directions, writes a cell for each region voxel of the tile, in raster
/// order. A merged matrix's levels count from the tile's lowest.
void count_histograms(const Plan& plan, const Tile& tile, std::span<const PairBox> boxes,
                      HistogramScratch& scratch, Sums& sums, Counts& counts);

}  // namespace chasm::haralick::cpu
