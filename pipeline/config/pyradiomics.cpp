#include "pipeline/config/pyradiomics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "filters/wavelets.hpp"
#include "habitat/features.hpp"
#include "io/text.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/config/filter_keys.hpp"
#include "pipeline/config/yaml_entries.hpp"

namespace chasm::pipeline {
namespace {

constexpr const char* mcc_name = "maximal_correlation_coefficient";

/// PyRadiomics passes over these.
constexpr std::array retired_features{"glcm_Dissimilarity",
                                      "glcm_Homogeneity1",
                                      "glcm_Homogeneity2",
                                      "glcm_SumVariance",
                                      "gldm_GrayLevelNonUniformityNormalized",
                                      "gldm_DependencePercentage"};

/// All that it computes, and first those that it does unasked.
std::vector<habitat::RegionFeature> their_features(bool usual) {
    std::vector<std::string> names{"pyradiomics", mcc_name, "shape", "shape2d"};
    if (!usual) {
        names.insert(names.end(), {"firstorder_standard_deviation", "shape_compactness_1",
                                   "shape_compactness_2", "shape_spherical_disproportion"});
    }
    std::vector<habitat::RegionFeature> features = habitat::region_features_named(names);
    std::ranges::sort(features, {}, pyradiomics_name);
    return features;
}

/// With a set in place of all its features.
std::vector<std::string> shortened(std::vector<std::string> names) {
    for (const std::string set :
         {"pyradiomics", "firstorder", "gldm", "glrlm", "glszm", "ngtdm", "shape", "shape2d"}) {
        const std::vector<habitat::RegionFeature> members = habitat::region_features_named({set});
        const auto is_member = [&](const std::string& name) {
            return std::ranges::count(members, name, &habitat::RegionFeature::name) > 0;
        };
        if (std::ranges::count_if(names, is_member) == std::ssize(members)) {
            *std::ranges::find_if(names, is_member) = set;
            std::erase_if(names, is_member);
        }
    }
    return names;
}

/// As the keys of a filter.
Json bins_in(Entries& settings) {
    const double width = settings.number("binWidth", 25);
    const std::optional<int> count =
        settings.has("binCount") ? std::optional(settings.whole("binCount", 0)) : std::nullopt;
    settings.take("binCount");
    return count ? Json{{"bin_count", *count}} : Json{{"bin_width", width}};
}

class Translator {
public:
    Translator(const YAML::Node& file, Purpose purpose) : purpose_(purpose) {
        Entries sections;
        sections.add(file, "the file");
        settings_.add(sections.take("setting"), "setting");
        if (const YAML::Node own = sections.take("voxelSetting"); purpose == Purpose::study) {
            settings_.add(own, "voxelSetting");
        }
        config()["label"] = settings_.whole("label", 1);
        take_image_types(sections.take("imageType"));
        take_features(sections.take("featureClass"));
        take_window();
        take_normalizing();
        take_resampling();
        take_resegmenting();
        take_the_rest();
        for (const auto& [name, node] : sections.left) {
            unmatched(name,
                      "the file's sections are setting, voxelSetting, imageType and featureClass");
        }
        problems_.throw_if_any<UsageError>();
        if (config()["features"] == Json::array({"intensity"})) {
            config().erase("haralick");
        }
    }

    Translation result{{{"version", 1}, {"output", "results"}, {"conventions", "pyradiomics"}}};

private:
    Json& config() { return result.config; }
    Json& haralick() { return config()["haralick"]; }
    Json& preprocess() { return config()["preprocess"]; }
    void unmatched(const std::string& name, const std::string& reason) {
        problems_.attempt([&] {
            throw UsageError(
                fmt::format("{} cannot be matched: {}; correct it, or remove it", name, reason));
        });
    }

