#pragma once

#include <filesystem>

#include "core/grid.hpp"
#include "core/volume.hpp"

namespace chasm::pipeline {

/// A synthetic CT lesion whose first three habitats have one mean intensity, and differ only in the
/// strength and grain of their texture.
struct Phantom {
    Grid grid;
    Volume<std::int16_t> image;
    /// 0 outside the lesion, else the habitat from 1.
    Volume<std::uint8_t> truth;
};

inline constexpr int most_phantom_textures = 5;

/// With two or more habitats.
Phantom make_phantom(std::uint64_t seed, int habitats);

/// A patient of the cohort phantom: a lesion with solid, avid and necrotic parts, on one of three
/// scanners. Every fourth is all solid.
struct PhantomPatient {
    Phantom ct;
    Grid pet_grid;
    /// In SUV.
    Volume<float> pet;
    int scanner = 0;
    double necrotic_share = 0;
    /// More likely with more necrosis.
    bool outcome = false;
};

PhantomPatient make_patient(std::uint64_t seed, int index);

/// Each writes images, masks, truths and config.json into `folder`, and throws Error rather than
/// replace files that are not an earlier phantom's.
void write_phantom_study(const std::filesystem::path& folder, std::uint64_t seed, int habitats);
void write_phantom_cohort(const std::filesystem::path& folder, std::uint64_t seed, int cases);

/// The adjusted Rand index between the truth and the labels that running that config gave. For a
/// cohort, the mean over the lesions that have habitats.
double phantom_agreement(const std::filesystem::path& folder);

}  // namespace chasm::pipeline
