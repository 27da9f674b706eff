#include "pipeline/cli/pyradiomics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <map>

#include "core/error.hpp"
#include "habitat/radiomics.hpp"
#include "io/text.hpp"
#include "pipeline/cli/yaml_entries.hpp"
#include "pipeline/config/config.hpp"

namespace chasm::cli {
namespace {

using pipeline::Json;

/// Empty if chasm lacks the feature.
std::string own_name(const std::string& family, const std::string& name) {
    static const std::map<std::string, std::string> renamed{
        {"JointEnergy", "angular_second_moment"},
        {"Id", "inverse_difference"},
        {"Idm", "inverse_difference_moment"},
        {"Idn", "inverse_difference_normalized"},
        {"Idmn", "inverse_difference_moment_normalized"},
        {"Imc1", "information_correlation_1"},
        {"Imc2", "information_correlation_2"},
        {"MaximumProbability", "joint_maximum"},
        {"SumSquares", "joint_variance"}};
    if (family == "glcm" && renamed.contains(name)) {
        return renamed.at(name);
    }
    for (const habitat::RegionFeature& feature : habitat::region_features_named({family})) {
        std::string joined = feature.name;
        std::erase(joined, '_');
        if (joined == io::lower_case(family == "glcm" ? name : family + name)) {
            return feature.name;
        }
    }
    return "";
}

class Translator {
public:
    explicit Translator(const YAML::Node& file) {
        Entries sections;
        sections.add(file, "the file");
        settings_.add(sections.take("setting"), "setting");
        settings_.add(sections.take("voxelSetting"), "voxelSetting");
        take_image_types(sections.take("imageType"));
        take_features(sections.take("featureClass"));
        config()["cases"] = {{{"id", "p01"},
                              {"image", "p01/ct.nii.gz"},
                              {"mask", "p01/mask.nii.gz"},
                              {"label", settings_.whole("label", 1)}}};
        take_levels();
        take_window();
        take_resampling();
        take_resegmenting();
        take_the_rest();
        for (const auto& [name, node] : sections.left) {
            unmatched(name,
                      "the file's sections are setting, voxelSetting, imageType and featureClass");
        }
        if (!has_maps_) {
            config().erase("haralick");
        }
    }

    Translation result{{{"version", 1}, {"output", "results"}}, {}};

private:
    Json& config() { return result.config; }
    Json& haralick() { return config()["haralick"]; }
    Json& preprocess() { return config()["preprocess"]; }
    void unmatched(const std::string& name, const std::string& reason) {
        result.remarks.push_back(fmt::format("warning: {} is not matched: {}", name, reason));
    }
    void note(const std::string& text) { result.remarks.push_back("note: " + text); }

    void take_image_types(const YAML::Node& listed) {
        Entries types;
        types.add(listed, "imageType");
        if (!types.left.empty() && !types.left.contains("Original")) {
            note("the config is for the Original image, which the file does not ask for");
        }
        settings_.add(types.take("Original"), "Original");
        for (const auto& [name, node] : types.left) {
            unmatched(
                "imageType " + name,
                "image filters are missing from chasm; give it the filtered image as a channel");
        }
    }

    /// With no `names`, those that PyRadiomics computes of the family.
    std::vector<std::string> features_of(const std::string& family,
                                         const std::vector<std::string>& names) {
        std::vector<std::string> own;
        if (names.empty() && family != "glcm") {
            return {family};
        }
        if (names.empty()) {
            unmatched("glcm MCC", "it is missing from chasm");
            for (const habitat::RegionFeature& feature :
                 habitat::region_features_named({"pyradiomics"})) {
                if (feature.declaration == nullptr) {
                    own.push_back(feature.name);
                }
            }
        }
        for (const std::string& name : names) {
            if (const std::string found = own_name(family, name); found.empty()) {
                unmatched(fmt::format("{} {}", family, name), "it is missing from chasm");
            } else if (std::ranges::count(own, found) == 0) {
                own.push_back(found);
            }
        }
        return own;
    }

