#include "core/view.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <limits>

namespace chasm::test::core_view_tests {
namespace {

using testing::ElementsAre;

std::vector<double> values_of(const ImageView& view) {
    const Volume<double> all = view.cropped(view.box());
    return {all.values().begin(), all.values().end()};
}

template <class... Types>
void expect_extremes_are_read() {
    const auto check = []<class T>(T /*type*/) {
        const std::array<T, 2> ends{std::numeric_limits<T>::lowest(),
                                    std::numeric_limits<T>::max()};
        EXPECT_THAT(values_of({ends.data(), {2, 1, 1}}),
                    ElementsAre(static_cast<double>(ends[0]), static_cast<double>(ends[1])));
    };
    (check(Types{}), ...);
}

TEST(ImageView, ReadsEachType) {
    expect_extremes_are_read<bool, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t,
                             std::uint32_t, std::int32_t, std::uint64_t, std::int64_t, float,
                             double>();
}

TEST(ImageView, FollowsAnyStridesFromAnyAddress) {
    const std::array<std::int16_t, 6> values{1, 2, 3, 4, 5, 6};
    std::array<std::byte, 13> unaligned{};
    std::memcpy(&unaligned[1], values.data(), 12);
    EXPECT_THAT(values_of({&unaligned[1], VoxelType::int16, {2, 3, 1}, {6, 2, 0}}),
                ElementsAre(1, 4, 2, 5, 3, 6));
    const ImageView backwards(&values[5], VoxelType::int16, {3, 1, 2}, {-4, 0, 0});
    EXPECT_THAT(values_of(backwards), ElementsAre(6, 4, 2, 6, 4, 2));
    EXPECT_EQ((backwards[{2, 0, 1}]), 2);
}

TEST(ImageView, ItsRegionIsWhatIsNeitherZeroNorNan) {
    const std::array<float, 8> values{NAN, 0, -2, 0, 0, 0.5, 0, NAN};
    const ImageView mask(values.data(), {4, 1, 2});
    EXPECT_EQ(mask.region_box(), (Box{{1, 0, 0}, {2, 1, 2}}));
    EXPECT_EQ(count_region(mask.region_in(mask.box()), mask.box()), 2);
    EXPECT_FALSE(mask.all_whole());
    EXPECT_TRUE(ImageView(values.data(), {5, 1, 1}).all_whole());
}

}  // namespace
}  // namespace chasm::test::core_view_tests
