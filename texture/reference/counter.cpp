#include "texture/counter.hpp"

#include <map>

namespace chasm::texture {
namespace {

using windowing::no_level;

class ReferenceCounter final : public Counter {
public:
    explicit ReferenceCounter(const Volume<std::int32_t>& levels) : levels_(levels) {}

    std::int64_t voxels(Slices slices) const override {
        std::int64_t count = 0;
        for_each(slices, [&](Index3 /*at*/) { ++count; });
        return count;
    }

    bool has_line(Slices slices, Index3 step) const override {
        bool found = false;
        for_each(slices, [&](Index3 at) {
            while (!found && is_inside(at = at + step, levels_.size())) {
                found = levels_[at] != no_level;
            }
        });
        return found;
    }

    std::vector<SizeCell> runs(Slices slices, std::span<const Index3> steps) const override {
        Matrix matrix;
        for (const Index3 step : steps) {
            for_each(slices, [&](Index3 at) {
                if (level_at(at - step) != levels_[at]) {
                    int length = 1;
                    while (level_at(at + length * step) == levels_[at]) {
                        ++length;
                    }
                    ++matrix[{levels_[at], length}];
                }
            });
        }
        return cells_of(matrix);
    }

    std::vector<SizeCell> zones(Slices slices, bool across) const override {
        Matrix matrix;
        Mask seen(levels_.size());
        for_each(slices, [&](Index3 first) {
            std::vector<Index3> zone;
            const auto join = [&](Index3 at) {
                if (level_at(at) == levels_[first] && seen[at] == 0) {
                    seen[at] = 1;
                    zone.push_back(at);
                }
            };
            join(first);
            for (std::size_t next = 0; next < zone.size(); ++next) {
                for_each_voxel(grown({zone[next], {1, 1, 1}}, {1, 1, across ? 1 : 0}), join);
            }
            if (!zone.empty()) {
                ++matrix[{levels_[first], std::ssize(zone)}];
            }
        });
        return cells_of(matrix);
    }

    std::vector<SizeCell> dependence(Slices slices,
                                     std::span<const Index3> neighbors) const override {
        Matrix matrix;
        for_each(slices, [&](Index3 at) {
            const auto is_equal = [&](Index3 offset) {
                return level_at(at + offset) == levels_[at];
            };
            ++matrix[{levels_[at], 1 + std::ranges::count_if(neighbors, is_equal)}];
        });
        return cells_of(matrix);
    }

    std::vector<ToneRow> tones(Slices slices, std::span<const Index3> neighbors) const override {
        std::map<std::int32_t, ToneRow> matrix;
        for_each(slices, [&](Index3 at) {
            double sum = 0;
            double count = 0;
            for (const Index3 offset : neighbors) {
                if (level_at(at + offset) != no_level) {
                    sum += static_cast<double>(level_at(at + offset)) - levels_[at];
                    count += 1;
                }
            }
            if (count > 0) {
                ToneRow& row = matrix[levels_[at]];
                row = {levels_[at], row.count + 1, row.differences + std::abs(sum / count)};
            }
        });
        std::vector<ToneRow> rows;
        rows.reserve(matrix.size());
        for (const auto& [level, row] : matrix) {
            rows.push_back(row);
        }
        return rows;
    }

private:
    using Matrix = std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t>;

    static std::vector<SizeCell> cells_of(const Matrix& matrix) {
        std::vector<SizeCell> cells;
        for (const auto& [key, count] : matrix) {
            cells.push_back({key.first, key.second, count});
        }
        return cells;
    }

    std::int32_t level_at(Index3 at) const {
        return is_inside(at, levels_.size()) ? levels_[at] : no_level;
    }

    template <class Visit>
    void for_each(Slices slices, const Visit& visit) const {
        const Index3 size{levels_.size().x, levels_.size().y, slices.end - slices.begin};
        for_each_voxel({{0, 0, slices.begin}, size}, [&](Index3 at) {
            if (levels_[at] != no_level) {
                visit(at);
            }
        });
    }

    const Volume<std::int32_t>& levels_;
};

}  // namespace

std::unique_ptr<Counter> make_reference_counter(const Volume<std::int32_t>& levels) {
    return std::make_unique<ReferenceCounter>(levels);
}

}  // namespace chasm::texture
