#include "habitat/habitat.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <future>

#include "gpu/context.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/expect_error.hpp"
#include "tests/support/patients.hpp"

namespace chasm::test::habitat_tests {
namespace {

using namespace habitat;
using testing::ElementsAre;
using testing::StartsWith;

habitat::Settings small_study() {
    habitat::Settings settings;
    settings.channels[0].texture.windows = {3};
    settings.som.lattice = {4, 4};
    settings.som.epochs = 5;
    settings.clustering.habitats = 2;
    return settings;
}

struct Log final : Observer {
    std::vector<std::string> steps;
    std::vector<std::string> warnings;
    int patience = INT32_MAX;

    void progress(std::string_view step, double share) override {
        if (share == 1) {
            steps.emplace_back(step);
        }
    }
    void warn(const std::string& text) override { warnings.push_back(text); }
    bool cancelled() override { return patience-- <= 0; }
};

TEST(Library, FindsTheSmoothAndTheRoughHalf) {
    const Patient patient(1);
    habitat::Settings settings = small_study();
    settings.channels[0].features = {"pair_roughness"};
    const Prediction result = predict(fit(patient.ct_case(), settings), patient.ct_case());
    const Volume<std::uint8_t> labels = result.labels.on_input_grid();
    const int smooth = labels[{9, 11, 2}];
    for_each_voxel(labels.box(), [&](Index3 at) {
        if (patient.mask[at] == 0 || at.x < 12 || at.x > 15) {
            EXPECT_EQ(labels[at], patient.mask[at] * (at.x < 14 ? smooth : 3 - smooth));
        }
    });
    EXPECT_EQ(result.description.whole.voxels, count_region(patient.mask, patient.mask.box()));
    EXPECT_NEAR(result.description.whole.habitats.at(smooth - 1).deviation, 3, 1);
}

TEST(Library, TypeAndLayoutOfAViewChangeNoBit) {
    const Patient patient(2);
    const Index3 size = patient.grid.size;
    // Slices fastest and x reversed, with the image and the mask interleaved.
    std::vector<float> mixed(2 * voxel_count(size));
    for_each_voxel(patient.ct.box(), [&](Index3 at) {
        const std::int64_t place =
            2 * linear_index({at.z, at.y, size.x - 1 - at.x}, {size.z, size.y, size.x});
        mixed[place] = static_cast<float>(patient.ct[at]);
        mixed[place + 1] = static_cast<float>(patient.mask[at]) * -7;
    });
    const auto view = [&](int part) {
        return Image({&mixed[2 * (size.x - 1) * size.y * size.z + part],
                      VoxelType::float32,
                      size,
                      {-8 * size.y * size.z, 8 * size.z, 8}},
                     patient.grid);
    };
    habitat::Settings settings = small_study();
    settings.resample_mm = {1.5, 0.8, std::nullopt};
    settings.max_samples = 300;
    EXPECT_EQ(fit(Case{"other", {view(0)}, view(1)}, settings).map.trained.weights,
              fit(patient.ct_case(), settings).map.trained.weights);
}

TEST(Library, ReadsOnlyTheRegionsBoxOfAnImage) {
    // As doubles this image would take 8 GB. Its strides lay each row over the last.
    const Index3 size{1024, 1024, 1024};
    std::vector<std::int16_t> line(3 * 1024);
    std::ranges::generate(line, [draw = 0]() mutable { return Random(0).bits(draw++) % 50; });
    const Mask lesion({9, 9, 2}, 1);
    const Case subject{"large",
                       {{{line.data(), VoxelType::int16, size, {2, 2, 2}}, {size}}},
                       {{lesion, {lesion.size(), {1, 1, 1}, {500, 400, 300}}}}};
    const habitat::Settings settings{.channels = {{.features = {"chasm", "intensity"}}}};
    const PreparedCase prepared = prepare(subject, settings);
    EXPECT_LT(voxel_count(prepared.box.size), 100000);
    EXPECT_EQ(extract(prepared, settings).values()[16], line[500 + 400 + 300]);
}

TEST(Library, HoldsOneCaseAtATimeAndGivesTheSameBitsInLittleMemory) {
    int loads = 0;
    std::weak_ptr<Patient> last;
    const Cohort cohort({"c", "a", "b"}, [&](std::size_t index) {
        EXPECT_TRUE(last.expired());
        ++loads;
        const auto patient = std::make_shared<Patient>(static_cast<int>(index));
        patient->pet[{7, 6, 2}] = NAN;
        last = patient;
        Case subject = patient->ct_and_pet();
        subject.owner = patient;
        return subject;
    });
    habitat::Settings settings = small_study();
    settings.channels = {{"ct", {"pair"}}, {"pet", {"intensity"}}};
    settings.scaling.smooth_mm = 2;
    const Model roomy = fit(cohort, settings);
    // Once for its grid, and once for its features.
    EXPECT_EQ(loads, 6);
    Log log;
    EXPECT_EQ(fit(cohort, settings, {{}, &log, 60000}).map.trained.weights,
              roomy.map.trained.weights);
    EXPECT_GT(loads, 15);
    EXPECT_THAT(log.warnings, ElementsAre(StartsWith("case a: pet: 16 voxels"),
                                          StartsWith("case b: "), StartsWith("case c: ")));
    std::vector<std::size_t> order;
    const Trust trust =
        predict(roomy, cohort,
                [&](std::size_t index, const Prediction& /*result*/) { order.push_back(index); });
    EXPECT_THAT(order, ElementsAre(1, 2, 0));
    EXPECT_LT(trust.share_explained_by_case.value(), 0.1);
}

TEST(Library, ReportsEachStepAndStopsWheneverItIsAsked) {
    const Patient patient(1);
    const auto work = [&](Log& log) {
        const Context context{{}, &log};
        predict(fit(patient.ct_case(), small_study(), context), patient.ct_case(), context);
    };
    Log whole;
    work(whole);
    whole.steps.erase(std::ranges::unique(whole.steps).begin(), whole.steps.end());
    EXPECT_THAT(whole.steps, ElementsAre("features", "som", "cluster", "features", "label"));
    for (int patience = 0; patience < INT32_MAX - whole.patience; patience += 2) {
        Log log;
        log.patience = patience;
        EXPECT_THROW(work(log), Interrupted);
    }
}

class LibraryThreads : public OnEachBackend {};
INSTANTIATE_ON_EACH_BACKEND(LibraryThreads);

TEST_P(LibraryThreads, EachGetsWhatItWouldGetAlone) {
    const auto gpu = GetParam() == Backend::cuda ? std::make_unique<GpuContext>() : nullptr;
    const Context context{gpu ? gpu->execution(2) : execution()};
    const auto labels = [&](int number) {
        const Patient patient(number);
        return predict(fit(patient.ct_case(), small_study(), context), patient.ct_case(), context)
            .labels.units;
    };
    for (int round = 0; round < 3; ++round) {
        auto first = std::async(std::launch::async, labels, round);
        auto second = std::async(std::launch::async, labels, round + 1);
        first.wait();
        second.wait();
        EXPECT_EQ(first.get(), labels(round));
        EXPECT_EQ(second.get(), labels(round + 1));
    }
}

TEST(Library, DirectionsAverageToTheSameMapsInMemory) {
    const Patient patient(1);
    const habitat::Settings settings{
        .channels = {{.features = {"pair_skew", "chi_square", "contrast"}}}};
    const PreparedCase prepared = prepare(patient.ct_case(), settings);
    FeatureMaps apart;
    FeatureMaps averaged;
    extract(prepared, settings, {}, apart, Directions::apart);
    average_directions(apart, averaged);
    EXPECT_TRUE(std::ranges::equal(averaged.values(), extract(prepared, settings).values()));
    EXPECT_NE((apart.map("contrast", 0)[{20, 11, 2}]), (apart.map("contrast", 1)[{20, 11, 2}]));
    EXPECT_TRUE(std::isnan(averaged.map("contrast")[{}]));
}

TEST(Library, ARevisedFamilyIsNamed) {
    windowing::Family family = families().front();
    family.revision = 1;
    const std::vector<Column> columns{{"a", 0, &family, 0, 0}, {"b", 0, &family, 1, 0}};
    EXPECT_EQ(family_revisions(columns), " co_occurrence 1");
    family.revision = 2;
    EXPECT_EQ(family_revisions(columns), " co_occurrence 2");
}

TEST(Library, MistakesNameTheCaseAndTheRemedy) {
    const Patient patient(1);
    const Mask empty(patient.grid.size);
    EXPECT_ERROR(fit(patient.ct_and_pet()), "case p1: it has 2 images, but the settings have 1");
    EXPECT_ERROR(fit(Case{"p", {{patient.ct, patient.pet_grid}}}), "case p: the image: its grid");
    EXPECT_ERROR(fit(Case{"p", {Image(patient.ct)}, Image(empty)}), "the mask: it is empty");
    EXPECT_ERROR(fit(Case{"p", {Image(patient.ct)}, Image(patient.pet)}), "differ in size");
    EXPECT_ERROR(fit(Case{"p", {Image(patient.pet)}}), "need whole numbers");
    EXPECT_ERROR(fit(patient.ct_case(), {}, {{Backend::cpu, 0}}), "has no thread");
    const Case coarse{"p", {{patient.ct, {patient.grid.size, {20, 20, 20}}}}, Image(patient.mask)};
    EXPECT_ERROR(extract(prepare(coarse, small_study()), {}), "narrower windows");
    const FeatureMaps maps = extract(prepare(coarse, {}), small_study());
    Labels labels = predict(fit(coarse, small_study()), maps);
    labels.habitats = 1;
    EXPECT_ERROR(describe(labels, maps, small_study()), "above the number of habitats");
    EXPECT_ERROR(fit(std::vector<Case>{}), "has no case");
    EXPECT_ERROR(fit(patient.ct_case(), {.channels = {{.features = {"grain"}}}}), "pair_grain");
    const habitat::Settings other{.channels = {{.features = {"intensity"}}}};
    EXPECT_ERROR(predict(fit(patient.ct_case(), small_study()),
                         extract(prepare(patient.ct_case(), other), other)),
                 "not those that the model");
}

RC_GTEST_PROP(Library, AMaskAnywhereIsPlacedOrRefused, ()) {
    static const Patient patient(1);
    Grid moved = patient.grid;
    moved.origin.at(*rc::gen::inRange(0, 3)) += *rc::gen::inRange(-80, 80) / 2.0;
    const std::string message = message_of(
        [&] { prepare(Case{"p", {{patient.ct, patient.grid}}, {{patient.mask, moved}}}, {}); });
    RC_ASSERT(message == message_of([] {}) || message.starts_with("the mask: its region") ||
              message.ends_with(R"("region_outside" to "accept")"));
}

}  // namespace
}  // namespace chasm::test::habitat_tests
