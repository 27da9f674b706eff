#include "pipeline/methods/methods.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "pipeline/config/keys.hpp"

namespace chasm::test::pipeline_methods_tests {
namespace {

using namespace pipeline;
using testing::HasSubstr;
using Assignments = std::vector<std::string>;

/// Nothing if the keys are refused.
std::optional<std::string> text_with(const Assignments& assignments) try {
    const Config config = study_config(
        parse_json(
            R"({"cases": [{"id": "a", "images": {"a": "a.nii", "b": "b.nii"}, "mask": "m.nii",
                       "reference_mask": "r.nii"}], "output": "out"})"),
        {assignments.begin(), assignments.end()}, "study");
    return methods_of(MethodFacts{config}).text();
} catch (const UsageError&) {
    return std::nullopt;
}

/// Keys that give a key its effect, and then two values of it.
std::vector<std::pair<Assignments, std::array<std::string, 2>>> trials_of(const std::string& path) {
    static const std::map<std::string, Assignments> needs{
        {"haralick.energy_shift", {"features=firstorder"}},
        {"haralick.levels.width", {"haralick.levels.mode=bin_width"}},
        {"haralick.levels.origin", {"haralick.levels.mode=bin_width", "haralick.levels.width=5"}},
        {"haralick.levels.count", {"haralick.levels.mode=bin_count"}},
        {"haralick.levels.mode", {"haralick.levels.count=8"}},
        {"haralick.levels.fence", {"haralick.levels.mode=bin_count", "haralick.levels.count=8"}},
        {"preprocess.range_mode", {"preprocess.range=[0.2,0.9]"}},
        {"preprocess.normalize", {"features=intensity"}},
        {"preprocess.normalize_over", {"features=intensity", "preprocess.normalize=mean"}},
        {"preprocess.align", {"preprocess.resample_mm=[1,1,1]"}},
        {"scaling.fence", {"scaling.method=zscore"}},
        {"supervoxels.compactness", {"supervoxels.count=9"}},
        {"som.learning_rate.start", {"som.mode=online"}},
        {"som.learning_rate.end", {"som.mode=online"}},
        {"som.learning_rate.decay", {"som.mode=online"}},
        {"clustering.cuts", {"recipe=thresholds"}},
        {"clustering.small_components", {"clustering.min_component=5"}},
        {"descriptor_bin_width", {"descriptors=glrlm"}},
        {"pyradiomics.pad_distance", {"conventions=pyradiomics"}},
        {"pyradiomics.resegment_shape", {"conventions=pyradiomics"}},
        {"pyradiomics.normalize_scale",
         {"conventions=pyradiomics", "features=intensity", "preprocess.normalize=zscore",
          "preprocess.normalize_over=image"}},
        {"pyradiomics.remove_outliers",
         {"conventions=pyradiomics", "features=intensity", "preprocess.normalize=zscore",
          "preprocess.normalize_over=image"}}};
    static const std::map<std::string, Assignments> values{
        {"features", {"contrast", "correlation", "pair"}},
        {"formula", {"a+b", "a*b"}},
        {"filter", {R"({"type":"mean","of":"a"})", R"({"type":"mean","of":"b"})"}},
        {"kinetic",
         {R"({"map":"area","of":"b"})", R"({"map":"wash_in","of":"b"})",
          R"({"map":"area","of":"b","baseline":2})"}},
        {"filters", {"wavelet", "mean", R"({"type":"mean","size":5})"}},
        {"descriptors", {"glrlm", "shape", "contrast"}},
        {"haralick.directions", {"all", "[0]", "[90]"}},
        {"haralick.offsets", {"[1]", "[2]"}},
        {"preprocess.resample_mm", {"null", "auto", "[1,1,1]", "[1,1,null]"}},
        {"preprocess.range", {"[0,1]", "[0,2]", "[null,2]"}},
        {"preprocess.clip_percentiles", {"[1,99]", "[2,99]"}},
        {"preprocess.round", {"true", "false", "auto", "truncate"}},
        {"preprocess.suv", {"auto", "false"}},
        {"region_features", {"none", "2d_averaged", "2.5d_merged", "3d_averaged", "3d_merged"}}};
    const Key& key = *find_key(path);
    Assignments tried{"3", "5", "2", "0.5", "0.05", "0.02", "true", "false"};
    if (values.contains(path)) {
        tried = values.at(path);
    } else if (key.type.contains("enum")) {
        tried.clear();
        std::ranges::transform(key.type["enum"], std::back_inserter(tried),
                               [](const Json& own) { return own.dump(); });
    }
    std::vector<std::pair<Assignments, std::array<std::string, 2>>> trials;
    for (const char* recipe : {"recipe=classic", "recipe=adaptive", "recipe=coherent"}) {
        Assignments base{recipe};
        if (needs.contains(path)) {
            base.insert(base.end(), needs.at(path).begin(), needs.at(path).end());
        }
        for (std::size_t at = 1; at < tried.size(); ++at) {
            trials.push_back({base, {tried[at - 1], tried[at]}});
        }
    }
    return trials;
}

TEST(Methods, EveryKeyThatChangesAResultChangesTheText) {
    for (const Key& key : config_keys()) {
        // Names and units are captions.
        if (!key.affects || key.affects == Stage::report) {
            continue;
        }
        const bool derives = key.path == "formula" || key.path == "filter" || key.path == "kinetic";
        int compared = 0;
        for (const auto& [base, values] : trials_of(key.path)) {
            std::array<std::optional<std::string>, 2> texts;
            for (std::size_t side = 0; side < 2; ++side) {
                Assignments all = base;
                all.push_back((derives ? "channels.c." : "") + key.path + "=" + values.at(side));
                texts.at(side) = text_with(all);
            }
            if (texts[0] && texts[1]) {
                ++compared;
                EXPECT_TRUE(texts[0] != texts[1])
                    << key.path << ": " << values[0] << " or " << values[1] << " with " << base[0];
            }
        }
        EXPECT_GT(compared, 0) << key.path << " needs an entry in trials_of()";
    }
}

TEST(Methods, ChannelsThatAgreeShareASentence) {
    const std::string text = text_with({"recipe=classic", "channels.b.haralick.window=5"}).value();
    EXPECT_EQ(text.find("16 Haralick"), text.rfind("16 Haralick"));
    EXPECT_THAT(text, HasSubstr("For a, texture was measured in windows of 9 × 9 voxels"));
    EXPECT_THAT(text, HasSubstr("For b, texture was measured in windows of 5 × 5 voxels"));
}

TEST(Methods, DefinesItsOwnFeaturesAndListsOnlyWhatItCites) {
    const std::string text = text_with({"recipe=coherent"}).value();
    EXPECT_THAT(text, HasSubstr("roughness is ln(dissimilarity + ½)"));
    EXPECT_THAT(text, HasSubstr("Kohonen T."));
    EXPECT_THAT(text, testing::Not(HasSubstr("Tustison")));
}

}  // namespace
}  // namespace chasm::test::pipeline_methods_tests
