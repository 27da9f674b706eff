#pragma once

// Trains a self-organizing map on scaled samples:
//
//     const TrainedMap map = train(SampleView(rows, features), Settings{}, execution);

#include <limits>
#include <memory>
#include <vector>

#include "core/execution.hpp"
#include "som/samples.hpp"
#include "som/settings.hpp"

namespace chasm::som {

struct TrainedMap {
    /// A row for each unit.
    std::vector<float> weights;
    /// Samples won by each unit under the final weights.
    std::vector<std::int64_t> hits;
    /// Each unit's mean distance to its adjacent units.
    std::vector<float> u_matrix;
    /// The mean distance to the best matching unit after each epoch, over the next one's samples.
    std::vector<double> quantization_error;
    double topographic_error = 0;
};

inline constexpr std::int64_t all_samples = std::numeric_limits<std::int64_t>::max();

/// Trains a map. With more samples than `chunk_samples`, or than the GPU holds, each epoch streams
/// them from the source in chunks, which gives the same bits.
TrainedMap train(const SampleSource& source, const Settings& settings, const Execution& execution,
                 std::int64_t chunk_samples = all_samples,
                 const Progress& progress = ignore_progress);

/// The settings under which a batch epoch is a round of k-means.
Settings row_of_centres(int count);

/// Lloyd's k-means from those centres, with the same search and streaming. It ends after 300
/// rounds, or one whose squared moves sum to no more than `tolerance`. Without that, nothing moves.
TrainedMap move_centres(const SampleSource& source, std::vector<float> centres,
                        std::optional<double> tolerance, const Execution& execution,
                        std::int64_t chunk_samples = all_samples,
                        const Progress& progress = ignore_progress);

/// A bound on the memory that training takes for each sample of a chunk.
std::int64_t training_bytes_per_sample(int features);

/// About what it takes beside the samples.
std::int64_t map_bytes(const Settings& settings, int features);

}  // namespace chasm::som