    void take_log(Json filter, Entries& own) {
        const std::vector<std::string> texts = Entries(own).take(
            "sigma", std::vector<std::string>{}, "a list of numbers, such as [1, 2]");
        const std::vector<double> sigmas = own.numbers("sigma");
        for (std::size_t at = 0; at < sigmas.size(); ++at) {
            // As Python prints what YAML has made of it.
            const bool is_float = texts[at].find_first_of(".eE") != std::string::npos;
            std::string text = fmt::format(
                "{}{}", sigmas[at], is_float && sigmas[at] == std::floor(sigmas[at]) ? ".0" : "");
            std::ranges::replace(text, '.', '-');
            result.images.push_back("log-sigma-" + text + "-mm-3D");
        }
        if (sigmas.empty()) {
            result.notes.emplace_back("LoG has no sigma, so it gives no image, as in PyRadiomics");
        } else {
            filter["sigma_mm"] = sigmas;
            config()["filters"].push_back(filter);
        }
    }

    void take_wavelet(Json filter, Entries& own) {
        const std::string family = own.word("wavelet", "coif1");
        const int levels = own.whole("level", 1);
        const int start = own.whole("start_level", 0);
        if (const auto known = filters::wavelet_families();
            std::ranges::count(known, family) == 0 || levels < 1 || levels > 8) {
            unmatched("wavelet " + family,
                      fmt::format("chasm has the levels 1 to 8 of {}", fmt::join(known, ", ")));
            return;
        }
        filter.update({{"family", family}, {"dimensions", is_flat_ ? 2 : 3}});
        if (start != 0) {
            filter["start_level"] = start;
        }
        for (int level = 1; level <= levels; ++level) {
            filter["level"] = level;
            filter.erase("band");
            Json bands;
            for (const habitat::DescribedFilter& each :
                 described_filters_from(filter, habitat::Conventions::pyradiomics)) {
                // Only the last level keeps its approximation.
                if (const std::string& band = each.filter.band;
                    level == levels || band.find('H') != std::string::npos) {
                    bands.push_back(band);
                    result.images.push_back(
                        fmt::format("wavelet{}-{}", level > 1 ? std::to_string(level) : "", band));
                }
            }
            config()["filters"].emplace_back(filter).update(level < levels ? Json{{"band", bands}}
                                                                           : Json::object());
        }
    }

    void take_image_type(const std::string& type, const YAML::Node& listed, bool is_alone) {
        Entries custom;
        custom.add(listed, type);
        for (const auto& [name, node] : custom.left) {
            if (is_alone && std::ranges::count(
                                std::array{"distances", "force2D", "force2Ddimension", "gldm_a",
                                           "symmetricalGLCM", "voxelArrayShift", "weightingNorm"},
                                name) > 0) {
                settings_.left.erase(name);
                settings_.left.emplace(name, node);
            } else if (!is_of_an_image(name) &&
                       !(settings_.has(name) &&
                         YAML::Dump(settings_.left.at(name)) == YAML::Dump(node))) {
                unmatched(fmt::format("{} under {}", name, type),
                          "it must be the same for all images, under setting");
            }
        }
        is_flat_ = Entries(settings_).flag("force2D", false);

        is_flat_ = is_flat_ || purpose_ == Purpose::picture;
        Entries own = settings_;
        own.add(listed, type);
        Json filter = bins_in(own);
        filter["type"] = io::lower_case(type);
        if (type == "Original") {
            result.images.front() = "original";
            bins_ = filter;
        } else if (type == "LoG") {
            take_log(filter, own);
        } else if (type == "Wavelet") {
            take_wavelet(filter, own);
        } else if (std::ranges::count(
                       std::array{"Square", "SquareRoot", "Logarithm", "Exponential", "Gradient"},
                       type) == 0) {
            unmatched("imageType " + type,
                      "chasm has Original, LoG, Wavelet, Square, SquareRoot, Logarithm, "
                      "Exponential and Gradient");
        } else if (type == "Gradient" && !own.flag("gradientUseSpacing", true)) {
            unmatched("gradientUseSpacing", "gradients are always by the mm");
        } else {
            config()["filters"].push_back(filter);
            result.images.push_back(filter["type"]);
        }
    }

    static bool is_of_an_image(const std::string& name) {
        return name.starts_with("lbp") ||
               std::ranges::count(std::array{"binWidth", "binCount", "sigma", "wavelet", "level",
                                             "start_level", "gradientUseSpacing"},
                                  name) > 0;
    }

