#pragma once

// What is done with a label image: remove_small_pieces() cleans it, and describe() counts each
// habitat's voxels, pieces and shared faces, for the whole region and for each lesion.

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "core/volume.hpp"

namespace chasm::clustering {

/// Labels beside 0, outside the region, and the habitats from 1.
inline constexpr std::uint8_t no_features_label = 254;
inline constexpr std::uint8_t small_piece_label = 255;

enum class SmallPieces : std::uint8_t { merge, mark };

/// Marks the habitats' pieces (face neighbors) of under `least` voxels, or merges them, smallest
/// first, into the habitat that they share most faces with. One that touches none stays.
void remove_small_pieces(Volume<std::uint8_t>& labels, std::int64_t least, SmallPieces treatment);

struct HabitatDescriptors {
    std::int64_t voxels = 0;
    std::int64_t pieces = 0;
    std::int64_t largest_piece = 0;
    /// Of the intensity; 0 for an absent habitat.
    double mean = 0;
    double deviation = 0;
};

struct Descriptors {
    /// Habitat 1 first.
    std::vector<HabitatDescriptors> habitats;
    std::int64_t without_features = 0;
    std::int64_t in_small_pieces = 0;
    /// Shared faces for (lower, higher) habitat, where 0 is outside the region or the image.
    std::map<std::pair<int, int>, std::int64_t> faces;

    /// Those with a habitat. The next two need one.
    std::int64_t voxels() const;
    /// In bits.
    double share_entropy() const;
    double ith_score() const;
};

struct CaseDescriptors {
    Descriptors whole;
    /// The region's pieces, corners touching, largest first.
    std::vector<Descriptors> lesions;
};

/// `labels` may be a part of an image of `image_size` that holds the region. An axis along which
/// that image has one voxel has no faces.
CaseDescriptors describe(const Volume<std::uint8_t>& labels, const Volume<float>& intensity,
                         int habitats, Index3 image_size);

}  // namespace chasm::clustering
