#pragma once

// A GPU thread's window of levels. It looks at each voxel's surroundings itself, and goes through
// the places in one order for all threads, since loops over a level's voxels would leave most of a
// warp idle.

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

/// What a thread needs beside the arrays of its LevelWindow.
struct ThreadPlan {
    Neighbors neighbors;
    /// For each step, all places line by line. The first of a line has `line_start` added.
    const std::uint16_t* lines;
    static constexpr int line_start = 1 << 15;
    /// Of a row of the table of runs: one more than the longest.
    int lengths;
    /// Where its arrays start among the scratch, in bytes.
    int levels, differences, dependences, runs;
};

class ThreadWindow {
public:
    __device__ ThreadWindow(const Recipe& recipe, const ThreadPlan& plan, std::byte* scratch)
        : recipe_(recipe), plan_(plan), window_(recipe, scratch, gpu::lane_index()) {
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
        if (recipe_.wants(Group::dependence) || recipe_.wants(Group::tones)) {
            look_around();
        }
        if (recipe_.wants(Group::dependence)) {
            window_.put_dependence([&](int place) { return dependences()[place]; },
                                   {recipe_, Group::dependence, row});
        }
        if (recipe_.wants(Group::tones)) {
            window_.put_tones([&](int place) { return differences()[place]; },
                              {recipe_, Group::tones, row});
        }
    }

private:
    template <class T>
    using Array = LevelWindow<gpu::warp_size>::Array<T>;

    __device__ Array<float> differences() const { return window_.at<float>(plan_.differences); }
    __device__ Array<std::int32_t> dependences() const {
        return window_.at<std::int32_t>(plan_.dependences);
    }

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

    __device__ void look_around() const {
        // One more than the level, and 0 without a voxel.
        const Array<std::int32_t> raised = window_.at<std::int32_t>(plan_.levels);
        for (int place = 0; place < recipe_.places; ++place) {
            raised[place] = rank_at(place) != 0 ? window_.levels()[rank_at(place)] + 1 : 0;
        }
        for (int place = 0; place < recipe_.places; ++place) {
            const Array<std::int32_t> around{&raised[place]};
            const std::int32_t own = around[0];
            const auto [begin, end] = plan_.neighbors.at[place];
            std::int32_t equal = 1;
            std::int32_t sum = 0;
            std::int32_t count = 0;
            for (int index = begin; index < end; ++index) {
                const std::int32_t other = around[plan_.neighbors.strides[index]];
                equal += other == own ? 1 : 0;
                sum += other;
                count += lesser(other, 1);
            }
            dependences()[place] = equal;
            differences()[place] = tone_difference(own - 1, sum - count, count);
        }
    }

    /// Adds 1 to a rank's row for each voxel, at the length that its run has reached.
    __device__ void count_stretches(int step, Array<std::int32_t> stretches) const {
        const std::uint16_t* places = plan_.lines + step * recipe_.places;
        int last = 0;
        int cell = 0;
        for (int index = 0; index < recipe_.places; ++index) {
            const int entry = places[index];
            const int rank = rank_at(entry % ThreadPlan::line_start);
            cell = rank == last && entry < ThreadPlan::line_start ? cell + 1 : rank * plan_.lengths;
            ++stretches[cell];
            last = rank;
        }
    }

    /// Moves a rank's runs to the window's counts, and returns the longest.
    __device__ int take_runs(Array<std::int32_t> row) const {
        int length = 0;
        for (int reaching = row[0]; reaching > 0;) {
            row[length++] = 0;
            const int longer = row[length];
            window_.counts()[length] = reaching - longer;
            reaching = longer;
        }
        return length;
    }

    __device__ void put_runs(const RowWriter& put) const {
        const int steps = window_.list_steps([&](int place) { return rank_at(place) != 0; });
        const int each = recipe_.merged ? steps : 1;
        const Array<std::int32_t> stretches = window_.at<std::int32_t>(plan_.runs);
        for (int cell = 0; cell < (window_.ranks() + 1) * plan_.lengths; ++cell) {
            stretches[cell] = 0;
        }
        double totals[size_statistics]{};
        for (int first = 0; first < steps; first += each) {
            for (int index = first; index < first + each; ++index) {
                count_stretches(window_.steps()[index], stretches);
            }
            window_.put_counts(
                each, [&](int rank) { return take_runs({&stretches[rank * plan_.lengths]}); },
                [&](int statistic, double value) { totals[statistic] += value; });
        }
        const double share = recipe_.merged ? 1.0 : 1.0 / steps;
        CHASM_UNROLL
        for (int statistic = 0; statistic < size_statistics; ++statistic) {
            put(statistic, totals[statistic] * share);
        }
    }

    const Recipe& recipe_;
    const ThreadPlan& plan_;
    LevelWindow<gpu::warp_size> window_;
};

}  // namespace chasm::texture::cuda