    void take_image_types(const YAML::Node& listed) {
        Entries types;
        types.add(listed, "imageType");
        Entries usual = settings_;
        bins_ = bins_in(usual);
        if (types.left.empty()) {
            take_image_type("Original", {}, true);
        }
        for (const auto& [type, node] : types.left) {
            take_image_type(type, node, types.left.size() == 1);
        }
        std::erase_if(settings_.left,
                      [](const auto& entry) { return is_of_an_image(entry.first); });
        haralick()["levels"] =
            bins_.contains("bin_count")
                ? Json{{"mode", "bin_count"}, {"count", bins_["bin_count"]}}
                : Json{{"mode", "bin_width"}, {"width", bins_["bin_width"]}, {"origin", "region"}};
    }

    /// With no `names`, those that PyRadiomics computes of the class.
    void take_class(const std::string& family, const std::vector<std::string>& names,
                    std::vector<std::string>& chosen) {
        const std::vector<habitat::RegionFeature> known = their_features(names.empty());
        const auto add = [&](const habitat::RegionFeature& feature) {
            if (std::ranges::count(chosen, feature.name) == 0) {
                chosen.push_back(feature.name);
            }
        };
        for (const habitat::RegionFeature& feature : known) {
            if (names.empty() && pyradiomics_name(feature).starts_with(family + "_")) {
                add(feature);
            }
        }
        for (const std::string& name : names) {
            const std::string whole = fmt::format("{}_{}", family, name);
            if (const auto found = std::ranges::find(known, whole, pyradiomics_name);
                found != known.end()) {
                add(*found);
            } else if (std::ranges::count(retired_features, whole) == 0) {
                unmatched(fmt::format("{} {}", family, name), "chasm has no such feature");
            }
        }
    }

    void take_features(const YAML::Node& listed) {
        Entries classes;
        classes.add(listed, "featureClass");
        const bool all = classes.left.empty();
        std::vector<std::string> chosen;
        for (const std::string family :
             {"shape", "shape2D", "firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm"}) {
            const bool is_wanted = all ? family != "shape2D" || purpose_ != Purpose::study
                                       : classes.left.contains(family);
            const auto names =
                classes.take(family, std::vector<std::string>{}, "a list of features");
            // PyRadiomics passes over the 2D shape unless it is forced to 2D, and over a picture's
            // other.
            if (is_wanted && (family != "shape2D" || is_flat_) &&
                (family != "shape" || purpose_ != Purpose::picture)) {
                take_class(family, names, chosen);
            }
        }
        for (const auto& [name, node] : classes.left) {
            unmatched("featureClass " + name, "chasm has no such class");
        }
        const std::vector<habitat::RegionFeature> features = habitat::region_features_named(chosen);
        const std::vector<std::string> mapped = habitat::feature_choices();
        std::vector<std::string> maps = chosen;
        std::erase_if(
            maps, [&](const std::string& name) { return std::ranges::count(mapped, name) == 0; });
        if (std::ranges::count(chosen, mcc_name) > 0 &&
            std::ranges::count(habitat::region_features_named(maps), nullptr,
                               &habitat::RegionFeature::declaration) == 0) {
            maps.emplace_back("correlation");
        }
        has_directions_ = std::ranges::any_of(features, [](const auto& own) {
            return own.declaration == nullptr || own.is_of(texture::Group::runs);
        });
        if (std::ranges::any_of(chosen,
                                [](const std::string& name) {
                                    return name.ends_with("energy") && name.starts_with("first");
                                }) ||
            std::ranges::count(chosen, "firstorder_root_mean_squared") > 0) {
            haralick()["energy_shift"] = settings_.number("voxelArrayShift", 0);
        }
        if (std::ranges::all_of(features,
                                [](const auto& own) { return own.is_of(texture::Group::shape); })) {
            config().erase("filters");
            result.images.resize(1);
        }
        if (maps.empty()) {
            result.notes.emplace_back(
                "none of these features has a map, so habitats are found in the intensity");
        }
        config()["features"] = maps.empty() ? Json::array({"intensity"}) : Json(shortened(maps));
        config()["descriptors"] = shortened(chosen);
    }

