#include "pipeline/config/config.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "habitat/features.hpp"
#include "pipeline/config/keys.hpp"
#include "tests/support/expect_error.hpp"

namespace chasm::test::pipeline_config_tests {
namespace {

using namespace pipeline;
using testing::ElementsAre;

Config config_with(const std::vector<std::string>& assignments) {
    return study_config(
        parse_json(
            R"({"cases": [{"id": "a", "image": "a.nii"}], "output": "out", "recipe": "classic"})"),
        {assignments.begin(), assignments.end()}, "study");
}

std::vector<std::string> names_with(const std::vector<std::string>& assignments) {
    return feature_names(config_with(assignments).method);
}

windowing::Window scale_of(const Config& config, const Grid& grid = {}) {
    return config.method.channels[0].texture.scales_on(grid).at(0);
}

Cohort strict_cohort(std::string_view text, const char* folder) {
    Cohort cohort = parse_cohort(text, folder);
    cohort.problems.throw_if_any<UsageError>();
    return cohort;
}

TEST(Config, HasTheDocumentedDefaults) {
    const Config config = config_with({});
    const windowing::Window scale = scale_of(config);
    EXPECT_EQ(
        std::tuple(scale.side, scale.distance, scale.steps.size(), scale.symmetric, scale.masked),
        std::tuple(9, 1, 4U, true, false));
    EXPECT_EQ(feature_names(config.method).size(), 16);
    EXPECT_EQ(config.method.som.lattice.units(), 400);
    EXPECT_EQ(config.method.max_samples, 2000000);
    EXPECT_EQ(config.cohort.cases[0].images[0].path, "study/a.nii");
    EXPECT_EQ(config.output, "study/out");
    EXPECT_FALSE(config.backend || config.method.clustering.habitats || config.memory_mb);
}

template <class Enum, class Read>
void expect_choices(const std::string& key,
                    const std::vector<std::pair<const char*, Enum>>& choices, const Read& read,
                    std::vector<std::string> others = {}) {
    others.emplace_back();
    for (const auto& [name, value] : choices) {
        others.back() = key + "=" + name;
        EXPECT_EQ(read(config_with(others)), value) << others.back();
    }
}

TEST(Config, EachNameStandsForItsChoice) {
    using namespace som;
    using namespace haralick;
    expect_choices<Backend>(
        "backend",
        {{"cpu", Backend::cpu}, {"cuda", Backend::cuda}, {"reference", Backend::reference}},
        [](const auto& c) { return c.backend; });
    expect_choices<WindowShape>("haralick.plane",
                                {{"xz", WindowShape::xz}, {"yz", WindowShape::yz}},
                                [](const auto& c) { return scale_of(c).shape; });
    expect_choices<Padding>("haralick.padding", {{"zero", Padding::zero}, {"none", Padding::none}},
                            [](const auto& c) { return scale_of(c).padding; });
    expect_choices<LevelMode>(
        "haralick.levels.mode",
        {{"bin_count", LevelMode::bin_count}, {"linear", LevelMode::linear}},
        [](const auto& c) { return c.method.channels[0].texture.levels.mode; },
        {"haralick.levels.count=8"});
    expect_choices<ScalingMethod>("scaling.method",
                                  {{"zscore", ScalingMethod::zscore},
                                   {"minmax", ScalingMethod::minmax},
                                   {"none", ScalingMethod::none}},
                                  [](const auto& c) { return c.method.scaling.method; });
    expect_choices<Distance>("som.distance",
                             {{"manhattan", Distance::manhattan}, {"tanimoto", Distance::tanimoto}},
                             [](const auto& c) { return c.method.som.distance; });
    expect_choices<Neighborhood>(
        "som.neighborhood",
        {{"bubble", Neighborhood::bubble}, {"mexican_hat", Neighborhood::mexican_hat}},
        [](const auto& c) { return c.method.som.neighborhood; });
    expect_choices<Start>("som.init", {{"samples", Start::samples}, {"random", Start::random}},
                          [](const auto& c) { return c.method.som.start; });

    const habitat::Settings other =
        config_with({"som.mode=online", "som.lattice=hexagonal", "som.toroidal=true",
                     "som.columns=7.0", "seed=5",
                     R"(som.radius={"start": 3, "end": 0.5, "decay": "exponential"})",
                     "som.learning_rate.end=0.05"})
            .method;
    EXPECT_EQ(std::tuple(other.som.mode, other.som.lattice.shape, other.som.lattice.toroidal,
                         other.som.lattice.columns, other.som.seed),
              std::tuple(Mode::online, LatticeShape::hexagonal, true, 7, 5U));
    EXPECT_EQ(std::tuple(other.som.radius().start, other.som.radius().end, other.som.radius().decay,
                         other.som.learning_rate.end, other.som.learning_rate.decay),
              std::tuple(3.0, 0.5, Decay::exponential, 0.05, Decay::linear));
}

TEST(Config, ListsGiveEveryWindowWithEveryDistance) {
    EXPECT_THAT(
        names_with({"haralick.window=[5,3]", "haralick.distance=[1,2]",
                    R"(haralick.features=["contrast"])"}),
        ElementsAre("contrast__w5_d1", "contrast__w5_d2", "contrast__w3_d1", "contrast__w3_d2"));
}

TEST(Config, AnglesFollowTheImagesPlaneAndStepsDoNot) {
    const Grid coronal{{9, 9, 9}, {1, 5, 1}};
    EXPECT_THAT(scale_of(config_with({"haralick.directions=[90]"}), coronal).steps,
                ElementsAre(Index3{0, 0, -1}));
    EXPECT_THAT(scale_of(config_with({"haralick.directions=[[1,0,1]]"}), coronal).steps,
                ElementsAre(Index3{1, 0, 1}));
    EXPECT_EQ(scale_of(config_with({"haralick.dimensions=3"}), coronal).steps.size(), 13);
}

TEST(Config, MistakesNameTheKeyAndTheRemedy) {
    const std::vector<std::pair<std::vector<std::string>, const char*>> mistakes{
        {{"som.row=3"}, "unknown key \"som.row\"; did you mean \"som.rows\""},
        {{"window=3"}, "did you mean \"haralick.window\""},
        {{"som=3"}, "\"som\" is 3; it must be an object"},
        {{"som.rows=513"}, "\"som.rows\" is 513.*limit of 512"},
        {{"som.rows=2.5"}, "whole number"},
        {{"som.mode=Batch"}, "\"batch\" or \"online\""},
        {{"haralick.window=4"}, "odd number"},
        {{"haralick.window=23", "haralick.dimensions=3"}, "3 to 21"},
        {{"haralick.distance=9"}, "does not fit in window 9"},
        {{"haralick.directions=[[1,1,1]]"}, "leaves the window's plane"},
        {{"haralick.directions=[[0,0,0]]"}, "with itself"},
        {{R"(haralick.features=["contrast","contrast"])"}, "different items"},
        {{"haralick.levels.width=5"}, "no effect while \"haralick.levels.mode\" is \"full\""},
        {{"haralick.levels.mode=bin_width"}, "\"haralick.levels.width\" is needed"},
        {{"haralick.masked=true", "haralick.padding=zero"}, "no effect"},
        {{"som.learning_rate.start=0.5"}, "no effect while \"som.mode\""},
        {{"som.lattice=hexagonal", "som.toroidal=true", "som.rows=5"}, "even number"},
        {{"clustering.habitats=251"}, "limit of 250"},
        {{"preprocess.interpolation=bspline", "preprocess.resample_mm=null"}, "no effect while"},
        {{"preprocess.range=[2,1]"}, "lower end first"},
        {{"preprocess.normalize=zscore"}, "bin_width"},
        {{"clustering.small_components=mark"}, "no effect while"},
        {{"output=null", "cases=null"}, "\"cases\" is needed"},
        {{R"(features=["pair_means"])"}, "name \"pair_means\"; did you mean \"pair_mean\""},
        {{"features=[]"}, "no channel has a feature"},
        {{"features=pair", "haralick.features=ibsi"}, "no effect while \"features\""},
        {{"features=pair", R"(extra_features=["intensity"])"}, "no effect while \"features\""},
        {{"features=intensity", "haralick.window=5"}, "window\" has no effect without a texture"},
        {{"features=intensity", "region_features=3d_merged"}, "no effect without a texture"},
        {{"som.rows"}, "KEY=VALUE"},
    };
    for (const auto& mistake : mistakes) {
        EXPECT_ERROR(config_with(mistake.first), mistake.second);
        EXPECT_THROW(config_with(mistake.first), UsageError);
    }
}

TEST(Config, FeaturesComeInTheListedOrderAndOnce) {
    EXPECT_THAT(
        names_with({R"(features=["intensity", "pair_grain", "pair", "chi_square", "contrast"])"}),
        ElementsAre("intensity", "pair_grain", "pair_mean", "pair_roughness", "pair_skew",
                    "chi_square", "contrast"));
    EXPECT_THAT(
        names_with({R"(features=["contrast", "pair_mean", "intensity"])", "haralick.window=[3,5]"}),
        ElementsAre("contrast__w3_d1", "pair_mean__w3_d1", "contrast__w5_d1", "pair_mean__w5_d1",
                    "intensity"));
    EXPECT_EQ(names_with({R"(features=["chasm", "ibsi"])"}),
              names_with({"haralick.features=ibsi"}));
}

TEST(Config, AKeyIsRecordedFromItsStageOn) {
    const auto first_change = [](const std::string& assignment) -> std::optional<Stage> {
        for (const Stage stage : {Stage::features, Stage::som, Stage::cluster, Stage::label}) {
            if (recorded_keys(config_with({assignment}), stage) !=
                recorded_keys(config_with({}), stage)) {
                return stage;
            }
        }
        return std::nullopt;
    };
    EXPECT_EQ(first_change("features=pair"), Stage::features);
    EXPECT_EQ(first_change("seed=1"), Stage::som);
    EXPECT_EQ(first_change("clustering.restarts=1"), Stage::cluster);
    EXPECT_EQ(first_change("region_features=none"), Stage::label);
    EXPECT_EQ(first_change("threads=3"), std::nullopt);
    // A default is recorded too, so that a later change of it cannot change a stored model.
    for (const Key& key : config_keys()) {
        EXPECT_EQ(recorded_keys(config_with({}), Stage::label).contains(pointer_to(key.path)),
                  key.affects && *key.affects <= Stage::label)
            << key.path;
    }
}

TEST(Json, SyntaxErrorsGiveTheLineOrTheKey) {
    EXPECT_EQ(parse_json("/* a */ {\"a\": 1} // b"), Json({{"a", 1}}));
    EXPECT_ERROR(parse_json("{\n\"a\": 1,\n}"), "line 3.*remove the comma");
    EXPECT_ERROR(parse_json(R"({"a": [{"b": 1, "b": 2}]})"), "\"a.0..b\" is given twice");
    EXPECT_ERROR(parse_json(std::string(100000, '[')), "limit of 32");
}

TEST(Cases, AreSortedByIdAndKeepItAsText) {
    const auto cases =
        parse_cohort("Cohort\nID;Age;Image;Mask\n1E5;3;x\\a.nii;\n007;4;b.nii;m.nii\n", "here")
            .cases;
    ASSERT_EQ(cases.size(), 2);
    EXPECT_EQ(std::tie(cases[0].id, cases[0].mask), std::tuple("007", "here/m.nii"));
    EXPECT_EQ(std::tie(cases[1].id, cases[1].images[0].path, cases[1].mask),
              std::tuple("1E5", "here/x/a.nii", ""));
}

TEST(Cases, UnsafeOrRepeatedIdsAreRefused) {
    EXPECT_ERROR(strict_cohort("id,image\n../a,a.nii\n", ""), "line 2: .*cannot name a folder");
    EXPECT_ERROR(strict_cohort("id,image\na,a.nii\nA,b.nii\n", ""), "line 3: .*repeats");
    EXPECT_ERROR(strict_cohort("id,image,masks\na,a.nii,m.nii\n", ""), "no \"mask\"");
    EXPECT_ERROR(strict_cohort("id,image,label\na,a.nii,2\n", ""), "no effect without a \"mask\"");
    EXPECT_ERROR(config_with({R"(cases=[{"id": "a", "imag": "a"}])"}),
                 "cases.0.: .*did you mean \"image\"");
    EXPECT_EQ(id_from_file("a/b..c.nii.gz"), "b_.c");
}

RC_GTEST_PROP(Config, AnyValueIsTakenOrRefusedByName, ()) {
    const Key key = *rc::gen::elementOf(config_keys());
    const std::string value = *rc::gen::element<std::string>(
        "0", "-1", "3", "1e40", "0.5", "18446744073709551615", "true", "null", "x", "\"\"", "[]",
        "[3]", "[[1,0,0]]", "[null]", "{}", "auto", "none", "1.0");
    const std::string message = message_of([&] { config_with({key.path + "=" + value}); });
    const std::string name = key.path.substr(key.path.rfind('.') + 1);
    RC_ASSERT(message == message_of([] {}) || message.find(name) != std::string::npos);
}

TEST(Cases, EveryBadEntryIsListed) {
    EXPECT_ERROR(strict_cohort("id,image\na,\nb,b.nii\nc/d,c.nii\n", ""), "line 2: .*\nline 4: ");
    EXPECT_ERROR(config_with({"som.rows=0", "som.colums=3"}), "som.rows.*\n.*som.columns");
}

TEST(Cases, ATableHasTheFieldsOfAConfig) {
    const Cohort cohort = parse_cohort(
        "id;Image_T1;image_ct;mask;label;volume_ct;series;Dose\na;t;c;m;1 "
        "2;3;1.2;0,5\nb;t;c;m;left lung|GTV;;;x,y\n",
        "");
    const Case& first = cohort.cases.at(0);
    EXPECT_EQ(std::tuple(first.images[0].channel, first.images[0].choice.series,
                         first.images[1].choice.volume, first.labels.at(1).text),
              std::tuple("t1", "1.2", 3, "2"));
    EXPECT_EQ(cohort.cases.at(1).labels.at(0).text, "left lung");
    EXPECT_THAT(cohort.carried_columns, ElementsAre("Dose"));
    EXPECT_THAT(first.carried, ElementsAre("0.5"));
}

TEST(Cases, TheHeaderDecidesTheDelimiter) {
    for (const std::string label : {"GTV|CTV", "\"GTV|CTV\""}) {
        const Cohort cohort = strict_cohort(
            "id,image,mask,label,note; more\na,i,m," + label + ",x;y;z\nb,i,m,A|B,x;y\n", "");
        EXPECT_EQ(
            std::tuple(cohort.cases.at(0).labels.at(1).text, cohort.cases.at(0).carried.at(0)),
            std::tuple("CTV", "x;y;z"));
    }
}

TEST(Cases, ACommaBecomesAPointOnlyWhereItMustBeADecimalMark) {
    const Cohort cohort = strict_cohort(
        "id\timage\tmask\tlabel\tcells\tdose\tsites\na\ti\tm\t1,2\t250,000\t1,250\t1,2\nb\ti\tm\t0,"
        "5\t1,000\t2,5\t1,2,3\n",
        "");
    EXPECT_THAT(cohort.cases.at(0).carried, ElementsAre("250,000", "1,250", "1,2"));
    for (const auto& [rows, first] :
         {std::pair{"a;i;1,250;4\nb;i;2,5;4\n", "1.250"}, {"a;i;1,2;61.5\n", "1,2"}}) {
        EXPECT_EQ(
            strict_cohort(std::string("id;image;dose;age\n") + rows, "").cases.at(0).carried.at(0),
            first);
    }
    EXPECT_EQ(
        std::tuple(cohort.cases.at(0).labels.at(1).text, cohort.cases.at(1).labels.at(0).text),
        std::tuple("2", "0.5"));
}

TEST(Cases, AStrayQuoteIsToldFromANoteOfSeveralLines) {
    EXPECT_ERROR(strict_cohort("id,image,note\na,a.nii,\"5 inch\nb,b.nii,2\" wide\n", ""),
                 "quote on line 2");
    EXPECT_EQ(
        strict_cohort("id,image,note\na,a.nii,\"one, two\nthree, four, five\"\n", "").cases.size(),
        1);
}

TEST(Cases, AColumnIsAChannelIfItNamesImages) {
    const Cohort cohort = strict_cohort(
        "id,image_ct,image_date,image_mr,image_quality,volume_date\na,a.nii,3/Jan/2020,p01/"
        "t1,3,4\n",
        "");
    EXPECT_THAT(cohort.carried_columns, ElementsAre("image_date", "image_quality", "volume_date"));
    EXPECT_EQ(cohort.cases.at(0).images.size(), 2);
    EXPECT_THAT(strict_cohort("id,image,image_type\na,a.nii,PET/CT\n", "").carried_columns,
                ElementsAre("image_type"));
    EXPECT_ERROR(strict_cohort("id,image_ct,image_quality\na,a.nii,good\n", ""),
                 "image_quality.*good");
    EXPECT_ERROR(strict_cohort("id,image,image_pet\na,a.nii,pet_a\n", ""), "image_pet.*pet_a");
    EXPECT_ERROR(strict_cohort("id,image,image_mr\na,a.nii,b.nii\n", ""), "names a channel");
}

TEST(Config, SuggestsOnlyWhatIsNear) {
    EXPECT_ERROR(config_with({"clustering.kind=x"}), "unknown key.*choose from assign, cuts");
    EXPECT_ERROR(config_with({"colour=x"}), "choose from accept, backend, cases");
    EXPECT_ERROR(config_with({"som.window=3"}), "did you mean \"haralick.window\"");
    EXPECT_ERROR(config_with({"harlick.window=3"}), "did you mean \"haralick\"");
    EXPECT_ERROR(config_with({R"(cases=[{"id": "a", "images": {"ct": "b"}}])",
                              "channels.ct.harlick.window=3"}),
                 "unknown key.*\"haralick\"");
    EXPECT_ERROR(
        config_with({R"(cases=[{"id": "a", "images": {"ct": "b"}}])", "channels.ct.foo=3"}),
        "choose from descriptor_bin_width, features, filter, filters, formula, haralick, kinetic, "
        "modality, preprocess, scaling, unit, weight$");
    EXPECT_ERROR(config_with({"foo=x"}), "choose from");
}

TEST(Channels, KeepTheirOrderAndInheritWhatTheyDoNotOverride) {
    const std::string cases = R"(cases=[{"id": "a", "images": {"t1": "a", "ct": "b"}}])";
    const Config config = config_with(
        {cases,
         R"(haralick={"window": 5, "features": ["contrast"], "levels": {"mode": "bin_width", "width": 2}})",
         R"(channels.ct.haralick.levels={"mode": "bin_count", "count": 8})",
         R"(extra_features=["intensity"])"});
    EXPECT_THAT(feature_names(config.method),
                ElementsAre("t1__contrast", "t1__intensity", "ct__contrast", "ct__intensity"));
    EXPECT_EQ(std::tuple(config.method.channels[0].texture.levels.width,
                         config.method.channels[1].texture.levels.count,
                         config.method.channels[1].texture.windows[0]),
              std::tuple(2.0, 8, 5));
    EXPECT_THAT(names_with({cases, "features=intensity", "channels.ct.features=null",
                            R"(channels.ct.haralick.features=["contrast"])"}),
                ElementsAre("t1__intensity", "ct__contrast"));
    EXPECT_ERROR(
        config_with({cases, R"(channels.ct={"features": [], "haralick": {"masked": true}})"}),
        "channels.ct: .*no effect without a texture");
    EXPECT_ERROR(config_with({cases, "channels.ct.features=pair", "channels.t1.features=pair",
                              R"(extra_features=["intensity"])"}),
                 "each channel has its own");
    EXPECT_ERROR(config_with({cases, "channels.pet.haralick.window=3"}), "names \"pet\", but");
    EXPECT_ERROR(config_with({cases, "channels.ct.som.rows=3"}), "same for all channels");
    EXPECT_ERROR(config_with({cases, "channels.ct.preprocess.resample_mm=[1,1,1]"}),
                 "must be the same");
    EXPECT_ERROR(config_with({cases, "channels.ct.haralick.levels.width=3"}),
                 "channels.ct: .*no effect");
}

}  // namespace
}  // namespace chasm::test::pipeline_config_tests
