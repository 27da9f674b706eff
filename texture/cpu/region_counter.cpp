#include <bit>
#include <map>
#include <utility>

#include "core/buffer.hpp"
#include "core/error.hpp"
#include "texture/counter.hpp"
#include "texture/plan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "texture/cpu/region_counter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::texture::HWY_NAMESPACE {
namespace {

using windowing::no_level;

/// Small sizes, which are nearly all, lie in a dense table.
class SizeMatrix {
public:
    SizeMatrix(std::int32_t lowest, std::int32_t highest)
        : lowest_(lowest), small_((std::int64_t{highest} - lowest + 1) * width) {}

    /// An item for each level, but where its size is 0. This uses up the sizes.
    void add(std::span<const std::int32_t> levels, std::uint32_t* sizes) {
        const std::int32_t lowest = lowest_;
        std::uint32_t any = 0;
        for (std::size_t at = 0; at < levels.size(); ++at) {
            any |= sizes[at];
        }
        for (std::size_t at = 0; any >= width && at < levels.size(); ++at) {
            if (sizes[at] >= width) {
                ++large_[{levels[at], std::exchange(sizes[at], 0)}];
            }
        }
        for (std::size_t at = 0; at < levels.size(); ++at) {
            sizes[at] += (levels[at] - lowest) * width;
        }
        for (std::size_t at = 0; at < levels.size(); ++at) {
            ++small_[sizes[at]];
        }
    }

    std::vector<SizeCell> cells() const {
        std::vector<SizeCell> cells;
        auto large = large_.begin();
        for (std::int64_t row = 0; row < std::ssize(small_) / width; ++row) {
            for (std::int64_t size = 1; size < width; ++size) {
                if (const std::int64_t count = small_[row * width + size]; count > 0) {
                    cells.push_back({lowest_ + row, size, count});
                }
            }
            for (; large != large_.end() && large->first.first == lowest_ + row; ++large) {
                cells.push_back({lowest_ + row, large->first.second, large->second});
            }
        }
        return cells;
    }

private:
    static constexpr std::uint32_t width = 32;

    std::int32_t lowest_;
    std::vector<std::int64_t> small_;
    std::map<std::pair<std::int32_t, std::uint32_t>, std::int64_t> large_;
};

/// Goes through the region's lines, so that the loops over a line's voxels become vectors.
class RegionCounter final : public Counter {
public:
    explicit RegionCounter(const Volume<std::int32_t>& levels)
        : size_(levels.size()), levels_(levels.values().data()) {
        expect(voxel_count(size_) <= UINT32_MAX, "a region's box has under 2^32 voxels");
        for_each_voxel({{}, {1, size_.y, size_.z}}, [&](Index3 at) {
            first_lines_.resize(at.z + 1, lines_.size());
            const std::int32_t* end = &levels[at] + size_.x;
            const auto is_present = [](std::int32_t level) { return level != no_level; };
            for (const std::int32_t* next = &levels[at];
                 (next = std::find_if(next, end, is_present)) != end;
                 next += lines_.back().size()) {
                lines_.emplace_back(next, std::find(next, end, no_level));
                for (const std::int32_t level : lines_.back()) {
                    lowest_ = std::min(lowest_, level);
                    highest_ = std::max(highest_, level);
                }
            }
        });
        first_lines_.push_back(lines_.size());
    }

    std::int64_t voxels(Slices slices) const override {
        std::int64_t count = 0;
        for (const Line line : lines_in(slices)) {
            count += std::ssize(line);
        }
        return count;
    }

    bool has_line(Slices slices, Index3 step) const override {
        for (const Line line : lines_in(slices)) {
            for (const std::int32_t& level : line) {
                for (Index3 at = position_of(&level - levels_, size_) + step; is_inside(at, size_);
                     at = at + step) {
                    if (levels_[linear_index(at, size_)] != no_level) {
                        return true;
                    }
                }
            }
        }
        return false;
    }

    std::vector<SizeCell> runs(Slices slices, std::span<const Index3> steps) const override {
        SizeMatrix matrix(lowest_, highest_);
        const std::int32_t* first = levels_ + slices.begin * std::int64_t{size_.x} * size_.y;
        std::vector<std::uint32_t> lengths(
            voxel_count({size_.x, size_.y, slices.end - slices.begin}));
        std::vector<std::uint32_t> ends(size_.x);
        for (const Index3 step : steps) {
            const std::int64_t stride = linear_index(step, size_);
            for (const Line line : lines_in(slices)) {
                const std::int32_t* level = line.data();
                std::uint32_t* length = &lengths[level - first];
                std::uint32_t* ended = ends.data();
                // With a stride under the line's length, it waits for its own results.
                for (std::int64_t x = 0; x < std::ssize(line); ++x) {
                    length[x] =
                        (length[x - stride] & (level[x - stride] == level[x] ? ~0U : 0U)) + 1;
                }
                against(line, stride, [=](int x, std::int32_t next) {
                    ended[x] = length[x] & (next != level[x] ? ~0U : 0U);
                });
                matrix.add(line, ended);
            }
        }
        return matrix.cells();
    }

