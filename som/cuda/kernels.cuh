#pragma once

#include "core/random.hpp"
#include "gpu/runtime.cuh"
#include "som/arithmetic.hpp"

namespace chasm::som::cuda {

/// Samples are interleaved in groups of this many, which one block of the search takes.
inline constexpr int sample_lanes = 512;

/// Weights are interleaved in groups of this many units, which one thread holds sums for.
inline constexpr int unit_lanes = 8;

/// atomicAdd takes this type. Its sums wrap like those of signed numbers.
using Sum = unsigned long long;

/// The map and the loaded samples on the device. Both arrays are filled up to whole groups.
struct State {
    Lattice lattice;
    Distance distance;
    int features;
    /// Zeros follow the features up to this number, which only a screen makes larger.
    int stored_features;
    std::int64_t sample_count;
    float* samples;
    float* weights;
    const double* scales;

    CHASM_SHARED float& sample(std::int64_t index, int feature) const {
        return samples[interleaved_index(index, feature, stored_features, sample_lanes)];
    }
    CHASM_SHARED float& weight(int unit, int feature) const {
        return weights[interleaved_index(unit, feature, stored_features, unit_lanes)];
    }
};

struct Matches {
    std::int32_t* winners;
    float* ranks;
    /// Null unless wanted. 1 for a sample whose two best units are not adjacent, else 0.
    std::int32_t* topographic_errors;
};

/// Interleaves `count` rows into the samples from `first`, a multiple of sample_lanes, on.
void launch_interleave(const State& state, const float* rows, std::int64_t first,
                       std::int64_t count, const gpu::Stream& stream);

void launch_search(const State& state, const Matches& matches, const gpu::Stream& stream);

/// Adds the samples to their winners' lines of `sums` (see Smoother), and their distances to
/// `total`.
void launch_sums(const State& state, const Matches& matches, Sum* sums, Sum* total,
                 const gpu::Stream& stream);

void launch_fill_table(const NeighborhoodTable& table, const gpu::Stream& stream);

/// The batch step. `smoothed` has room for the smoother's row-smoothed lines.
void launch_update(const State& state, const Smoother& smoother, const Sum* sums, double* smoothed,
                   const gpu::Stream& stream);

/// The online step for all samples, thousands to a launch.
void launch_online(const State& state, const Shuffle& order, const NeighborhoodTable& table,
                   double learning_rate, const gpu::Stream& stream);

}  // namespace chasm::som::cuda
