#include "clustering/supervoxels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "clustering/points.hpp"

namespace chasm::clustering {
namespace {

using Members = std::vector<std::int32_t>;

/// The mean row of each group, and 0 for an empty one.
std::vector<double> group_means(std::span<const float> rows, const Members& group_of,
                                std::size_t groups) {
    const std::size_t width = rows.size() / group_of.size();
    std::vector<double> means(groups * width);
    std::vector<double> sizes(groups);
    for (std::size_t member = 0; member < group_of.size(); ++member) {
        ++sizes[group_of[member]];
        for (std::size_t part = 0; part < width; ++part) {
            means[group_of[member] * width + part] += rows[member * width + part];
        }
    }
    for (std::size_t at = 0; at < means.size(); ++at) {
        means[at] /= std::max(sizes[at / width], 1.0);
    }
    return means;
}

template <class T>
std::span<const T> row_in(std::span<const T> rows, std::size_t row, std::size_t width) {
    return rows.subspan(row * width, width);
}

/// Calls `visit(voxel, earlier voxel)` for each two that share a face.
template <class Visit>
void for_each_face(Index3 size, std::span<const std::int64_t> voxels, const Visit& visit) {
    for (const Index3 step : {Index3{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}) {
        std::int32_t earlier = 0;
        for (std::int32_t voxel = 0; voxel < std::ssize(voxels); ++voxel) {
            const std::int64_t wanted = voxels[voxel] - linear_index(step, size);
            while (voxels[earlier] < wanted) {
                ++earlier;
            }
            if (voxels[earlier] == wanted &&
                is_inside(position_of(voxels[voxel], size) - step, size)) {
                visit(voxel, earlier);
            }
        }
    }
}

/// Numbers groups in the order of their first members. Returns how many there are.
std::size_t renumber(Members& group_of) {
    Members numbers(std::ranges::max(group_of) + 1, -1);
    std::int32_t count = 0;
    for (std::int32_t& group : group_of) {
        group = numbers[group] = numbers[group] < 0 ? count++ : numbers[group];
    }
    return count;
}

/// The face-connected pieces of each group, numbered likewise.
Members pieces_of(Index3 size, std::span<const std::int64_t> voxels, const Members& group_of) {
    Members parent(voxels.size());
    std::iota(parent.begin(), parent.end(), 0);
    const auto root = [&](std::int32_t voxel) {
        while (parent[voxel] != voxel) {
            voxel = parent[voxel] = parent[parent[voxel]];
        }
        return voxel;
    };
    for_each_face(size, voxels, [&](std::int32_t one, std::int32_t other) {
        if (group_of[one] == group_of[other]) {
            const auto [first, second] = std::minmax({root(one), root(other)});
            parent[second] = first;
        }
    });
    // A parent comes before its child.
    for (std::int32_t& own : parent) {
        own = parent[own];
    }
    renumber(parent);
    return parent;
}

class Slic {
public:
    Slic(const Grid& grid, std::span<const std::int64_t> voxels, std::span<const float> rows,
         std::int64_t count)
        : grid_(grid),
          voxels_(voxels),
          rows_(rows),
          features_(rows.size() / voxels.size()),
          count_(count),
          cell_of_(voxels.size()) {
        for (const std::int64_t voxel : voxels) {
            const Index3 at = position_of(voxel, grid.size);
            for (int axis = 0; axis < 3; ++axis) {
                places_.push_back(static_cast<float>(at[axis] * grid.spacing.at(axis)));
            }
        }
        Members all(voxels.size());
        std::iota(all.begin(), all.end(), 0);
        cut(all, 0, count);
    }

    Members run(double compactness, const Progress& progress) {
        constexpr int rounds = 10;
        const double side = 2 * std::sqrt(typical_spread());
        const std::vector<double> mean = group_means(rows_, Members(voxels_.size()), 1);
        double variance = 0;
        for (std::size_t voxel = 0; voxel < voxels_.size(); ++voxel) {
            variance += squared_distance(row_in(rows_, voxel, features_), mean) /
                        static_cast<double>(voxels_.size());
        }
        for (int round = 0; round < rounds && side > 0 && variance > 0; ++round) {
            progress(1.0 * round / rounds);
            assign(side, compactness * compactness * variance / (side * side));
        }
        return cell_of_;
    }

private:
    /// Into cells of equal volume, each time across the longest extent.
    void cut(std::span<std::int32_t> members, std::int64_t first, std::int64_t cells) {
        if (cells == 1) {
            std::ranges::for_each(members, [&](std::int32_t voxel) {
                cell_of_[voxel] = static_cast<std::int32_t>(first);
            });
            return;
        }
        const auto along = [&](int axis) {
            return [this, axis](std::int32_t voxel) {
                return std::pair(places_[std::size_t{3} * voxel + axis], voxel);
            };
        };
        const int axis = std::ranges::max(std::array{0, 1, 2}, {}, [&](int own) {
            const auto [low, high] = std::ranges::minmax(members, {}, along(own));
            return along(own)(high).first - along(own)(low).first;
        });
        const std::int64_t lower = std::ssize(members) * (cells / 2) / cells;
        std::ranges::nth_element(members, members.begin() + lower, {}, along(axis));
        cut(members.first(lower), first, cells / 2);
        cut(members.subspan(lower), first + cells / 2, cells - cells / 2);
    }

    /// The median cell's mean squared distance to its centre. Some may span distant lesions.
    double typical_spread() const {
        const std::vector<double> centres = group_means(places_, cell_of_, count_);
        std::vector<float> squares;
        squares.reserve(voxels_.size());
        for (std::size_t voxel = 0; voxel < voxels_.size(); ++voxel) {
            squares.push_back(static_cast<float>(squared_distance(
                row_in<float>(places_, voxel, 3), row_in<double>(centres, cell_of_[voxel], 3))));
        }
        std::vector<double> spreads = group_means(squares, cell_of_, count_);
        std::ranges::sort(spreads);
        return spreads[spreads.size() / 2];
    }

    /// Calls `visit(voxel)` for those within `reach` of a place along each axis.
    template <class Visit>
    void for_each_near(std::span<const double> place, double reach, const Visit& visit) const {
        const auto bound = [&](int axis, double way) {
            const double at = (place[axis] + way * reach) / grid_.spacing.at(axis) + 0.5;
            return static_cast<int>(std::clamp<double>(at, 0, grid_.size[axis] - 1));
        };
        const Index3 low{bound(0, -1), bound(1, -1), bound(2, -1)};
        const Index3 size = Index3{bound(0, 1) + 1, bound(1, 1) + 1, bound(2, 1) + 1} - low;
        auto next = voxels_.begin();
        for_each_voxel({low, {1, size.y, size.z}}, [&](Index3 line) {
            const std::int64_t first = linear_index(line, grid_.size);
            for (next = std::lower_bound(next, voxels_.end(), first);
                 next != voxels_.end() && *next < first + size.x; ++next) {
                visit(next - voxels_.begin());
            }
        });
    }

    void assign(double reach, double cost_of_mm2) {
        count_ = static_cast<std::int64_t>(renumber(cell_of_));
        const std::vector<double> centres = group_means(places_, cell_of_, count_);
        const std::vector<double> means = group_means(rows_, cell_of_, count_);
        std::vector<double> least(voxels_.size(), INFINITY);
        for (std::int32_t cell = 0; cell < count_; ++cell) {
            const std::span centre = row_in<double>(centres, cell, 3);
            for_each_near(centre, reach, [&](std::size_t voxel) {
                double cost =
                    cost_of_mm2 * squared_distance(row_in<float>(places_, voxel, 3), centre);
                if (cost < least[voxel]) {
                    cost += squared_distance(row_in(rows_, voxel, features_),
                                             row_in<double>(means, cell, features_));
                }
                if (cost < least[voxel]) {
                    least[voxel] = cost;
                    cell_of_[voxel] = cell;
                }
            });
        }
    }

    const Grid& grid_;
    std::span<const std::int64_t> voxels_;
    std::span<const float> rows_;
    std::size_t features_;
    std::int64_t count_;
    /// In mm.
    std::vector<float> places_;
    Members cell_of_;
};

/// For each piece, itself if it is the largest of its cell or of its island, and else -1.
Members kept_pieces(const Members& piece_of, const std::array<Members, 2>& cells_and_islands) {
    std::vector<std::int64_t> sizes(std::ranges::max(piece_of) + 1);
    std::ranges::for_each(piece_of, [&](std::int32_t piece) { ++sizes[piece]; });
    Members owner(sizes.size(), -1);
    for (const Members& group_of : cells_and_islands) {
        Members best(std::ranges::max(group_of) + 1, -1);
        // An island that has a kept piece needs no other.
        const auto rank = [&](std::int32_t piece) {
            return std::pair(owner[piece] >= 0, sizes[piece]);
        };
        for (std::size_t voxel = 0; voxel < piece_of.size(); ++voxel) {
            std::int32_t& own = best[group_of[voxel]];
            own = own < 0 || rank(piece_of[voxel]) > rank(own) ? piece_of[voxel] : own;
        }
        std::erase(best, -1);
        std::ranges::for_each(best, [&](std::int32_t piece) { owner[piece] = piece; });
    }
    return owner;
}

/// Each piece that is not kept joins the most alike of the supervoxels that it touches.
Members connected(Index3 size, std::span<const std::int64_t> voxels, std::span<const float> rows,
                  const Members& cell_of) {
    Members piece_of = pieces_of(size, voxels, cell_of);
    Members owner =
        kept_pieces(piece_of, {cell_of, pieces_of(size, voxels, Members(voxels.size()))});
    const std::size_t features = rows.size() / voxels.size();
    const std::vector<double> means = group_means(rows, piece_of, owner.size());
    // A piece without an owner, and one beside it.
    std::vector<std::pair<std::int32_t, std::int32_t>> contacts;
    for_each_face(size, voxels, [&](std::int32_t one, std::int32_t other) {
        for (const auto& contact :
             {std::pair(piece_of[one], piece_of[other]), {piece_of[other], piece_of[one]}}) {
            if (contact.first != contact.second && owner[contact.first] < 0) {
                contacts.push_back(contact);
            }
        }
    });
    while (!contacts.empty()) {
        std::vector<std::pair<double, std::int32_t>> best(owner.size(), {INFINITY, -1});
        for (const auto& [piece, beside] : contacts) {
            if (const std::int32_t offered = owner[beside]; offered >= 0) {
                best[piece] = std::min(best[piece],
                                       {squared_distance(row_in<double>(means, piece, features),
                                                         row_in<double>(means, offered, features)),
                                        offered});
            }
        }
        for (const auto& contact : contacts) {
            owner[contact.first] = best[contact.first].second;
        }
        std::erase_if(contacts, [&](const auto& contact) { return owner[contact.first] >= 0; });
    }
    std::ranges::transform(piece_of, piece_of.begin(),
                           [&](std::int32_t piece) { return owner[piece]; });
    return piece_of;
}

}  // namespace

Supervoxels find_supervoxels(const Grid& grid, std::span<const std::int64_t> voxels,
                             std::span<const float> rows, const SupervoxelSettings& settings,
                             const Progress& progress) {
    auto count = static_cast<double>(settings.count.value_or(std::ssize(voxels)));
    for (int axis = 0; axis < 3 && settings.size_mm; ++axis) {
        count /= std::clamp<double>(*settings.size_mm / grid.spacing.at(axis), 1, grid.size[axis]);
    }
    const auto cells = std::clamp<std::int64_t>(std::llround(count), 1, std::ssize(voxels));
    Members of_voxel =
        connected(grid.size, voxels, rows,
                  Slic(grid, voxels, rows, cells).run(settings.compactness, progress));
    const std::size_t found = renumber(of_voxel);
    const std::vector<double> means = group_means(rows, of_voxel, found);
    return {std::move(of_voxel), {means.begin(), means.end()}};
}

}  // namespace chasm::clustering
