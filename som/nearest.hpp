#pragma once

#include <cmath>
#include <cstdint>

#include "core/host_device.hpp"

namespace chasm::som {

struct Nearest {
    /// The lowest among equals.
    std::int32_t index;
    /// 1 less the ratio of the two smallest distances.
    float confidence;
};

CHASM_SHARED Nearest nearest_centroid(const float* row, const double* centroids, int count,
                                      int features) {
    int index = 0;
    double least = INFINITY;
    double second = INFINITY;
    for (int centroid = 0; centroid < count; ++centroid, centroids += features) {
        double squares = 0;
        for (int feature = 0; feature < features; ++feature) {
            const double difference = static_cast<double>(row[feature]) - centroids[feature];
            squares += difference * difference;
        }
        second = lesser(second, greater(squares, least));
        index = squares < least ? centroid : index;
        least = lesser(least, squares);
    }
    return {index, static_cast<float>(second > 0 ? 1 - std::sqrt(least / second) : 0)};
}

}  // namespace chasm::som
