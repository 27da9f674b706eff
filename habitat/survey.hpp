#pragma once

// What the training cases' headers decide before any feature is computed: each channel's modality
// with what follows from it, and one grid for all.

#include "habitat/case.hpp"
#include "habitat/fit.hpp"

namespace chasm::habitat {

/// Spacings that differ more than this are taken for a fault of a header.
inline constexpr double most_spacing_ratio = 5;

/// As ChannelKind has it.
std::array<double, 3> upright_spacing(const Grid& grid, const Settings& settings);

/// The greater of two spacings over the smaller, in the direction of a window where they differ
/// most. 1 if either is unknown.
double spacing_ratio(const std::array<double, 3>& one, const std::array<double, 3>& other,
                     const Settings& settings);

/// The median case's spacing, and among two the coarser, since interpolation adds no detail.
CommonGrid common_grid_of(std::vector<std::array<double, 3>> spacings, const Settings& settings);

/// Among equals, the first to get there. Empty texts do not count.
std::string commonest(const std::vector<ChannelKind>& kinds, std::string ChannelKind::* field);

/// `cases` has the modality and the spacing of each training case's images, as far as they are
/// known. It may be empty.
void settle(Settings& settings, const std::vector<std::vector<ChannelKind>>& cases,
            bool share_a_model = true);

}  // namespace chasm::habitat