    void take_window() {
        // Of a picture, force2D drops one of the two axes that it has.
        const bool drops_axis = settings_.flag("force2D", false) && purpose_ == Purpose::picture;
        if (drops_axis && std::ranges::any_of(result.images, [](const std::string& name) {
                return name.starts_with("wavelet");
            })) {
            unmatched("force2D",
                      "the image has only two axes, and wavelets along one alone are missing");
        }
        const std::int64_t window = 2 * std::int64_t{settings_.whole("kernelRadius", 1)} + 1;
        haralick().update({{"window", window}, {"dimensions", is_flat_ ? 2 : 3}, {"masked", true}});
        if (const int across = settings_.whole("force2Ddimension", 0); across < 0 || across > 2) {
            throw UsageError("force2Ddimension must be 0, 1 or 2");
        } else if (is_flat_) {
            haralick()["plane"] = std::array{"xy", "xz", "yz"}.at(
                purpose_ != Purpose::picture ? across : (drops_axis ? std::min(across + 1, 2) : 0));
        }
        if (!settings_.flag("maskedKernel", true)) {
            unmatched("maskedKernel", "chasm's bins always come from the region's values");
        }
        const auto distances =
            settings_.take("distances", std::vector{1}, "a list of whole numbers, such as [1, 2]");
        const int widest = distances.empty() ? 0 : std::ranges::max(distances);
        if (widest > (is_flat_ ? 10 : 3)) {
            unmatched("distances", "chasm has those up to 3, or 10 with force2D");
        } else if (widest >= window && window >= 3) {
            haralick()["window"] = (widest + 1) | 1;
            result.notes.emplace_back("the maps' window is widened to hold the distances");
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
            if (norm != "no_weighting") {
                unmatched("weightingNorm " + norm,
                          "chasm merges directions with equal weights, as no_weighting does");
            }
        }
        if (!config()["descriptors"].empty()) {
            config()["region_features"] =
                is_flat_ ? (norm.empty() ? "2.5d_direction_merged" : "2.5d_merged")
                         : (norm.empty() ? "3d_averaged" : "3d_merged");
        }
    }

    void take_normalizing() {
        const double scale = settings_.number("normalizeScale", 1);
        const double most = settings_.number("removeOutliers", INFINITY);
        if (settings_.flag("normalize", false)) {
            preprocess().update({{"normalize", "zscore"}, {"normalize_over", "image"}});
            config()["pyradiomics"].update(
                {{"normalize_scale", scale},
                 {"remove_outliers", std::isinf(most) ? Json() : Json(most)}});
        }
    }

    void take_resampling() {
        static const std::map<std::string, std::string> methods{
            {"sitkNearestNeighbor", "nearest"}, {"1", "nearest"},
            {"sitkLinear", "linear"},           {"2", "linear"},
            {"sitkBSpline", "bspline"},         {"3", "bspline"}};
        const std::vector<double> spacing = settings_.numbers("resampledPixelSpacing");
        // An empty interpolator switches resampling off.
        const bool resamples = !spacing.empty() && (settings_.has("interpolator") ||
                                                    !settings_.left.contains("interpolator"));
        const std::string method = settings_.word("interpolator", "sitkBSpline");
        const int pad = settings_.whole("padDistance", 5);
        preprocess().update({{"resample_mm", nullptr}, {"mask_interpolation", "nearest"}});
        if ((settings_.flag("preCrop", false) || resamples) && config().contains("filters")) {
            config()["pyradiomics"]["pad_distance"] = pad;
        }
        if (!resamples) {
            return;
        }
        if (spacing.size() != 2 && spacing.size() != 3) {
            throw UsageError("resampledPixelSpacing must have a number for each axis");
        }
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const bool kept = axis >= spacing.size() || spacing[axis] == 0;
            preprocess()["resample_mm"].push_back(kept ? Json() : Json(spacing[axis]));
        }
        if (methods.contains(method)) {
            preprocess().update({{"align", "corner"},
                                 {"interpolation", methods.at(method)},
                                 {"round", "truncate"}});
        } else {
            unmatched("interpolator " + method,
                      "chasm has sitkBSpline, sitkLinear and sitkNearestNeighbor");
        }
    }

