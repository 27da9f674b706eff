#pragma once

// The standard features of a whole region, of every family, by name. A name is a feature that has a
// map too, one that only regions have, or a set of them; "all" is every one of IBSI's and of
// PyRadiomics' usual ones, but for the maximal correlation coefficient, which is slow at full
// range.

#include "habitat/context.hpp"
#include "habitat/settings.hpp"
#include "texture/features.hpp"

namespace chasm::habitat {

struct RegionFeature {
    std::string name;
    /// Null for a co-occurrence feature.
    const texture::Declaration* declaration;
    /// One past the last stands for the maximal correlation coefficient.
    haralick::Feature co_occurrence = {};
    bool as_pyradiomics = false;

    bool is_of(texture::Group group) const {
        return declaration != nullptr && declaration->group == group;
    }
    bool is_mcc() const { return static_cast<int>(co_occurrence) == haralick::feature_count; }
    /// With its family, as after a filter's name.
    std::string full_name() const { return declaration == nullptr ? "glcm_" + name : name; }
    bool takes_levels() const {
        return !is_of(texture::Group::values) && !is_of(texture::Group::shape);
    }
    /// Whether its unit has mm in it.
    bool needs_spacing() const;
    /// What an aggregation is called for it. Without directions that is "2d", "2.5d" or "3d", and
    /// without neighbors "none".
    std::string_view aggregation_name(haralick::Aggregation aggregation) const;
    /// IBSI's, such as "rlm_sre_3D_avg". Empty if it has none.
    std::string tag(haralick::Aggregation aggregation) const;
};

/// The sets, then the features.
std::vector<std::string> region_feature_choices();

/// In that order, and each once. Throws UsageError for an unknown name.
std::vector<RegionFeature> region_features_named(const std::vector<std::string>& names,
                                                 Conventions conventions = Conventions::ibsi);

/// A value for each feature; NaN where the region is too small for it, or the source lacks its
/// levels. The shape is that of `outline`, on a grid of that spacing.
std::vector<double> measure_region(const windowing::MapSource& source, const Mask& outline,
                                   const std::array<double, 3>& spacing,
                                   std::span<const RegionFeature> features,
                                   const haralick::RegionSettings& settings,
                                   haralick::Aggregation aggregation, const Context& context = {});

/// Warns where the levels make some of the features meaningless. `key` is where they are set.
void warn_about_levels(const windowing::LevelImage& levels, windowing::WindowShape plane,
                       std::span<const RegionFeature> features, const std::string& image,
                       const std::string& key, const Context& context);

}  // namespace chasm::habitat
