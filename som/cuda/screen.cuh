#pragma once

// The Euclidean search, with a screen before it. Samples and weights are rounded to a grid of 255
// steps a feature, where one instruction compares four features. By the triangle inequality, a unit
// that beats a sample's last winner lies, on the grid, within that winner's distance plus the two
// roundings. Only those units get their exact distance, so the result has the full search's bits.

#include "som/cuda/kernels.cuh"

namespace chasm::som::cuda {

inline constexpr int max_screened_features = 32;

struct Grid {
    float centre[max_screened_features];
    float steps_per_unit;
    /// The farthest that a unit moved in rounding, in steps.
    float rounding;
};

/// The map as the screen reads it. Units are filled up to a multiple of 32.
struct ScreenedMap {
    Grid* grid;
    std::int32_t* bytes;
    /// Half of each unit's squared length on the grid, negated.
    std::int32_t* biases;
    float* rows;
};

class Screen {
public:
    /// Whether a screen is possible, and saves work.
    static bool suits(const Settings& settings, int features, const gpu::Resources& resources);

    /// See State.
    static int features_to_store(int features);

    Screen(gpu::Resources& resources, int units, int stored_features);

    /// With `seeded`, the matches hold earlier winners of the same samples.
    void launch_search(const State& state, const Matches& matches, bool seeded,
                       const gpu::Stream& stream) const;

private:
    ScreenedMap map() const { return {grid_.data(), bytes_.data(), biases_.data(), rows_.data()}; }

    gpu::Buffer<Grid> grid_;
    gpu::Buffer<std::int32_t> biases_;
    gpu::Buffer<std::int32_t> bytes_;
    gpu::Buffer<float> rows_;
};

}  // namespace chasm::som::cuda
