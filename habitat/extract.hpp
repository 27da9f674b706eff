#pragma once

// Step 2. extract() computes the features of all channels and scales at each region voxel:
//
//     const FeatureMaps maps = extract(prepare(subject, settings), settings);
//     const Volume<float> contrast = maps.map("contrast");

#include "habitat/case_features.hpp"
#include "habitat/prepare.hpp"

namespace chasm::habitat {

FeatureMaps extract(PreparedCase subject, const Settings& settings, const Context& context = {});

/// With `cuda`, later steps find rows that were kept on the card without another upload.
FeatureMaps extract(PreparedCase subject, const Settings& settings, const Context& context,
                    Keep keep);

enum class Directions : std::uint8_t { averaged, apart };

/// Hands the features over in pieces, so that they need not fit in memory. With `apart`, all
/// channels must have the same directions.
void extract(PreparedCase subject, const Settings& settings, const Context& context,
             FeatureSink& sink, Directions directions = Directions::averaged);

/// Steps 1 and 2 at once. If the settings keep the surroundings, it adds the InputPicture.
void extract(PlacedCase subject, const Settings& settings, const Context& context,
             FeatureSink& sink, Directions directions = Directions::averaged);

/// At most how many values that has: none where the working grid is the input's, or if they are too
/// many.
std::int64_t input_picture_values(const PlacedCase& subject, const Settings& settings);

/// From features with directions apart, what extract() gives with them averaged.
void average_directions(const CaseFeatures& apart, FeatureSink& sink, const Context& context = {});

/// Throws the Error that training and labelling would, if smoothing does not fit the memory.
void require_room_to_smooth(const PreparedCase& subject, const Settings& settings,
                            const Context& context);

/// Gives the errors and warnings of extract() at little cost. Returns whether any voxel has
/// features.
bool try_extract(PreparedCase subject, const Settings& settings, const Context& context = {});

}  // namespace chasm::habitat
