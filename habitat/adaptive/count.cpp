#include "habitat/adaptive/count.hpp"

#include <algorithm>

#include <numeric>
#include "core/eigen.hpp"

namespace chasm::habitat::adaptive {
namespace {

constexpr int usual_count = 3;

}  // namespace

CellPairs cell_pairs_of(const CaseRows& subject, const Context& context,
                        const std::function<std::vector<std::int32_t>(const Slab&)>& cells_of) {
    const Pairs pairs = subject.close_pairs(30000);
    CellPairs::Counts counts{};
    subject.for_each_slab(0, context, [&](const Slab& slab) {
        const std::vector<std::int32_t> cells = cells_of(slab);
        slab.for_each_pair(
            slab.own_among(pairs.starts), pairs.steps,
            [&](std::size_t near, std::size_t far) { ++counts[cells[near]][cells[far]]; });
    });
    return {counts, pairs.starts.size() * pairs.steps.size(),
            static_cast<std::size_t>(subject.count())};
}

CellPairs::CellPairs(const Counts& counts, std::size_t tried, std::size_t voxels)
    : voxels_(voxels) {
    double found = 0;
    for (const auto& row : counts) {
        found += std::reduce(row.begin(), row.end());
    }
    fitting_ = {found / static_cast<double>(tried)};
    for (std::size_t at = 0; at < excess_.size(); ++at) {
        excess_[at] =
            (counts[at / most_cells][at % most_cells] + counts[at % most_cells][at / most_cells]) /
            std::max(2 * found, 1.0);
        shares_[at / most_cells] += excess_[at];
    }
    for (std::size_t at = 0; at < excess_.size(); ++at) {
        excess_[at] -= shares_[at / most_cells] * shares_[at % most_cells];
    }
}

void CellPairs::add(const CellPairs& other) {
    std::ranges::transform(excess_, other.excess_, excess_.begin(), std::plus{});
    std::ranges::transform(shares_, other.shares_, shares_.begin(), std::plus{});
    fitting_.insert(fitting_.end(), other.fitting_.begin(), other.fitting_.end());
    voxels_ += other.voxels_;
}

std::vector<double> CellPairs::spectrum() const {
    Eigen::MatrixXd matrix(most_cells, most_cells);
    for (int a = 0; a < most_cells; ++a) {
        for (int b = 0; b < most_cells; ++b) {
            matrix(a, b) =
                excess_[a * most_cells + b] / std::sqrt((shares_[a] + 1e-9) * (shares_[b] + 1e-9));
        }
    }
    const Eigen::VectorXd falling =
        Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(matrix, Eigen::EigenvaluesOnly)
            .eigenvalues()
            .reverse();
    return {falling.begin(), falling.end()};
}

Finding CellPairs::finding() const {
    std::vector<double> fitting = fitting_;
    std::ranges::sort(fitting);
    // In a narrow region, the pairs that fit join its opposite edges.
    return voxels_ < 1000 || fitting[fitting.size() / 2] < 0.35
               ? Finding{Verdict::unknown, usual_count}
               : finding_from(spectrum(), voxels_);
}

Finding finding_from(std::span<const double> spectrum, std::size_t voxels) {
    const double error = 3 / std::sqrt(static_cast<double>(voxels));
    const double chance = 0.05 + error;
    if (spectrum[0] <= chance) {
        return {Verdict::one, 1};
    }
    Finding found{Verdict::continuum, usual_count};
    // Under 0.2, a continuum's second eigenvalue would hide in chance as well. Gaps after the
    // fourth are the cells' limit, and not the tissue's.
    double widest = 0;
    for (int last = 0; last < 4 && spectrum[0] >= 0.2 && spectrum[last] > chance; ++last) {
        const double gap = spectrum[last] / std::max(spectrum[last + 1], 0.01);
        // A continuum falls by equal ratios, so a gap also shows against the step before it.
        const bool stands_out =
            last > 0 && spectrum[last] / std::max(spectrum[last + 1], error) >=
                            std::max(1.5 * spectrum[last - 1] / spectrum[last], 3.0);
        if (spectrum[last + 1] <= 0.08 && (gap >= 4.5 || stands_out) && gap >= widest) {
            widest = gap;
            found = {Verdict::distinct, last + 2};
        }
    }
    return found;
}

}  // namespace chasm::habitat::adaptive
