#pragma once

// Mean-field rounds of a Potts model, on rows with a column for each class. In each round a voxel's
// energies become its own evidence plus its neighbors' smoothed probabilities, times a weight.

#include "core/portable_math.hpp"
#include "gpu/rows.hpp"

namespace chasm::filters {

/// Below a row's highest. What lies lower is less than a float adds to 1.
inline constexpr float least_energy = -20;

/// Turns a row's energies into probabilities.
CHASM_SHARED void softmax(float* row, int classes) {
    float most = row[0];
    for (int at = 1; at < classes; ++at) {
        most = greater(most, row[at]);
    }
    float sum = 0;
    for (int at = 0; at < classes; ++at) {
        row[at] =
            row[at] - most < least_energy ? 0 : static_cast<float>(portable::exp(row[at] - most));
        sum += row[at];
    }
    for (int at = 0; at < classes; ++at) {
        row[at] /= sum;
    }
}

struct PottsRound {
    int classes;
    float neighbor_weight;
    /// The last round leaves energies, and the others probabilities.
    bool is_last;

    CHASM_SHARED float energy(float smoothed, float evidence) const {
        return evidence + neighbor_weight * smoothed;
    }

    CHASM_SHARED void update(float* smoothed, const float* evidence) const {
        for (int at = 0; at < classes; ++at) {
            smoothed[at] = energy(smoothed[at], evidence[at]);
        }
        if (!is_last) {
            softmax(smoothed, classes);
        }
    }
};

/// PottsRound::update() for each row.
void update_on_cpu(const PottsRound& round, std::span<float> smoothed,
                   std::span<const float> evidence);
void update_on_card(const PottsRound& round, gpu::Rows& smoothed, const gpu::Rows& evidence);

}  // namespace chasm::filters
