#pragma once

#include <cmath>

#include "core/host_device.hpp"
#include "texture/features.hpp"

namespace chasm::texture {

/// A row of the neighborhood gray-tone difference matrix, of the voxels that have a neighbor.
struct Tone {
    double level;
    double count;
    double differences;
};

/// `tone_at(index)` gives each of the `levels` that occur. Only busyness and complexity need each
/// two of them, and without `in_pairs` they are 0.
template <class ToneAt, class Put>
CHASM_SHARED void put_tone_features(int levels, const ToneAt& tone_at, bool in_pairs,
                                    const Put& put) {
    // All but the differences are whole numbers, so a denominator is 0 exactly or not at all.
    double voxels = 0;
    double differences = 0;
    double weighted = 0;
    double offsets = 0;
    double squares = 0;
    double voxel_offsets = 0;
    double voxel_squares = 0;
    double gaps = 0;
    double mixed = 0;
    for (int index = 0; index < levels; ++index) {
        const Tone own = tone_at(index);
        const double offset = own.level - tone_at(0).level;
        voxels += own.count;
        differences += own.differences;
        weighted += own.count * own.differences;
        offsets += offset;
        squares += offset * offset;
        voxel_offsets += own.count * offset;
        voxel_squares += own.count * (offset * offset);
        for (int earlier = 0; in_pairs && earlier < index; ++earlier) {
            const Tone other = tone_at(earlier);
            gaps += std::fabs(own.level * own.count - other.level * other.count);
            mixed += std::fabs(own.level - other.level) *
                     (own.count * own.differences + other.count * other.differences) /
                     (own.count + other.count);
        }
    }
    const auto ratio = [](double above, double below) { return below > 0 ? above / below : 0.0; };
    const double count = levels;
    using namespace of_tones;
    put(coarseness, weighted > 0 ? lesser(voxels / weighted, most_coarseness) : most_coarseness);
    put(contrast, ratio(2 * (voxels * voxel_squares - voxel_offsets * voxel_offsets) * differences,
                        count * (count - 1) * voxels * voxels * voxels));
    put(busyness, ratio(weighted, 2 * gaps));
    put(complexity, ratio(2 * mixed, voxels));
    put(strength,
        ratio(2 * (count * voxel_squares - 2 * voxel_offsets * offsets + voxels * squares),
              voxels * differences));
}

}  // namespace chasm::texture
