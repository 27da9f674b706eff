#include <gmock/gmock.h>

#include <cmath>

#include "core/random.hpp"
#include "filters/bias_field.hpp"
#include "filters/information.hpp"
#include "filters/registration.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/expect_error.hpp"

namespace chasm::test::filters_corrections_tests {
namespace {

using namespace filters;

/// Smooth, and like itself under no motion.
double tissue_at(const std::array<double, 3>& mm) {
    return std::sin(mm[0] / 3 + std::sin(mm[1] / 4)) + std::cos(mm[1] / 2.5 - mm[2] / 5) +
           std::sin(mm[2] / 3.5 + mm[0] * mm[0] / 200);
}

Volume<float> scan(const Grid& grid, const IndexMap& to_tissue, double contrast) {
    Volume<float> image(grid.size);
    for_each_voxel(image.box(), [&](Index3 at) {
        image[at] =
            static_cast<float>(std::exp(contrast * tissue_at(to_tissue(to_physical(grid)(at)))));
    });
    return image;
}

double planted_gain(Index3 at) {
    return std::exp(0.015 * (at.x - 11) - 0.001 * (at.y - 9) * (at.z - 5));
}

/// Two tissues at random, under planted_gain().
Volume<float> biased() {
    Volume<float> image({23, 19, 11});
    for_each_voxel(image.box(), [&](Index3 at) {
        const bool is_bright = Random(1).uniform(linear_index(at, image.size())) < 0.4;
        image[at] =
            static_cast<float>(at.x + at.y < 4 ? 0 : (is_bright ? 900 : 400) * planted_gain(at));
    });
    return image;
}

std::vector<double> corrected(const Volume<float>& image) {
    std::vector<double> values;
    remove_bias(image, fit_bias_field(image, 2), {}, false,
                [&](Index3 /*start*/, std::span<const double> line) {
                    values.insert(values.end(), line.begin(), line.end());
                });
    return values;
}

TEST(BiasField, LeavesTwoTissuesLevel) {
    const Volume<float> image = biased();
    const std::vector<double> values = corrected(image);
    double squares = 0;
    for_each_voxel(image.box(), [&](Index3 at) {
        const double value = values[linear_index(at, image.size())];
        ASSERT_EQ(value == 0, image[at] == 0);
        squares += value == 0 ? 0 : std::pow(std::log(value * planted_gain(at) / image[at]), 2);
    });
    // The planted field deviates by 0.1.
    EXPECT_LT(std::sqrt(squares / static_cast<double>(values.size())), 0.02);
}

TEST(BiasField, IsZeroWhereNothingVariesAndRefusesASlice) {
    EXPECT_EQ(fit_bias_field(Volume<float>({4, 4, 4}, 7), 1), BiasField(64));
    EXPECT_EQ(fit_bias_field(Volume<float>({4, 4, 4}), 2), BiasField(125));
    EXPECT_ERROR(fit_bias_field(Volume<float>({4, 4, 1}, 7), 1), "two or more");
}

const Grid fixed_grid{{30, 28, 14}, {1, 1, 2}, {-15, -14, -13}};
const Grid moving_grid{{30, 30, 24}, {1.5, 1.5, 1.7}, {-22, -22, -20}};
const IndexMap planted{{0.96, -0.28, 0, 0.28, 0.96, 0, 0, 0, 1}, {2, -1.5, 1}};

MotionFit registered(bool affine) {
    const Volume<float> fixed = scan(fixed_grid, {}, 0.5);
    const Volume<float> moving = scan(moving_grid, planted.inverse(), -0.3);
    return fit_motion({fixed, fixed_grid, fixed.box(), {}}, {moving, moving_grid, moving.box(), {}},
                      affine)
        .value();
}

TEST(Registration, FindsAMotionBetweenGridsAndContrasts) {
    for (const bool affine : {false, true}) {
        const MotionFit fit = registered(affine);
        EXPECT_THAT(fit.motion.matrix,
                    testing::Pointwise(testing::DoubleNear(0.01), planted.matrix));
        EXPECT_THAT(fit.motion.offset,
                    testing::Pointwise(testing::DoubleNear(0.1), planted.offset));
        EXPECT_GT(fit.information[1], 2 * fit.information[0]);
    }
}

TEST(Registration, TheGradientIsTheValuesSlope) {
    MutualInformation information({fixed_grid, scan(fixed_grid, {}, 0.5)},
                                  {moving_grid, scan(moving_grid, planted.inverse(), -0.3)}, 20000);
    const auto slopes = information.at({}).slopes;
    for (int axis = 0; axis < 3; ++axis) {
        IndexMap step;
        step.offset.at(axis) = 0.02;
        const double rise = information.at(step).nats - information.at(step.inverse()).nats;
        const double expected = rise / 0.04 * moving_grid.spacing.at(axis);
        EXPECT_NEAR(slopes.at(axis)[3], expected, 0.03 * std::abs(expected) + 1e-4);
    }
}

TEST(Corrections, HaveTheSameBitsOnEveryTarget) {
    const std::vector<double> values = corrected(biased());
    const MotionFit fit = registered(true);
    for (const std::string& target : simd_targets()) {
        use_simd_target(target);
        EXPECT_TRUE(corrected(biased()) == values) << target;
        const MotionFit own = registered(true);
        EXPECT_EQ(std::tie(own.motion.matrix, own.motion.offset, own.information),
                  std::tie(fit.motion.matrix, fit.motion.offset, fit.information))
            << target;
    }
    use_simd_target(simd_targets().front());
}

}  // namespace
}  // namespace chasm::test::filters_corrections_tests