    void take_resegmenting() {
        std::vector<double> range = settings_.numbers("resegmentRange");
        const std::string mode = settings_.word("resegmentMode", "absolute");
        const bool of_shape = settings_.flag("resegmentShape", false);
        if (range.size() > 2) {
            throw UsageError("resegmentRange must have one number or two");
        }
        if (!choice_named<habitat::RangeMode>(mode)) {
            throw UsageError("resegmentMode must be absolute, relative or sigma");
        }
        std::ranges::sort(range);
        if (!range.empty()) {
            preprocess().update({{"range", {range[0], range.size() > 1 ? Json(range[1]) : Json()}},
                                 {"range_mode", mode}});
            config()["pyradiomics"]["resegment_shape"] = of_shape;
        }
    }

    void take_the_rest() {
        if (settings_.number("gldm_a", 0) != 0) {
            unmatched("gldm_a", "only neighbors of the same level are dependent");
        }
        if (settings_.whole("label_channel", 0) != 0) {
            unmatched("label_channel", "give each case its segment's name as the label");
        }
        if (settings_.has("minimumROISize") || settings_.has("minimumROIDimensions")) {
            result.notes.emplace_back("a study refuses no region or habitat for its size");
        }
        result.too_few_voxels = settings_.whole("minimumROISize", 0);
        result.least_dimensions = settings_.whole("minimumROIDimensions", 2);
        for (const auto& [name, node] : settings_.left) {
            // These change no value inside a region.
            if (std::ranges::count(std::array{"additionalInfo", "correctMask", "geometryTolerance",
                                              "initValue", "voxelArrayShift", "voxelBatch"},
                                   name) == 0) {
                unmatched(name, "PyRadiomics has no such setting");
            }
        }
    }

    Purpose purpose_;
    Entries settings_;
    Problems problems_;
    /// Of the original image.
    Json bins_;
    bool is_flat_ = false;
    bool has_directions_ = true;
};

}  // namespace

Translation translate_pyradiomics(const std::string& yaml, Purpose purpose) {
    YAML::Node parameters;
    try {
        parameters = YAML::Load(yaml);
    } catch (const YAML::Exception& error) {
        throw UsageError(fmt::format("line {}: {}; correct the YAML there, and indent with spaces",
                                     error.mark.line + 1, error.msg));
    }
    if (parameters.IsNull()) {
        throw UsageError("it is empty; for PyRadiomics' defaults, write the line \"setting: {}\"");
    }
    Translation translation = Translator(parameters, purpose).result;
    in_context("in chasm's terms", [&] {
        // As it will be read: whole numbers are integers.
        translation.config = parse_json(translation.config.dump());
        settings_from(resolve(translation.config, {}), {});
    });
    return translation;
}

std::string read_parameters(const std::filesystem::path& file) try {
    // yaml-cpp takes no lone carriage return for the end of a line.
    std::string text = io::read_text(file, 1);
    if (text.find('\n') == std::string::npos) {
        std::ranges::replace(text, '\r', '\n');
    }
    return text;
} catch (const Error& error) {
    throw UsageError(error.what());
}

std::string pyradiomics_name(const habitat::RegionFeature& feature) {
    static const std::map<std::string, std::string> renamed{
        {"angular_second_moment", "JointEnergy"},
        {"inverse_difference", "Id"},
        {"inverse_difference_moment", "Idm"},
        {"inverse_difference_normalized", "Idn"},
        {"inverse_difference_moment_normalized", "Idmn"},
        {"information_correlation_1", "Imc1"},
        {"information_correlation_2", "Imc2"},
        {"joint_maximum", "MaximumProbability"},
        {"joint_variance", "SumSquares"},
        {mcc_name, "MCC"}};
    if (renamed.contains(feature.name)) {
        return "glcm_" + renamed.at(feature.name);
    }
    std::string name;
    bool starts_word = false;
    for (const char letter : feature.full_name()) {
        if (letter != '_' || name.find('_') == std::string::npos) {
            name += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
        }
        starts_word = letter == '_' || std::isdigit(letter) != 0;
    }
    return name;
}

}  // namespace chasm::pipeline