    void take_features(const YAML::Node& listed) {
        Entries classes;
        classes.add(listed, "featureClass");
        const bool all = classes.left.empty();
        std::vector<std::string> maps;
        std::vector<std::string> shape;
        for (const std::string family :
             {"glcm", "firstorder", "gldm", "glrlm", "glszm", "ngtdm", "shape"}) {
            if (all || classes.left.contains(family)) {
                const auto names =
                    classes.take(family, std::vector<std::string>{}, "a list of features");
                std::ranges::copy(features_of(family, names),
                                  std::back_inserter(family == "shape" ? shape : maps));
            }
        }
        for (const auto& [name, node] : classes.left) {
            unmatched("featureClass " + name, "it is missing from chasm");
        }
        const auto names_of = [](const std::vector<std::string>& names) {
            std::vector<std::string> each;
            std::ranges::transform(habitat::region_features_named(names), std::back_inserter(each),
                                   &habitat::RegionFeature::name);
            return each;
        };
        if (std::ranges::count(names_of(maps), "firstorder_kurtosis") > 0) {
            note("firstorder Kurtosis is IBSI's excess kurtosis, 3 lower than PyRadiomics'");
        }
        if (!shape.empty()) {
            note(
                "shape features are descriptors of habitats, and have no maps; axis lengths divide "
                "by n - 1, and a ragged mask's mesh stays closed, where PyRadiomics' does not");
        }
        if (names_of(maps) == names_of({"pyradiomics"})) {
            maps = {"pyradiomics"};
        }
        has_maps_ = !maps.empty();
        has_directions_ =
            std::ranges::any_of(habitat::region_features_named(maps), [](const auto& own) {
                return own.declaration == nullptr || own.is_of(texture::Group::runs);
            });
        if (!has_maps_) {
            note("none of these features has a map, so habitats are found in the intensity");
        }
        config()["features"] = has_maps_ ? Json(maps) : Json::array({"intensity"});
        maps.insert(maps.end(), shape.begin(), shape.end());
        config()["descriptors"] = maps;
    }

    void take_levels() {
        const double scale = settings_.number("normalizeScale", 1);
        const bool drops_outliers = !settings_.take("removeOutliers").IsNull();
        double width = settings_.number("binWidth", 25);
        normalizes_ = settings_.flag("normalize", false);
        if (normalizes_) {
            preprocess()["normalize"] = "zscore";
            width /= scale;
            preprocess()["normalize_over"] = "image";
            if (scale != 1) {
                unmatched("normalizeScale",
                          "values keep the deviation 1, and bins are narrower by as much");
            }
            if (drops_outliers) {
                unmatched("removeOutliers", "no value is clipped");
            }
        }
        const bool by_count =
            settings_.left.contains("binCount") && !settings_.left["binCount"].IsNull();
        const int count = settings_.whole("binCount", 0);
        haralick()["levels"] =
            by_count ? Json{{"mode", "bin_count"}, {"count", count}}
                     : Json{{"mode", "bin_width"}, {"width", width}, {"origin", "region"}};
        if (const double shift = settings_.number("voxelArrayShift", 0); shift != 0) {
            haralick()["energy_shift"] = normalizes_ ? shift / scale : shift;
        }
    }

    void take_window() {
        const std::int64_t window = 2 * std::int64_t{settings_.whole("kernelRadius", 1)} + 1;
        const bool flat = settings_.flag("force2D", false);
        haralick().update({{"window", window},
                           {"dimensions", flat ? 2 : 3},
                           {"masked", settings_.flag("maskedKernel", true)}});
        if (const int across = settings_.whole("force2Ddimension", 0); across < 0 || across > 2) {
            throw UsageError("force2Ddimension must be 0, 1 or 2");
        } else if (flat) {
            haralick()["plane"] = std::array{"xy", "xz", "yz"}.at(across);
        }
        if (haralick()["masked"] == false) {
            haralick()["padding"] = "none";
            unmatched(
                "maskedKernel",
                "windows see beyond the region, but bins still come from the region's values");
        }
        auto distances =
            settings_.take("distances", std::vector{1}, "a list of whole numbers, such as [1, 2]");
        if (std::erase_if(distances, [&](int own) { return own > (flat ? 10 : 3); }) > 0) {
            unmatched("distances", "those above 3, or 10 with force2D, are left out");
            distances = distances.empty() ? std::vector{1} : distances;
        }
        if (!distances.empty() && std::ranges::max(distances) >= window && window >= 3) {
            haralick()["window"] = (std::ranges::max(distances) + 1) | 1;
            unmatched("kernelRadius",
                      fmt::format("the window is widened to {} to hold the distances",
                                  haralick()["window"].dump()));
        }
        const bool symmetric = settings_.flag("symmetricalGLCM", true);
        if (!symmetric) {
            haralick()["symmetric"] = false;
        }
        // Offsets have PyRadiomics' signs too.
        if (distances != std::vector{1} || !symmetric) {
            haralick()["offsets"] = distances;
        }
        const std::string norm = settings_.word("weightingNorm", "");
        if (!norm.empty() && has_directions_) {
            haralick()["aggregation"] = "merged";
        }
        if (!norm.empty() && norm != "no_weighting") {
            unmatched("weightingNorm", "directions are merged with equal weights");
        }
        if (!config()["descriptors"].empty()) {
            config()["region_features"] =
                flat ? (norm.empty() ? "2.5d_direction_merged" : "2.5d_merged")
                     : (norm.empty() ? "3d_averaged" : "3d_merged");
        }
    }

