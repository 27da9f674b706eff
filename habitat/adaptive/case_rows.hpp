#pragma once

#include "habitat/adaptive/table.hpp"
#include "habitat/features.hpp"
#include "habitat/fit.hpp"

namespace chasm::habitat::adaptive {

/// A feature that tells how bright the tissue is, and not how it is patterned.
inline bool is_level(const Column& column) {
    return column.facts().nature == windowing::Nature::brightness;
}

inline bool is_roughness(const Column& column) {
    return column.facts().name == "pair_roughness";
}

/// Voxels of one slice, by their rows.
struct Pairs {
    std::vector<std::array<std::int32_t, 2>> ends;
    /// The share of those that were tried which end in the region.
    double fitting = 0;
};

/// The voxels of one case that have features, in memory.
class CaseRows {
public:
    /// Levels stay absolute, and lose their finest noise. Texture is taken against the case's own,
    /// which is its scanner's. With a scaling, the map gives the rows that too.
    CaseRows(const CaseFeatures& features, const Settings& settings, const Map& map,
             const Context& context);

    /// What one takes, with the work on it.
    static std::int64_t bytes_for(const FeatureLayout& layout) {
        return layout.voxels * (8 + 16 * std::ssize(layout.names));
    }

    /// The working grid, cut down to the region's size.
    Grid extent() const;
    /// Far enough apart to share no noise, and close enough to share their tissue.
    Pairs close_pairs(std::size_t most_starts) const;
    /// Twice as far apart.
    Pairs distant_pairs(std::size_t most_starts) const;
    /// Each column of a table like `rows`, as its Gaussian mean over the region.
    Table smoothed(Table table, std::vector<double> deviations_mm, const Context& context) const;

    Table rows;
    /// In the working grid, rising.
    std::vector<std::int64_t> voxels;

private:
    Table smoothed_on(const Grid& grid, Table table, std::vector<double> deviations,
                      const Context& context) const;
    Pairs pairs_at(std::initializer_list<double> radii, std::size_t most_starts) const;

    FeatureLayout layout_;
    std::array<Index3, 2> plane_;
    double lag_ = 0;
};

/// That many rows, evenly spread; some come twice if there are fewer. None of an empty table.
Table sample_of(const Table& table, std::size_t count);

}  // namespace chasm::habitat::adaptive
