#include "tests/support/backends.hpp"
#include "verify/method_cases.hpp"

namespace chasm::test::method_cases_tests {
namespace {

class MethodCases : public OnEachCase<verify::method_cases> {};

TEST_P(MethodCases, HaveTheSameBitsEverywhere) {
    EXPECT_NO_THROW(check_same_bits_as_cpu(test_case(), {std::get<0>(GetParam()), 4}));
}

class Labelling : public OnEachBackend {};

TEST_P(Labelling, AVoxelThatOverflowsInScalingHasNoFeatures) {
    habitat::Settings settings{.channels = {{.features = {"intensity"}}},
                               .scaling = {som::ScalingMethod::minmax}};
    settings.som.lattice = {3, 3};
    settings.som.epochs = 2;
    Volume<double> image({8, 8, 1});
    std::ranges::generate(image.values(), [at = 0]() mutable { return at++ * 1e-27; });
    const habitat::Case subject{"only", {ImageView(image)}};
    const habitat::Model model = habitat::fit(subject, settings);
    image[{3, 0, 0}] = 3e38;
    const habitat::Labels labels =
        predict(model, extract(prepare(subject, settings), settings), {execution()});
    EXPECT_EQ(std::ranges::count(labels.values.values(), clustering::no_features_label), 1);
    EXPECT_EQ(labels.units[3], -1);
    EXPECT_LT(labels.quantization_error, 1);
}

INSTANTIATE_ON_EACH_BACKEND(Labelling);
INSTANTIATE_TEST_SUITE_P(, MethodCases, MethodCases::parameters(), MethodCases::name);

}  // namespace
}  // namespace chasm::test::method_cases_tests
