#pragma once

// The voxel features that a Channel can name, and the columns that Settings give. A name is a
// feature, such as "contrast" or "intensity", or a set, such as "pair" or "glrlm".

#include <string>
#include <vector>

#include "habitat/settings.hpp"
#include "windowing/family.hpp"

namespace chasm::habitat {

const std::vector<windowing::Family>& families();

/// Every name that Channel::features may hold: the sets, then the features.
std::vector<std::string> feature_choices();

/// One column of a case's features.
struct Column {
    /// Such as "contrast", "t1__contrast" or "t1__contrast__w9_d1".
    std::string name;
    std::size_t channel;
    const windowing::Family* family;
    /// Its place among the family's features.
    int feature;
    /// Its place among Texture::scales_on(); 0 without a window.
    std::size_t scale;

    const windowing::FeatureFacts& facts() const { return family->features.at(feature); }
};

/// Channel by channel, in the order that each lists them, and each feature once. A run of texture
/// features is repeated for each scale. Throws UsageError for an unknown name.
std::vector<Column> columns_of(const Settings& settings);

std::vector<std::string> feature_names(const Settings& settings);

/// The most that any of the channel's features asks for.
windowing::Input input_of(const Channel& channel);

inline bool has_texture(const Channel& channel) {
    return input_of(channel) != windowing::Input::values;
}

/// The first channel that has texture; the first of all if none has.
const Channel& first_textured(const Settings& settings);

/// Names the families in use that have been revised, so it changes whenever their bits do.
std::string family_revisions(const std::vector<Column>& columns);

}  // namespace chasm::habitat
