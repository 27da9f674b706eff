#pragma once

// Counts tissues. The ends of a close pair share their tissue and no noise. So if the feature space
// is cut into cells, K tissues leave K - 1 eigenvalues of the cells' co-occurrence above chance,
// whatever their shapes there. A continuum leaves a tail that falls slowly.

#include "habitat/adaptation.hpp"
#include "habitat/adaptive/case_rows.hpp"

namespace chasm::habitat::adaptive {

inline constexpr int most_cells = 16;

/// Sums over cases, each taken about its own shares of the cells.
class CellPairs {
public:
    /// By the cells of a pair's start and end.
    using Counts = std::array<std::array<double, most_cells>, most_cells>;

    CellPairs() = default;
    /// Of one case, in which that many pairs were tried.
    CellPairs(const Counts& counts, std::size_t tried, std::size_t voxels);

    void add(const CellPairs& other);
    std::vector<double> spectrum() const;
    Finding finding() const;

private:
    std::array<double, std::size_t{most_cells} * most_cells> excess_{};
    std::array<double, most_cells> shares_{};
    std::vector<double> fitting_;
    std::size_t voxels_ = 0;
};

/// Of a case's close pairs. `cells_of` gives the cell of each of a slab's rows.
CellPairs cell_pairs_of(const CaseRows& subject, const Context& context,
                        const std::function<std::vector<std::int32_t>(const Slab&)>& cells_of);

/// For falling eigenvalues from so many voxels.
Finding finding_from(std::span<const double> spectrum, std::size_t voxels);

}  // namespace chasm::habitat::adaptive
