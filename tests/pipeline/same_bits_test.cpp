// The library on arrays, against a study of the same arrays in files.

#include <gtest/gtest.h>

#include "io/image_writer.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/study/study.hpp"
#include "tests/support/patients.hpp"
#include "verify/same_bits.hpp"

namespace chasm::test::pipeline_same_bits_tests {
namespace {

using namespace pipeline;

class LibraryAndProgram : public testing::TestWithParam<const char*> {
protected:
    Json save(const Patient& patient) const {
        const auto path = [&](const char* part) { return folder / (patient.id + part + ".nrrd"); };
        io::write_image(path("ct"), patient.grid, patient.ct.values());
        io::write_image(path("pet"), patient.pet_grid, patient.pet.values());
        io::write_image(path("mask"), patient.grid, patient.mask.values());
        return {{"id", patient.id},
                {"images", Json::array({{{"ct", path("ct")}}, {{"pet", path("pet")}}})},
                {"mask", path("mask")}};
    }

    io::TemporaryFolder temporary{testing::TempDir()};
    std::filesystem::path folder = temporary.path();
};

TEST_P(LibraryAndProgram, GiveTheSameBits) {
    const std::vector patients{Patient(3), Patient(1), Patient(2)};
    Json given = parse_json(R"({"output": "out", "som": {"rows": 4, "columns": 5, "epochs": 4}})");
    given.update(parse_json(GetParam()), true);
    std::vector<habitat::Case> cases;
    for (const Patient& patient : patients) {
        given["cases"].push_back(save(patient));
        cases.push_back(patient.ct_and_pet());
    }
    Config config = study_config(given, {}, folder);
    // The program knows SUV by the channel's name.
    for (habitat::Case& subject : cases) {
        subject.channels.back().usual_bin_width = 0.25;
    }

    ASSERT_EQ(run_study(config, {{Stage::features, Stage::label}}).failure, "");

    const habitat::Model model = habitat::fit(cases, config.method);
    const StoredModel stored = read_model(config.output / "model.h5");
    EXPECT_EQ(model.map.trained.weights, stored.map.trained.weights);
    EXPECT_EQ(model.map.scaling.center, stored.map.scaling.center);
    EXPECT_EQ(model.habitats.centroids, stored.habitats.centroids);
    for (const habitat::Case& subject : cases) {
        const std::filesystem::path own = config.output / "cases" / subject.id;
        const habitat::FeatureMaps maps = extract(prepare(subject, config.method), config.method);
        verify::require_same_bits("features",
                                  std::vector(maps.values().begin(), maps.values().end()),
                                  io::Hdf5File::open(own / "features.h5").read<float>("/features"));
        const habitat::Prediction result = predict(model, subject);
        const HabitatReader reader(own / "habitats.h5");
        EXPECT_EQ(voxels_of(result.labels.values),
                  voxels_of(reader.labels(result.labels.box, false).values));
        EXPECT_EQ(result.labels.units, reader.artifact().file().read<std::int32_t>("/bmu"));
        EXPECT_EQ(to_json(result.description.whole).dump(),
                  to_json(reader.description().whole).dump());
    }
}

TEST(Recipes, TheLibrarysCoherentIsThePrograms) {
    const Patient first(1);
    const Patient second(2);
    const std::vector cases{first.ct_and_pet(), second.ct_and_pet()};
    const habitat::Settings named =
        settings_from(resolve({{"recipe", "coherent"}, {"output", "."}}, {}), {}, {"ct", "pet"})
            .method;
    const habitat::Settings own = habitat::coherent({"ct", "pet"});
    EXPECT_EQ(habitat::fit(cases, own).habitats.centroids,
              habitat::fit(cases, named).habitats.centroids);
    EXPECT_EQ(std::tuple(own.assign, own.max_samples, own.clustering.restarts),
              std::tuple(named.assign, named.max_samples, named.clustering.restarts));
}

INSTANTIATE_TEST_SUITE_P(
    , LibraryAndProgram,
    testing::Values(
        R"({"recipe": "coherent"})", R"({"channels": {"pet": {"features": ["intensity"]}}})",
        R"({"features": "pair", "seed": 5, "som": {"max_samples": 700}, "scaling": {"smooth_mm": 2}})",
        R"({"preprocess": {"resample_mm": [1.2, 1.2, 2], "outlier_sigma": 3}, "scaling": {"per_case": true},
                        "haralick": {"window": [3, 5], "keep_directions": true, "levels": {"mode": "bin_count", "count": 9}},
                        "extra_features": ["chi_square"], "clustering": {"habitats": 4, "min_component": 5}})"));

}  // namespace
}  // namespace chasm::test::pipeline_same_bits_tests
