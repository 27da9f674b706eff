#pragma once

#include "som/cuda/kernels.cuh"

namespace chasm::som::cuda {

/// A sample's best units. Offered units in rising order, the lowest wins a tie.
template <bool KeepsSecond>
struct Best {
    float rank = INFINITY;
    int unit = 0;
    float second_rank = INFINITY;
    int second_unit = 0;

    __device__ __forceinline__ void offer(float other_rank, int other_unit) {
        const bool wins = other_rank < rank;
        if (KeepsSecond && other_rank < second_rank) {
            second_rank = wins ? rank : other_rank;
            second_unit = wins ? unit : other_unit;
        }
        unit = wins ? other_unit : unit;
        rank = wins ? other_rank : rank;
    }

    __device__ __forceinline__ void store(const State& state, const Matches& matches,
                                          std::int64_t sample) const {
        if (sample < state.sample_count) {
            matches.winners[sample] = unit;
            matches.ranks[sample] = rank;
            if (KeepsSecond) {
                matches.topographic_errors[sample] =
                    state.lattice.adjacent(unit, second_unit) ? 0 : 1;
            }
        }
    }
};

}  // namespace chasm::som::cuda
