#include <algorithm>
#include <cstring>

#include "core/portable_math.hpp"
#include "texture/cpu/tile.hpp"
#include "texture/formulas/level_window.hpp"
#include "texture/formulas/values.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "texture/cpu/windows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "texture/cpu/level_masks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chasm::texture::cpu::HWY_NAMESPACE {
namespace {

/// A lane for each step of a batch. Highway's portable target has no vectors as wide.
using Bytes = std::int8_t __attribute__((vector_size(step_batch)));

HWY_INLINE Bytes load_bytes(const void* from) {
    Bytes bytes;
    std::memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

/// Counts the runs of all directions at once. With s(k) stretches of k equal voxels in the window,
/// s(k) − 2·s(k + 1) + s(k + 2) runs have the length k, so no run's start need be found.
class Runs {
public:
    Runs(const Recipe& recipe, const Tile& tile, const LevelWindow<1>& window)
        : recipe_(recipe), tile_(tile), window_(window) {}

    /// For the first `steps` of the window's steps().
    HWY_NOINLINE void put(int corner, int steps, const RowWriter& put) {
        corner_ = corner;
        const std::span<const std::uint16_t> used(&window_.steps()[0], steps);
        if (recipe_.merged) {
            window_.put_counts(steps, [&](int rank) HWY_ATTR { return merge(rank, used); }, put);
            return;
        }
        std::array<double, size_statistics> totals{};
        for (auto step = used.begin(); step != used.end();) {
            const int batch = *step / step_batch;
            recipe_.step_count <= 4 ? describe<4>(batch) : describe<step_batch>(batch);
            for (; step != used.end() && *step / step_batch == batch; ++step) {
                for (int statistic = 0; statistic < size_statistics; ++statistic) {
                    totals[statistic] += features_[*step % step_batch][statistic];
                }
            }
        }
        const double share = 1.0 / steps;
        for (int statistic = 0; statistic < size_statistics; ++statistic) {
            put(statistic, totals[statistic] * share);
        }
    }

private:
    using Counts = std::array<std::int32_t, step_batch>;
    static constexpr int most_at_once = 6;

    /// Counts the stretches of `Lengths` lengths after `known`. Returns the longest that occurs.
    template <int Lengths>
    HWY_INLINE int count_stretches(int rank, int batch, int known) {
        const std::int8_t* ahead = &tile_.ahead[(batch * tile_.cells() + corner_) * step_batch];
        const std::uint8_t* room = recipe_.room + recipe_.room_at(0, batch * step_batch);
        const int* cell_at = tile_.cell_at.data();
        const std::uint16_t* members = &window_.members()[0];
        std::fill_n(&stretches_[known + 1], Lengths + 2, Counts{});
        int longest = known;
        for (int member = window_.ends()[rank - 1], last = window_.ends()[rank]; member < last;) {
            std::array<Bytes, Lengths> counts{};
            for (const int end = std::min(last, member + 127); member < end; ++member) {
                const Bytes own = load_bytes(ahead + cell_at[members[member]] * step_batch);
                const Bytes free = load_bytes(room + members[member] * step_batch);
                const Bytes more = (own < free ? own : free) - static_cast<std::int8_t>(known - 1);
                CHASM_UNROLL
                for (int length = 0; length < Lengths; ++length) {
                    counts[length] -= more > static_cast<std::int8_t>(length);
                }
            }
            CHASM_UNROLL
            for (int length = 0; length < Lengths; ++length) {
                const auto each =
                    portable::bit_cast<std::array<std::int8_t, step_batch>>(counts[length]);
                const auto halves =
                    portable::bit_cast<std::array<std::uint64_t, 2>>(counts[length]);
                CHASM_INDEPENDENT_LANES
                for (int lane = 0; lane < step_batch; ++lane) {
                    stretches_[known + 1 + length][lane] += each[lane];
                }
                longest =
                    (halves[0] | halves[1]) != 0 ? std::max(longest, known + 1 + length) : longest;
            }
        }
        return longest;
    }

    /// Fills `stretches_`, and returns the longest.
    int count_stretches(int rank, int batch) {
        stretches_[1].fill(window_.ends()[rank] - window_.ends()[rank - 1]);
        if (recipe_.window.x == 3) {
            return count_stretches<2>(rank, batch, 1);
        }
        int longest = 1;
        for (int known = 1; known == longest && known < recipe_.window.x; known += most_at_once) {
            longest = count_stretches<most_at_once>(rank, batch, known);
        }
        return longest;
    }

    HWY_INLINE std::int32_t runs_of(int length, int lane) const {
        return stretches_[length][lane] - 2 * stretches_[length + 1][lane] +
               stretches_[length + 2][lane];
    }

    int merge(int rank, std::span<const std::uint16_t> steps) {
        int longest = 0;
        for (auto step = steps.begin(); step != steps.end();) {
            const int batch = *step / step_batch;
            const int own = count_stretches(rank, batch);
            for (; step != steps.end() && *step / step_batch == batch; ++step) {
                for (int length = 1; length <= own; ++length) {
                    window_.counts()[length] += runs_of(length, *step % step_batch);
                }
            }
            longest = std::max(longest, own);
        }
        return longest;
    }

    template <int Lanes>
    void describe(int batch) {
        SizeSums<Lanes> sums;
        const double* weighted_logs = recipe_.weighted_logs;
        std::fill_n(earlier_.begin(), recipe_.window.x + 1, Counts{});
        for (int rank = 1; rank <= window_.ranks(); ++rank) {
            const int longest = count_stretches(rank, batch);
            for (int length = 1; length <= longest; ++length) {
                const double inverse_square = recipe_.inverse_squares[length];
                CHASM_INDEPENDENT_LANES
                for (int lane = 0; lane < Lanes; ++lane) {
                    const std::int32_t count = runs_of(length, lane);
                    sums.add(lane, {static_cast<double>(length), inverse_square,
                                    static_cast<double>(count), weighted_logs[count],
                                    static_cast<double>(earlier_[length][lane])});
                    earlier_[length][lane] += count;
                }
            }
            window_.end_level(rank, sums);
        }
        const double voxels = window_.voxels();
        CHASM_INDEPENDENT_LANES
        for (int lane = 0; lane < Lanes; ++lane) {
            sums.finish(lane, voxels, weighted_logs[static_cast<int>(sums.items(lane))],
                        [&](int statistic, double value)
                            HWY_ATTR { features_[lane][statistic] = value; });
        }
    }

    const Recipe& recipe_;
    const Tile& tile_;
    const LevelWindow<1>& window_;
    int corner_ = 0;
    /// By length.
    alignas(64) std::array<Counts, windowing::max_window_2d + most_at_once + 2> stretches_;
    alignas(64) std::array<Counts, windowing::max_window_2d + 1> earlier_;
    alignas(64) std::array<std::array<double, size_statistics>, step_batch> features_;
};

/// What LevelMasks does, for any window and levels.
class LevelTable {
public:
    LevelTable(const Recipe& recipe, const Tile& tile, LevelWindow<1>& window)
        : recipe_(recipe), tile_(tile), window_(window) {}

    bool is_present(int place) const { return window_.rank_at()[place] != 0; }

    void sort(int corner, bool /*with_members*/) {
        corner_ = corner;
        window_.sort([levels = tile_.levels() + corner, cell_at = tile_.cell_at.data()](int place)
                         HWY_ATTR { return levels[cell_at[place]]; });
    }

    void put_zones(const RowWriter& put) const {
        window_.put_zones([equal = &tile_.equal_earlier[corner_], cell_at = tile_.cell_at.data(),
                           inside = recipe_.earlier_inside](int place)
                              HWY_ATTR { return equal[cell_at[place]] & inside[place]; },
                          put);
    }

private:
    const Recipe& recipe_;
    const Tile& tile_;
    LevelWindow<1>& window_;
    int corner_ = 0;
};

HWY_NOINLINE void put_neighbors(const Recipe& recipe, const Tile& tile,
                                const LevelWindow<1>& window, int corner, float* row) {
    const int* plane_at = tile.plane_at.data();
    if (recipe.wants(Group::dependence)) {
        window.put_dependence([&, sizes = &tile.dependence[corner]](int place)
                                  HWY_ATTR { return sizes[plane_at[place]]; },
                              {recipe, Group::dependence, row});
    }
    if (recipe.wants(Group::tones)) {
        window.put_tones([&, differences = &tile.differences[corner]](int place)
                             HWY_ATTR { return differences[plane_at[place]]; },
                         {recipe, Group::tones, row});
    }
}

template <class Sorter>
void describe_levels(const Recipe& recipe, Tile& tile) {
    LevelWindow<1> window(recipe, tile.scratch.data(), 0);
    Sorter sorter(recipe, tile, window);
    Runs runs(recipe, tile, window);
    const bool with_members =
        recipe.wants(Group::runs) || recipe.wants(Group::dependence) || recipe.wants(Group::tones);
    for (std::size_t voxel = 0; voxel < tile.corners.size(); ++voxel) {
        const int corner = tile.corners[voxel];
        float* row = tile.rows[voxel];
        sorter.sort(corner, with_members);
        if (recipe.wants(Group::histogram)) {
            window.put_histogram({recipe, Group::histogram, row});
        }
        if (recipe.wants(Group::runs)) {
            runs.put(corner, window.list_steps([&](int place) HWY_ATTR {
                return sorter.is_present(place);
            }),
                     {recipe, Group::runs, row});
        }
        if (recipe.wants(Group::zones)) {
            sorter.put_zones({recipe, Group::zones, row});
        }
        put_neighbors(recipe, tile, window, corner, row);
    }
}

void describe_values(const Recipe& recipe, Tile& tile) {
    constexpr int lanes = 8;
    const auto voxels = static_cast<int>(tile.corners.size());
    double* values = at_least(tile.window_values, lanes * recipe.places);
    std::array<std::array<double, lanes>, of_values::robust_deviation + 1> results{};
    for (int first = 0; first < voxels; first += lanes) {
        std::array<const double*, lanes> corners{};
        for (int lane = 0; lane < lanes; ++lane) {
            corners[lane] = &tile.values[tile.corners[std::min(first + lane, voxels - 1)]];
        }
        for (int place = 0; place < recipe.places; ++place) {
            for (int lane = 0; lane < lanes; ++lane) {
                values[place * lanes + lane] = corners[lane][tile.cell_at[place]];
            }
        }
        ValueWindows<lanes, lanes>(recipe, values)
            .describe([&](int lane, int statistic, double value)
                          HWY_ATTR { results[statistic][lane] = value; });
        for (int lane = 0; lane < std::min(lanes, voxels - first); ++lane) {
            const RowWriter put(recipe, Group::values, tile.rows[first + lane]);
            for (int statistic = 0; statistic < std::ssize(results); ++statistic) {
                put(statistic, results[statistic][lane]);
            }
        }
    }
}

void describe_on_target(const Recipe& recipe, Tile& tile) {
    if (recipe.wants(Group::values)) {
        describe_values(recipe, tile);
    }
#if HWY_TARGET != HWY_SCALAR
    if (tile.has_bytes) {
        constexpr std::array by_words{describe_levels<LevelMasks<1>>,
                                      describe_levels<LevelMasks<2>>,
                                      describe_levels<LevelMasks<most_masked_places / 64>>};
        by_words.at(std::min((recipe.places - 1) / 64, 2))(recipe, tile);
        return;
    }
#endif
    if (recipe.wants_levels()) {
        describe_levels<LevelTable>(recipe, tile);
    }
}

}  // namespace
}  // namespace chasm::texture::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::texture::cpu {

HWY_EXPORT(describe_on_target);

void describe_windows(const Recipe& recipe, Tile& tile) {
    HWY_DYNAMIC_DISPATCH(describe_on_target)(recipe, tile);
}

}  // namespace chasm::texture::cpu
#endif
