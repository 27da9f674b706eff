#include "core/mosaic.hpp"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <utility>

#include "core/random.hpp"

namespace chasm::test::mosaic_tests {
namespace {

TEST(Mosaic, KeepsSlicesInOrderAndEachVoxelsSurroundingsAndEdges) {
    const Index3 size{150, 120, 60};
    Volume<std::int32_t> numbers(size);
    std::iota(numbers.values().begin(), numbers.values().end(), 1);
    int moved = 0;
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        std::uint64_t draws = 0;
        const auto below = [&](int end) {
            return static_cast<int>(Random(seed).bits(draws++) % end);
        };
        // Often on an edge, or in line with another.
        const auto place = [&](int length) {
            return std::min(below(5) * length / 4, length - 1 - below(3));
        };
        const Index3 margin{below(4), below(4), below(3)};
        std::map<std::int64_t, Index3> region;
        for (int lesion = 0; lesion < 6; ++lesion) {
            const Box box{{place(size.x), place(size.y), place(size.z)},
                          {1 + below(3), 1 + below(3), 1 + below(3)}};
            for_each_voxel(clipped(box, size),
                           [&](Index3 at) { region[linear_index(at, size)] = at; });
        }
        RegionRuns runs;
        for (const auto& [index, at] : region) {
            runs.add(at);
        }
        const Mosaic mosaic(size, runs, margin);
        moved += mosaic.moves() ? 1 : 0;
        const Volume<std::int32_t> packed = mosaic.packed(numbers);
        std::size_t hint = 0;
        std::pair last{-1, -1};
        for (const auto& [index, at] : region) {
            const Index3 there = mosaic.place_of(at, hint);
            ASSERT_EQ(mosaic.source_of(there, hint), at);
            ASSERT_EQ(at.z <=> last.first, there.z <=> last.second) << seed;
            last = {at.z, there.z};
            const Index3 from = at;
            for_each_voxel(grown({{}, {1, 1, 1}}, margin), [&](Index3 step) {
                const bool inside = is_inside(from + step, size);
                ASSERT_EQ(is_inside(there + step, mosaic.size()), inside) << seed;
                ASSERT_TRUE(!inside || packed[there + step] == numbers[from + step]) << seed;
            });
        }
    }
    EXPECT_GT(moved, 15);
}

}  // namespace
}  // namespace chasm::test::mosaic_tests
