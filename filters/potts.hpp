#pragma once

// Mean-field rounds of a Potts model, on rows with a column for each class. In each round a voxel's
// energies become its own evidence plus its neighbors' smoothed probabilities, times a weight.

#include "core/portable_math.hpp"
#include "gpu/rows.hpp"

namespace chasm::filters {

/// Turns a row's energies into probabilities. Returns the logarithm of what they summed to.
CHASM_SHARED double softmax(float* row, int classes) {
    float most = row[0];
    for (int at = 1; at < classes; ++at) {
        most = greater(most, row[at]);
    }
    double sum = 0;
    for (int at = 0; at < classes; ++at) {
        // What lies lower is less than a float adds to 1.
        row[at] = row[at] - most < -20 ? 0 : static_cast<float>(portable::exp(row[at] - most));
        sum += row[at];
    }
    for (int at = 0; at < classes; ++at) {
        row[at] = static_cast<float>(row[at] / sum);
    }
    return most + portable::log(sum);
}

struct PottsRound {
    int classes;
    float neighbor_weight;
    /// The last round leaves energies, and the others probabilities.
    bool is_last;

    CHASM_SHARED void update(float* smoothed, const float* evidence) const {
        for (int at = 0; at < classes; ++at) {
            smoothed[at] = evidence[at] + neighbor_weight * smoothed[at];
        }
        if (!is_last) {
            softmax(smoothed, classes);
        }
    }
};

/// PottsRound::update() for each row.
void update_on_card(const PottsRound& round, gpu::Rows& smoothed, const gpu::Rows& evidence);

}  // namespace chasm::filters
