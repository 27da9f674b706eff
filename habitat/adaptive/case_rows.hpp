#pragma once

#include "habitat/adaptive/slab.hpp"
#include "habitat/features.hpp"
#include "habitat/fit.hpp"
#include "habitat/upright.hpp"

namespace chasm::habitat::adaptive {

/// A feature that tells how bright the tissue is, and not how it is patterned.
inline bool is_level(const Column& column) {
    return column.facts().nature == windowing::Nature::brightness;
}

inline bool is_roughness(const Column& column) {
    return column.facts().name == "pair_roughness";
}

/// Pairs of voxels in one slice.
struct Pairs {
    /// Among a case's rows, rising.
    std::vector<std::int64_t> starts;
    std::vector<Index3> steps;
};

/// The voxels of one case that have features, in their upright order. It holds them if they fit the
/// memory, and else reads them slab by slab, with the same results.
class CaseRows {
public:
    /// Levels stay absolute, and lose their finest noise. Texture is taken against the case's own,
    /// which is its scanner's. With a scaling, the map gives the rows that too.
    CaseRows(SharedFeatures features, const Settings& settings, const Map& map,
             const Context& context);

    /// What a row takes with the work on it, for that many features and habitats.
    static std::int64_t bytes_for_row(std::size_t features, int habitats) {
        return 24 + 20 * static_cast<std::int64_t>(features) + std::int64_t{12} * habitats;
    }

    std::int64_t count() const { return first_rows_.back(); }
    bool is_held() const { return whole_.has_value(); }
    const Upright& upright() const { return upright_; }
    /// The upright grid, cut down to the size of the voxels' box.
    Grid extent() const { return {box_.size, upright_.grid().spacing}; }
    /// How many slices a Gaussian of that deviation reaches.
    int reach(double deviation_mm) const;
    /// For a map that has got its scaling since.
    void scale(const som::Scaling& scaling, int threads);

    /// Each has that many slices on either side of its own, as far as the case goes.
    void for_each_slab(int margin, const Context& context,
                       const std::function<void(const Slab&)>& visit) const;
    /// That many rows, evenly spread, of what `make` gives for each slab's rows.
    Table sample(std::int64_t count, int margin, const Context& context,
                 const std::function<Table(const Slab&)>& make = &Slab::rows) const;
    /// The slices around the median row that have about that many rows, and at least four.
    Slab middle(std::int64_t rows, const Context& context) const;

    /// Far enough apart to share no noise, and close enough to share their tissue.
    Pairs close_pairs(std::int64_t most_starts) const;
    /// Twice as far apart.
    Pairs distant_pairs(std::int64_t most_starts) const;

private:
    void for_each_usable(int from, int to, const Context& context,
                         const std::function<void(Index3, std::span<const float>)>& visit) const;
    Slab read(int from, int to, const Context& context) const;
    void survey(const Context& context);
    void find_baselines(const Settings& settings, const Context& context);
    void take_baselines(Slab& slab, const Context& context) const;
    Pairs pairs_at(std::initializer_list<double> radii, std::int64_t most_starts) const;

    /// Null once all rows are held.
    SharedFeatures features_;
    std::optional<Slab> whole_;
    std::vector<Column> columns_;
    Upright upright_;
    Box box_;
    /// For each slice of the grid, and then the number of rows.
    std::vector<std::int64_t> first_rows_;
    std::int64_t row_bytes_;
    double lag_ = 0;
    /// For each column: what is taken from it, and for a level what is added again after its blur.
    std::vector<float> baselines_;
    std::vector<float> restored_;
    std::vector<double> blur_pixels_;
    som::Scaling scaling_;
};

}  // namespace chasm::habitat::adaptive