    void take_resampling() {
        static const std::map<std::string, std::string> methods{
            {"sitkNearestNeighbor", "nearest"}, {"1", "nearest"},
            {"sitkLinear", "linear"},           {"2", "linear"},
            {"sitkBSpline", "bspline"},         {"3", "bspline"}};
        const std::vector<double> spacing = settings_.numbers("resampledPixelSpacing");
        const std::string method = settings_.word("interpolator", "sitkBSpline");
        if (spacing.empty()) {
            return;
        }
        if (spacing.size() != 2 && spacing.size() != 3) {
            throw UsageError("resampledPixelSpacing must have a number for each axis");
        }
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const bool kept = axis >= spacing.size() || spacing[axis] == 0;
            preprocess()["resample_mm"].push_back(kept ? Json() : Json(spacing[axis]));
        }
        preprocess().update(
            {{"align", "corner"},
             {"interpolation", methods.contains(method) ? methods.at(method) : "bspline"},
             {"mask_interpolation", "nearest"},
             {"round", normalizes_ ? Json(false) : Json("truncate")}});
        if (!methods.contains(method)) {
            unmatched("interpolator " + method, "a cubic B-spline takes its place");
        }
        if (!normalizes_) {
            note(
                "resampledPixelSpacing is matched for images stored as integers, whose "
                "interpolated values PyRadiomics truncates; for images stored as floats, set "
                "preprocess.round to false, and for masks of one slice, that axis of "
                "preprocess.resample_mm to null");
        }
    }

    void take_resegmenting() {
        std::vector<double> range = settings_.numbers("resegmentRange");
        const std::string mode = settings_.word("resegmentMode", "absolute");
        const bool of_shape = settings_.flag("resegmentShape", false);
        if (range.size() > 2) {
            throw UsageError("resegmentRange must have one number or two");
        }
        if (mode != "absolute" && mode != "relative" && mode != "sigma") {
            throw UsageError("resegmentMode must be absolute, relative or sigma");
        }
        std::ranges::sort(range);
        if (range.empty()) {
            return;
        }
        if (mode == "absolute" && !normalizes_) {
            preprocess()["range"] = {range[0], range.size() > 1 ? Json(range[1]) : Json()};
        } else if (mode == "sigma" && range.size() == 2 && range[0] == -range[1]) {
            preprocess()["outlier_sigma"] = range[1];
        } else {
            unmatched("resegmentRange", fmt::format("with resegmentMode {}, chasm drops no voxel; "
                                                    "set preprocess.range, in the image's own unit",
                                                    mode));
            return;
        }
        if (!of_shape && config()["descriptors"].dump().find("shape") != std::string::npos) {
            unmatched("resegmentShape",
                      "a habitat's shape is that of its voxels, so it follows the range; chasm "
                      "radiomics gives the mask's own");
        }
    }

    void take_the_rest() {
        if (settings_.number("gldm_a", 0) != 0) {
            unmatched("gldm_a", "only neighbors of the same level are dependent");
        }
        if (settings_.whole("label_channel", 0) != 0) {
            unmatched("label_channel", "give each case its segment's name as the label");
        }
        if (!settings_.take("initValue").IsNull()) {
            unmatched("initValue", "maps are NaN outside the region");
        }
        std::vector<std::string> idle;
        for (const auto& [name, node] : settings_.left) {
            if (std::ranges::count(std::array{"additionalInfo", "correctMask", "geometryTolerance",
                                              "padDistance", "preCrop", "voxelBatch"},
                                   name) > 0) {
                idle.push_back(name);
            } else {
                unmatched(name, name.starts_with("minimumROI") ? "no region is refused for its size"
                                                               : "chasm has no such setting");
            }
        }
        if (!idle.empty()) {
            note(fmt::format("chasm has no need of {}", fmt::join(idle, ", ")));
        }
    }

    Entries settings_;
    bool has_maps_ = true;
    bool has_directions_ = true;
    bool normalizes_ = false;
};

}  // namespace

Translation translate_pyradiomics(const std::filesystem::path& file) try {
    // yaml-cpp takes no lone carriage return for the end of a line.
    std::string text = io::read_text(file, 1);
    if (text.find('\n') == std::string::npos) {
        std::ranges::replace(text, '\r', '\n');
    }
    return in_context(file.string(), [&] {
        YAML::Node parameters;
        try {
            parameters = YAML::Load(text);
        } catch (const YAML::Exception& error) {
            throw UsageError(
                fmt::format("line {}: {}; correct the YAML there, and indent with spaces",
                            error.mark.line + 1, error.msg));
        }
        if (parameters.IsNull()) {
            throw UsageError(
                "it is empty; for PyRadiomics' defaults, write the line \"setting: {}\"");
        }
        Translation translation = Translator(parameters).result;
        in_context("in chasm's terms", [&] {
            // As it will be read: whole numbers are integers.
            translation.config = pipeline::parse_json(translation.config.dump());
            pipeline::settings_from(pipeline::resolve(translation.config, {}), {});
        });
        return translation;
    });
} catch (const Error& error) {
    throw UsageError(error.what());
}

}  // namespace chasm::cli