    std::vector<SizeCell> zones(Slices slices, bool across) const override {
        const std::int32_t* first = levels_ + slices.begin * std::int64_t{size_.x} * size_.y;
        // Each voxel takes an earlier one's zone or opens its own, and zones that meet are joined.
        Buffer<std::uint32_t> zone_at(voxel_count({size_.x, size_.y, slices.end - slices.begin}));
        std::vector<Zone> zones;
        const auto root_of = [&](std::uint32_t zone) {
            while (zones[zone].parent != zone) {
                zone = zones[zone].parent = zones[zones[zone].parent].parent;
            }
            return zone;
        };
        std::array<std::int64_t, earlier_count> strides{};
        for (int index = 0; index < earlier_count; ++index) {
            strides[index] = linear_index(earlier_neighbor(index), size_);
        }
        const std::vector<std::uint16_t>& unjoined = unjoined_neighbors();
        std::vector<std::uint32_t> equal(size_.x);
        for (const Line line : lines_in(slices)) {
            std::fill_n(equal.begin(), line.size(), 0);
            for (int index = across ? 0 : 9; index < earlier_count; ++index) {
                against(line, strides[index], [&](int x, std::int32_t other) {
                    equal[x] |= other == line[x] ? 1U << index : 0;
                });
            }
            for (std::size_t x = 0; x < line.size(); ++x) {
                std::uint32_t* zone = &zone_at[&line[x] - first];
                unsigned links = unjoined[equal[x]];
                if (links == 0) {
                    *zone = zones.size();
                    zones.push_back({*zone, 1, line[x]});
                    continue;
                }
                *zone = zone[strides[std::countr_zero(links)]];
                while ((links &= links - 1) != 0) {
                    const std::uint32_t own = root_of(*zone);
                    const std::uint32_t other = root_of(zone[strides[std::countr_zero(links)]]);
                    zones[std::max(own, other)].parent = *zone = std::min(own, other);
                }
                ++zones[*zone].size;
            }
        }
        SizeMatrix matrix(lowest_, highest_);
        for (std::size_t zone = zones.size(); zone-- > 0;) {
            auto& [parent, size, level] = zones[zone];
            if (parent == zone) {
                matrix.add({&level, 1}, &size);
            } else {
                zones[parent].size += size;
            }
        }
        return matrix.cells();
    }

    std::vector<SizeCell> dependence(Slices slices,
                                     std::span<const Index3> neighbors) const override {
        SizeMatrix matrix(lowest_, highest_);
        std::vector<std::uint32_t> equal(size_.x);
        for (const Line line : lines_in(slices)) {
            std::fill_n(equal.begin(), line.size(), 1);
            for (const Index3 offset : neighbors) {
                against(line, linear_index(offset, size_),
                        [&](int x, std::int32_t other) { equal[x] += other == line[x] ? 1 : 0; });
            }
            matrix.add(line, equal.data());
        }
        return matrix.cells();
    }

    std::vector<ToneRow> tones(Slices slices, std::span<const Index3> neighbors) const override {
        std::vector<ToneRow> rows(highest_ - lowest_ + 1);
        std::vector<std::int32_t> sums(size_.x);
        std::vector<std::int32_t> counts(size_.x);
        for (const Line line : lines_in(slices)) {
            std::fill_n(sums.begin(), line.size(), 0);
            std::fill_n(counts.begin(), line.size(), 0);
            for (const Index3 offset : neighbors) {
                against(line, linear_index(offset, size_), [&](int x, std::int32_t other) {
                    const std::int32_t own = line[x];
                    sums[x] += (other != no_level ? other : own) - own;
                    counts[x] += other != no_level ? 1 : 0;
                });
            }
            for (std::size_t x = 0; x < line.size(); ++x) {
                if (ToneRow& row = rows[line[x] - lowest_]; counts[x] > 0) {
                    row = {line[x], row.count + 1,
                           row.differences + std::abs(sums[x]) / static_cast<double>(counts[x])};
                }
            }
        }
        std::erase_if(rows, [](const ToneRow& row) { return row.count == 0; });
        return rows;
    }

private:
    /// Voxels of the region that follow one another along x.
    using Line = std::span<const std::int32_t>;

    struct Zone {
        std::uint32_t parent;
        std::uint32_t size;
        std::int32_t level;
    };

    std::span<const Line> lines_in(Slices slices) const {
        return {lines_.data() + first_lines_[slices.begin],
                lines_.data() + first_lines_[slices.end]};
    }

    /// Calls `visit(x, the level at that stride from it)` for each voxel of a line.
    template <class Visit>
    static void against(Line line, std::int64_t stride, const Visit& visit) {
        const std::int32_t* others = line.data() + stride;
        const auto length = static_cast<int>(line.size());
        CHASM_INDEPENDENT
        for (int x = 0; x < length; ++x) {
            visit(x, others[x]);
        }
    }

    Index3 size_;
    const std::int32_t* levels_;
    std::int32_t lowest_ = INT32_MAX;
    std::int32_t highest_ = INT32_MIN;
    std::vector<Line> lines_;
    std::vector<std::size_t> first_lines_;
};

std::unique_ptr<Counter> counter_on_target(const Volume<std::int32_t>& levels) {
    return std::make_unique<RegionCounter>(levels);
}

}  // namespace
}  // namespace chasm::texture::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::texture {

HWY_EXPORT(counter_on_target);

std::unique_ptr<Counter> make_region_counter(const Volume<std::int32_t>& levels) {
    return HWY_DYNAMIC_DISPATCH(counter_on_target)(levels);
}

}  // namespace chasm::texture
#endif
