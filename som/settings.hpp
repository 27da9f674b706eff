#pragma once

// How a self-organizing map is trained. `Settings{}` is 100 batch epochs of a 20 x 20 map, and
// docs/methods.md defines the choices.

#include <cstdint>
#include <optional>

#include "som/lattice.hpp"

namespace chasm::som {

inline constexpr int max_features = 4096;

enum class Mode : std::uint8_t { batch, online };
enum class Distance : std::uint8_t { euclidean, manhattan, tanimoto };
enum class Neighborhood : std::uint8_t { gaussian, bubble, mexican_hat };
enum class Decay : std::uint8_t { linear, exponential };
enum class Sampling : std::uint8_t { all, growing };
enum class Start : std::uint8_t { pca, samples, random };

struct Schedule {
    double start = 0;
    double end = 0;
    Decay decay = Decay::linear;

    /// For epochs 0 to `epochs` - 1. The end value is approached, never reached.
    double at(int epoch, int epochs) const;
};

struct Settings {
    Lattice lattice = {};
    int epochs = 100;
    Mode mode = Mode::batch;
    Distance distance = Distance::euclidean;
    Neighborhood neighborhood = Neighborhood::gaussian;
    /// Unset values follow from the lattice and the decay; see radius().
    std::optional<double> radius_start = std::nullopt;
    std::optional<double> radius_end = std::nullopt;
    Decay radius_decay = Decay::linear;
    Schedule learning_rate{0.1, 0.001};
    Start start = Start::pca;
    std::uint64_t seed = 0;
    /// With `growing`, all but the last three batch epochs take a part of the samples.
    Sampling sampling = Sampling::all;

    Schedule radius() const;
};

/// Throws UsageError unless a map can be trained with these settings.
void validate(const Settings& settings);

}  // namespace chasm::som
