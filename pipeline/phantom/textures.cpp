// The phantom of one lesion, whose habitats differ in texture.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/random.hpp"
#include "pipeline/phantom/phantom.hpp"

namespace chasm::pipeline {
namespace {

constexpr Index3 phantom_size{224, 208, 10};

struct Texture {
    /// The deviation in HU.
    double strength;
    /// Passes of a [1 2 1] blur along x and y.
    int grain;
    double mean;
};

/// The tissue around the lesion, and then its habitats. Among more than three habitats of one mean,
/// the default features see more in the strongest texture's noise than between the closest two. So
/// the last two are a little darker.
constexpr std::array<Texture, 1 + most_phantom_textures> textures{
    {{8, 1, -80}, {15, 0, 45}, {3, 1, 45}, {10, 2, 45}, {22, 0, 33}, {4.5, 0, 33}}};

/// Mean 0 and deviation 1.
Volume<double> blurred_noise(Random random, int passes) {
    const Index3 margin{passes, passes, 0};
    Volume<double> noise(phantom_size + 2 * margin);
    const std::span<double> values = noise.values();
    for (std::size_t at = 0; at < values.size(); ++at) {
        values[at] = random.bell(at);
    }
    // Each [1 1] pass looks ahead only, so it works in place; the margin takes what wraps round.
    for (int pass = 0; pass < 2 * passes; ++pass) {
        for (const std::size_t stride : {1, noise.size().x}) {
            for (std::size_t at = 0; at + stride < values.size(); ++at) {
                values[at] += values[at + stride];
            }
        }
    }
    // The squares of the binomial weights of 2p passes sum to C(4p, 2p) along each axis.
    double deviation = 1;
    for (int factor = 1; factor <= 2 * passes; ++factor) {
        deviation = deviation * (2 * passes + factor) / factor;
    }
    for (double& value : values) {
        value /= deviation;
    }
    return noise.cropped({{}, phantom_size});
}

/// An ellipsoid with its ends cut off, divided into equal sectors that turn from slice to slice.
class Lesion {
public:
    Lesion(Random random, int sectors)
        : sectors_(sectors),
          turn_(2 * random.uniform(0) - 1),
          twist_(0.3 * random.uniform(1) - 0.15) {}

    /// Whether a voxel lies in the lesion grown by `margin` voxels within its slice.
    static bool covers(Index3 at, double margin) {
        const auto [x, y, z] = from_middle(at);
        const double shrink = std::sqrt(1 - 0.55 * z * z);
        const double u = x / (100 * shrink + margin);
        const double v = y / (92 * shrink + margin);
        return at.z > 0 && at.z + 1 < phantom_size.z && u * u + v * v <= 1;
    }

    int habitat(Index3 at) const {
        // A rotation by the tangent of its half angle needs no trigonometry, whose rounding varies.
        const auto [x, y, z] = from_middle(at);
        const double t = turn_ + twist_ * z;
        const double along = (1 - t * t) * x + 2 * t * y;
        const double across = (1 - t * t) * y - 2 * t * x;
        // The sector whose middle lies most in the voxel's direction.
        constexpr std::array cosines{-1.0, -0.5, 0.0, 0.30901699437494742};
        const double cosine = cosines.at(sectors_ - 2);
        const double sine = std::sqrt(1 - cosine * cosine);
        std::pair best{along, 1};
        std::array turned{along, across};
        for (int sector = 2; sector <= sectors_; ++sector) {
            turned = {turned[0] * cosine + turned[1] * sine, turned[1] * cosine - turned[0] * sine};
            best = std::max(best, {turned[0], sector});
        }
        return best.second;
    }

private:
    /// In voxels within the slice, and in half depths across it.
    static std::array<double, 3> from_middle(Index3 at) {
        return {at.x - (phantom_size.x - 1) / 2.0, at.y - (phantom_size.y - 1) / 2.0,
                2.0 * at.z / (phantom_size.z - 1) - 1};
    }

    int sectors_;
    double turn_;
    double twist_;
};

}  // namespace

Phantom make_phantom(std::uint64_t seed, int habitats) {
    const Random random = Random(seed).stream("phantom");
    const Lesion lesion(random.stream("shape"), habitats);
    Phantom phantom{{phantom_size, {0.8, 0.8, 5}},
                    Volume<std::int16_t>(phantom_size),
                    Volume<std::uint8_t>(phantom_size)};
    for (int tissue = 0; tissue <= habitats; ++tissue) {
        const Texture texture = textures.at(tissue);
        const Volume<double> noise = blurred_noise(random.stream(tissue), texture.grain);
        for_each_voxel(noise.box(), [&](Index3 at) {
            // The outline is drawn a little inside the lesion, so that default windows at its rim
            // see the habitat and not the edge to the fat around it.
            if ((Lesion::covers(at, 6) ? lesion.habitat(at) : 0) == tissue) {
                phantom.image[at] = static_cast<std::int16_t>(
                    std::floor(texture.mean + texture.strength * noise[at] + 0.5));
                phantom.truth[at] = Lesion::covers(at, 0) ? tissue : 0;
            }
        });
    }
    return phantom;
}

}  // namespace chasm::pipeline
