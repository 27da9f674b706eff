#include "haralick/maximal_correlation.hpp"

#include "core/eigen.hpp"

namespace chasm::haralick {

double maximal_correlation(std::span<const MatrixCell> cells, bool symmetric) {
    std::int32_t lowest = INT32_MAX;
    std::int32_t highest = INT32_MIN;
    for (const MatrixCell& cell : cells) {
        lowest = std::min({lowest, cell.i, cell.j});
        highest = std::max({highest, cell.i, cell.j});
    }
    std::vector<double> rows(highest - lowest + 1);
    std::vector<double> columns(rows.size());
    for (const auto [i, j, count] : cells) {
        rows[i - lowest] += static_cast<double>(count);
        columns[j - lowest] += static_cast<double>(count);
    }
    std::vector<int> places;
    int levels = 0;
    for (std::size_t level = 0; level < rows.size(); ++level) {
        places.push_back(levels);
        levels += rows[level] + columns[level] > 0 ? 1 : 0;
    }
    if (levels < 2 || levels > 1024) {
        return levels < 2 ? 0 : NAN;
    }
    Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(levels, levels);
    for (const auto [i, j, count] : cells) {
        matrix(places[i - lowest], places[j - lowest]) =
            static_cast<double>(count) / std::sqrt(rows[i - lowest] * columns[j - lowest]);
    }
    if (!symmetric) {
        matrix = matrix.lazyProduct(matrix.transpose()).eval();
    }
    Eigen::VectorXd sizes =
        Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(matrix, Eigen::EigenvaluesOnly)
            .eigenvalues()
            .cwiseAbs();
    std::sort(sizes.begin(), sizes.end());
    return symmetric ? sizes[levels - 2] : std::sqrt(sizes[levels - 2]);
}

}  // namespace chasm::haralick
