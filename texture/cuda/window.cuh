#pragma once

// A GPU thread's window of levels. It looks at each voxel's surroundings itself, in the ranks.

#include "gpu/kernel.cuh"
#include "texture/formulas/level_window.hpp"

namespace chasm::texture::cuda {

/// The strides from a place to its neighbors in the window.
struct Neighbors {
    struct Range {
        int begin;
        int end;
    };

    const Range* at;
    const int* strides;
};

class ThreadWindow {
public:
    __device__ ThreadWindow(const Recipe& recipe, const Neighbors& neighbors, std::byte* scratch)
        : recipe_(recipe), neighbors_(neighbors), window_(recipe, scratch, gpu::lane_index()) {
        window_.clear_scratch();
    }

    template <class LevelAt>
    __device__ void describe(const LevelAt& level_at, float* row) {
        window_.sort(level_at);
        if (recipe_.wants(Group::histogram)) {
            window_.put_histogram({recipe_, Group::histogram, row});
        }
        if (recipe_.wants(Group::runs)) {
            put_runs({recipe_, Group::runs, row});
        }
        if (recipe_.wants(Group::zones)) {
            window_.put_zones([&](int place) { return equal_earlier(place); },
                              {recipe_, Group::zones, row});
        }
        if (recipe_.wants(Group::dependence)) {
            window_.put_dependence([&](int place) { return dependence(place); },
                                   {recipe_, Group::dependence, row});
        }
        if (recipe_.wants(Group::tones)) {
            window_.put_tones([&](int place) { return difference(place); },
                              {recipe_, Group::tones, row});
        }
    }

private:
    __device__ int rank_at(int place) const { return window_.rank_at()[place]; }

    __device__ unsigned equal_earlier(int place) const {
        const int rank = rank_at(place);
        const unsigned inside = rank != 0 ? recipe_.earlier_inside[place] : 0;
        unsigned equal = 0;
        CHASM_UNROLL
        for (int index = 0; index < earlier_count; ++index) {
            if ((inside >> index & 1U) != 0 &&
                rank_at(place + recipe_.earlier_strides[index]) == rank) {
                equal |= 1U << index;
            }
        }
        return equal;
    }

    __device__ int dependence(int place) const {
        const int rank = rank_at(place);
        const auto [begin, end] = neighbors_.at[place];
        int count = 1;
        for (int index = begin; index < end; ++index) {
            count += rank_at(place + neighbors_.strides[index]) == rank ? 1 : 0;
        }
        return count;
    }

    __device__ float difference(int place) const {
        const auto [begin, end] = neighbors_.at[place];
        std::int32_t sum = 0;
        std::int32_t count = 0;
        for (int index = begin; index < end; ++index) {
            if (const int rank = rank_at(place + neighbors_.strides[index]); rank != 0) {
                sum += window_.levels()[rank];
                ++count;
            }
        }
        return tone_difference(window_.levels()[rank_at(place)], sum, count);
    }

    /// Adds the runs of a rank along a step to the window's counts, and returns the longest.
    __device__ int count_runs(int rank, int step) const {
        const int stride = recipe_.step_strides[step];
        int longest = 0;
        for (int member = window_.ends()[rank - 1], end = window_.ends()[rank]; member < end;
             ++member) {
            const int place = window_.members()[member];
            // The room behind a place is that ahead of its mirror image.
            if (recipe_.room[recipe_.room_at(recipe_.places - 1 - place, step)] > 0 &&
                rank_at(place - stride) == rank) {
                continue;
            }
            const int room = recipe_.room[recipe_.room_at(place, step)];
            int length = 1;
            while (length <= room && rank_at(place + length * stride) == rank) {
                ++length;
            }
            ++window_.counts()[length];
            longest = greater(longest, length);
        }
        return longest;
    }

    __device__ void put_runs(const RowWriter& put) const {
        const int steps = window_.list_steps([&](int place) { return rank_at(place) != 0; });
        const int each = recipe_.merged ? steps : 1;
        double totals[size_statistics]{};
        for (int first = 0; first < steps; first += each) {
            window_.put_counts(
                each,
                [&](int rank) {
                    int longest = 0;
                    for (int index = first; index < first + each; ++index) {
                        longest = greater(longest, count_runs(rank, window_.steps()[index]));
                    }
                    return longest;
                },
                [&](int statistic, double value) { totals[statistic] += value; });
        }
        const double share = recipe_.merged ? 1.0 : 1.0 / steps;
        CHASM_UNROLL
        for (int statistic = 0; statistic < size_statistics; ++statistic) {
            put(statistic, totals[statistic] * share);
        }
    }

    const Recipe& recipe_;
    const Neighbors& neighbors_;
    LevelWindow<gpu::warp_size> window_;
};

}  // namespace chasm::texture::cuda
