// The patients of the cohort phantom. docs/methods.md describes them.

#include <algorithm>

#include "core/portable_math.hpp"
#include "pipeline/phantom/phantom.hpp"
#include "pipeline/stability/matched_noise.hpp"

namespace chasm::pipeline {
namespace {

constexpr Grid ct_grid{{96, 96, 24}, {1, 1, 3}};
constexpr Grid pet_grid{{24, 24, 24}, {4, 4, 3}, {1.5, 1.5, 0}};

struct Tissue {
    double hu;
    /// The deviation of its own fine pattern, in HU.
    double mottle;
    double suv;
};
/// Fat, and then the solid, the avid and the necrotic habitat.
constexpr std::array<Tissue, 4> tissues{{{-90, 0, 0.5}, {45, 3, 4}, {55, 9, 8}, {24, 0, 1.5}}};

struct Scanner {
    /// Its level is the scanner's error of calibration.
    NoiseModel ct;
    /// At an SUV of 1.
    NoiseModel pet;
};
constexpr std::array<Scanner, 3> scanners{{{{0, 9, {0.7, 0.7, 0}}, {0, 0.15, {0.5, 0.5, 0.3}}},
                                           {{-6, 22, {0.2, 0.2, 0}}, {0, 0.3, {0.2, 0.2, 0.1}}},
                                           {{8, 14, {0.5, 0.5, 0}}, {0, 0.22, {0.35, 0.35, 0.2}}}}};

using Point = std::array<double, 3>;

/// In mm.
Point from_centre(Index3 at) {
    return {at.x - 47.5, at.y - 47.5, 3 * (at.z - 11.5)};
}

double between(const Random& random, int draw, double low, double high) {
    return low + (high - low) * random.uniform(draw);
}

/// A smooth random field: the sum of 40 bumps and dents, 6 to 14 mm wide.
double bumps_at(const Random& random, const Point& point) {
    double sum = 0;
    for (int bump = 0; bump < 40; ++bump) {
        double square = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const double offset = point.at(axis) - between(random, 4 * bump + axis, -32, 32);
            square += offset * offset;
        }
        const double width = between(random, 4 * bump + 3, 6, 14);
        const double fall = std::max(1 - square / (8 * width * width), 0.0);
        sum += (bump % 2 == 0 ? 1 : -1) * (fall * fall) * (fall * fall);
    }
    return sum;
}

/// Gives a habitat to that share of the outline's voxels where `field` is highest, and to the solid
/// tissue around the outline where it is as high.
template <class Field>
void grow_habitat(std::uint8_t habitat, double share, const Field& field, const Mask& outline,
                  Volume<std::uint8_t>& kinds) {
    Volume<double> heights(kinds.size(), -INFINITY);
    std::vector<double> inside;
    for_each_voxel(kinds.box(), [&](Index3 at) {
        heights[at] = kinds[at] == 1 ? field(from_centre(at)) : heights[at];
        if (outline[at] != 0) {
            inside.push_back(heights[at]);
        }
    });
    const auto cut =
        inside.end() - static_cast<std::ptrdiff_t>(share * static_cast<double>(inside.size()));
    std::ranges::nth_element(inside, cut);
    for_each_voxel(kinds.box(),
                   [&](Index3 at) { kinds[at] = heights[at] >= *cut ? habitat : kinds[at]; });
}

/// The tissues' uptake through a point spread of deviation 2.5 mm.
double uptake_at(Index3 pet_voxel, const Volume<std::uint8_t>& kinds) {
    double sum = 0;
    double weights = 0;
    for_each_voxel({{-4, -4, -2}, {12, 12, 5}}, [&](Index3 step) {
        const Index3 at = Index3{4 * pet_voxel.x, 4 * pet_voxel.y, pet_voxel.z} + step;
        const double square =
            (step.x - 1.5) * (step.x - 1.5) + (step.y - 1.5) * (step.y - 1.5) + 9 * step.z * step.z;
        const double fall = std::max(1 - square / (8 * 2.5 * 2.5), 0.0);
        const double weight = (fall * fall) * (fall * fall);
        sum += weight * tissues.at(is_inside(at, kinds.size()) ? kinds[at] : 0).suv;
        weights += weight;
    });
    return sum / weights;
}

void scan(const Volume<std::uint8_t>& kinds, const Random& random, PhantomPatient& patient) {
    const Scanner& scanner = scanners.at(patient.scanner);
    const Volume<double> noise = stationary_noise(scanner.ct, ct_grid.size, random.stream("ct"));
    const Volume<double> mottle =
        stationary_noise({0, 1, {0.8, 0.8, 0.2}}, ct_grid.size, random.stream("mottle"));
    for_each_voxel(kinds.box(), [&](Index3 at) {
        const Tissue& tissue = tissues.at(kinds[at]);
        patient.ct.image[at] = static_cast<std::int16_t>(
            std::floor(tissue.hu + tissue.mottle * mottle[at] + noise[at] + 0.5));
    });
    const Volume<double> counting =
        stationary_noise(scanner.pet, pet_grid.size, random.stream("pet"));
    const double uptake = between(random, 0, 0.8, 1.25);
    for_each_voxel(counting.box(), [&](Index3 at) {
        const double suv = uptake * uptake_at(at, kinds);
        patient.pet[at] = static_cast<float>(std::max(suv + std::sqrt(suv) * counting[at], 0.0));
    });
}

}  // namespace

PhantomPatient make_patient(std::uint64_t seed, int index) {
    const Random random = Random(seed).stream("cohort phantom").stream(index);
    PhantomPatient patient{
        {ct_grid, Volume<std::int16_t>(ct_grid.size), Volume<std::uint8_t>(ct_grid.size)},
        pet_grid,
        Volume<float>(pet_grid.size),
        index % static_cast<int>(scanners.size())};
    const Point radii{between(random, 1, 22, 36), between(random, 2, 22, 36),
                      between(random, 3, 18, 26)};
    const auto radius_of = [&](const Point& point, double margin) {
        double square = 0;
        for (int axis = 0; axis < 3; ++axis) {
            square += point.at(axis) / (radii.at(axis) + margin) *
                      (point.at(axis) / (radii.at(axis) + margin));
        }
        return std::sqrt(square);
    };
    // The outline lies 6 mm inside the lesion, so that a lesion without habitats has no cold rim.
    Volume<std::uint8_t> kinds(ct_grid.size);
    Mask outline(ct_grid.size);
    for_each_voxel(kinds.box(), [&](Index3 at) {
        kinds[at] = radius_of(from_centre(at), 6) <= 1 ? 1 : 0;
        outline[at] = radius_of(from_centre(at), 0) <= 1 ? 1 : 0;
    });
    if (index % 4 != 3) {
        patient.necrotic_share = between(random, 4, 0.05, 0.5);
        const Random dead = random.stream("necrotic");
        const Random avid = random.stream("avid");
        grow_habitat(
            3, patient.necrotic_share,
            [&](const Point& at) { return bumps_at(dead, at) - 2.5 * radius_of(at, 0); }, outline,
            kinds);
        grow_habitat(
            2, between(random, 5, 0.1, 0.4), [&](const Point& at) { return bumps_at(avid, at); },
            outline, kinds);
    }
    std::ranges::transform(kinds.values(), outline.values(), patient.ct.truth.values().begin(),
                           std::multiplies<std::uint8_t>{});
    scan(kinds, random, patient);
    patient.outcome =
        random.uniform(6) * (1 + portable::exp(15 * (0.22 - patient.necrotic_share))) < 1;
    return patient;
}

}  // namespace chasm::pipeline
