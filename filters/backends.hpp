#pragma once

// What the back ends of the local filters supply, and the arithmetic that `cpu` and `cuda` share.

#include <cmath>

#include "core/portable_math.hpp"
#include "filters/convolution.hpp"
#include "filters/mald.hpp"
#include "filters/similarity.hpp"

namespace chasm::filters {

/// MALD on rows of whole numbers, in units that are free of division.
struct MaldRows {
    std::int64_t rows;
    std::int64_t length;
    int width;
    int gap;
    MaldMethod method;
    std::int64_t imbalance_limit;
    std::int64_t depth_limit;

    /// The pixels at each end of a row that lack a side.
    CHASM_SHARED std::int64_t margin() const { return width + gap; }
};

/// With the sums L and R of the two sides: |L - R|, and L + R - 2 * width * pixel.
struct MaldResponse {
    std::int64_t imbalance;
    std::int64_t depth;
};

/// `Sum` holds twice the width times any pixel, and both limits.
template <class Sum>
CHASM_SHARED void respond(const MaldRows& job, Sum left, Sum right, Sum pixel,
                          std::uint8_t& defect) {
    const bool flat = magnitude(left - right) < static_cast<Sum>(job.imbalance_limit);
    const bool deep = left + right - 2 * job.width * pixel >= static_cast<Sum>(job.depth_limit);
    defect = static_cast<std::uint8_t>(flat && deep);
}

template <class Sum>
CHASM_SHARED void respond(const MaldRows& job, Sum left, Sum right, Sum pixel,
                          MaldResponse& response) {
    response = {magnitude(left - right), left + right - 2 * job.width * pixel};
}

// Each writes an Output for every pixel, with zeros in the margins. They exist for (uint8, uint8),
// (int32, uint8) and (int32, MaldResponse).
template <class Pixel, class Output>
void mald_reference(const MaldRows& job, const Pixel* pixels, Output* output);
template <class Pixel, class Output>
void mald_cpu(const MaldRows& job, const Pixel* pixels, Output* output, int threads);
template <class Pixel, class Output>
void mald_cuda(const MaldRows& job, const Pixel* pixels, Output* output,
               const Execution& execution);

CHASM_SHARED float chi_square(float centre, float neighbor) {
    const float difference = centre - neighbor;
    return centre == 0 ? 0 * neighbor : difference * difference / (centre + neighbor);
}

CHASM_SHARED Index3 neighbor_step(int neighbor) {
    const int place = neighbor < 4 ? neighbor : neighbor + 1;
    return {place % 3 - 1, place / 3 - 1, 0};
}

/// Rows of slices of `height`, from `first_row` on, and where their results go; null if unwanted.
struct SimilarityRows {
    int width;
    int height;
    std::int64_t first_row;
    std::int64_t rows;
    /// The rows before and after them can be read too, where their slices have them.
    const float* pixels;
    float* minimum;
    std::uint8_t* neighbor;
    float* planes;
    std::int64_t plane_size;

    CHASM_SHARED void compare(std::int64_t row, int x) const {
        const std::int64_t at = row * width + x;
        const Index3 place{x, static_cast<int>((first_row + row) % height), 0};
        const auto missing = portable::bit_cast<float>(0x7fc00000);
        float least = INFINITY;
        int nearest = no_neighbor;
        CHASM_UNROLL
        for (int index = 0; index < 8; ++index) {
            const Index3 step = neighbor_step(index);
            const float value = is_inside(place + step, {width, height, 1})
                                    ? chi_square(pixels[at], pixels[at + step.y * width + step.x])
                                    : missing;
            nearest = value < least ? index : nearest;
            least = lesser(least, value);
            if (planes != nullptr) {
                planes[index * plane_size + at] = std::isnan(value) ? missing : value;
            }
        }
        minimum[at] = nearest == no_neighbor ? 0 : least;
        if (neighbor != nullptr) {
            neighbor[at] = static_cast<std::uint8_t>(nearest);
        }
    }
};

void similarity_reference(const Volume<float>& image, const SimilarityMaps& maps);
void similarity_cpu(const SimilarityRows& job, int threads);
void similarity_cuda(const SimilarityRows& job, const Execution& execution);

/// Voxel n of the box along the axis is the sum of weights[tap] times the source's voxel
/// places[n + steps[tap]], from 0 and in the order of the taps.
struct Convolution {
    int axis;
    Box box;
    std::vector<int> steps = {};
    std::vector<double> weights = {};
    /// As place_within() gives them.
    std::vector<int> places = {};
};

/// The result's box begins at `start`.
void convolve_reference(const Volume<double>& values, int axis, const Kernel& kernel, Border border,
                        Index3 start, Volume<double>& result);
void convolve_cpu(const Convolution& job, const Volume<double>& values, Volume<double>& result,
                  int threads);
void convolve_cuda(const Convolution& job, const Volume<double>& values, Volume<double>& result,
                   const Execution& execution);

}  // namespace chasm::filters
