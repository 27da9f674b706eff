// The maps, and what is measured in the habitats.

#include <fmt/ranges.h>

#include "habitat/features.hpp"
#include "habitat/region_descriptors.hpp"
#include "pipeline/methods/prose.hpp"

namespace chasm::pipeline::methods {
namespace {

bool is_pair(const Json& name) {
    return name.get<std::string>().starts_with("pair");
}

bool takes_windows(const Json& name) {
    return habitat::has_texture({.features = {name.get<std::string>()}});
}

std::string level_words(const Keys& keys, const std::string& unit) {
    const std::string count = keys.words("haralick.levels.count");
    return choose(
        keys["haralick.levels.mode"],
        {{"full", "the images' full dynamic range, without binning"},
         {"bin_width", fmt::format("a fixed bin width of {} that started {}",
                                   in_unit(keys.words("haralick.levels.width"), unit),
                                   keys["haralick.levels.origin"] == "region"
                                       ? "below the region's minimum"
                                       : "at " + keys.words("haralick.levels.origin"))},
         {"bin_count",
          count + " bins over each region's range" +
              when(keys.has("haralick.levels.fence"),
                   fmt::format(", limited to {} interquartile ranges beyond its quartiles",
                               keys.words("haralick.levels.fence")))},
         {"linear", count + " gray levels over each image's range"}});
}

std::string window_words(const Keys& keys) {
    const bool is_cube = keys["haralick.dimensions"] == 3;
    const bool in_mm = keys.has("haralick.window_mm");
    Sentences sizes;
    for (const Json& side : items_of(keys[in_mm ? "haralick.window_mm" : "haralick.window"])) {
        sizes.push_back(
            fmt::format("{}", fmt::join(Sentences(is_cube ? 3 : 2, in_words(side)), " × ")));
    }
    const std::string plane = choose(
        keys["haralick.plane"], {{"auto", "the plane of thick slices, or else the axial plane"},
                                 {"file", "the plane of the stored slices"}});
    return fmt::format(
        "windows of {} {}{}, {}", listed(sizes), in_mm ? "mm" : "voxels",
        when(!is_cube,
             " in " + (plane.empty() ? "the image's " + keys.words("haralick.plane") + " plane"
                                     : plane)),
        keys.has("haralick.masked")
            ? "restricted to the region"
            : "which saw the tissue around the region, and " +
                  choose(
                      keys["haralick.padding"],
                      {{"symmetric", "its mirror image"}, {"zero", "zeros"}, {"none", "nothing"}}) +
                  " beyond the image's edge");
}

std::string pair_words(const Keys& keys) {
    const Json& directions = keys["haralick.directions"];
    const std::string along =
        directions == "all"
            ? (keys["haralick.dimensions"] == 3 ? "all 13 directions" : "all 4 directions")
            : "the directions " + in_words(directions) +
                  when(!directions.empty() && directions[0].is_number(), " degrees");
    return fmt::format(
        "co-occurrence matrices (Haralick et al. 1973) were {}, with pairs {}, and were {}",
        keys.has("haralick.symmetric") ? "symmetric" : "asymmetric",
        keys.has("haralick.offsets") ? fmt::format("at all offsets of {} voxels and runs along {}",
                                                   keys.words("haralick.offsets"), along)
                                     : fmt::format("at a distance of {} in voxels along {}",
                                                   keys.words("haralick.distance"), along),
        keys["haralick.aggregation"] == "merged"
            ? "merged before features were taken"
            : "measured for each direction, and the features averaged");
}

}  // namespace

std::string feature_words(const Json& names) {
    Sentences sets;
    Sentences single;
    for (const Json& name : items_of(names)) {
        const std::string own = choose(
            name, {{"all", "the features of all families"},
                   {"chasm", "the 16 Haralick features of the CHASM method"},
                   {"ibsi", "the 25 co-occurrence features"},
                   {"glcm", "the 25 co-occurrence features"},
                   {"firstorder", "18 first-order features"},
                   {"glrlm", "16 run-length features"},
                   {"glszm", "16 size-zone features"},
                   {"gldm", "14 dependence features"},
                   {"ngldm", "the neighboring gray-level dependence features"},
                   {"ngtdm", "5 neighborhood gray-tone difference features"},
                   {"histogram", "the intensity histogram features"},
                   {"statistics", "the intensity statistics"},
                   {"shape", "the 3D shape features"},
                   {"shape2d", "the 2D shape features"},
                   {"pyradiomics",
                    "PyRadiomics' first-order, co-occurrence, run-length, size-zone, "
                    "dependence and gray-tone difference features"},
                   {"pair", "the mean, roughness, grain and skew of voxel pairs"},
                   {"intensity", "the intensity"},
                   {"local_difference", "the difference from a moving average along its row"},
                   {"chi_square", "the local chi-square distance"}});
        (own.empty() ? single : sets).push_back(own.empty() ? name.get<std::string>() : own);
    }
    std::ranges::for_each(single, [](std::string& name) { std::ranges::replace(name, '_', ' '); });
    sets.push_back(when(!single.empty(),
                        (single.size() > 1 ? "the features " : "the feature ") + listed(single)));
    return listed(sets);
}

std::string filter_words(const Json& filter, bool is_described, bool as_pyradiomics) {
    const Json given = filter.is_string() ? Json{{"type", filter}} : filter;
    const Keys keys{given};
    const auto value = [&](const char* key, const Json& otherwise = {}) {
        return in_words(given.value(key, otherwise));
    };
    const std::string type = keys.words("type");
    const bool is_theirs = is_described && as_pyradiomics && (type == "log" || type == "wavelet");
    const bool is_turned = type == "gabor" && (!keys.has("angle") || keys.has("angle_step"));
    const std::string pooling = value("invariance", is_turned ? "mean" : "none");
    const std::map<std::string, Sentences> standard{
        {"mean", {"a mean filter", value("size", 3) + " voxels wide"}},
        {"log",
         {"a Laplacian of Gaussian", "σ " + value("sigma_mm") + " mm",
          is_theirs ? "recursive" : "cut at " + value("truncate", 4) + " σ"}},
        {"laws",
         {"Laws' kernels " + value("kernels"),
          when(keys.has("energy"), "energy over a distance of " + value("energy") + " voxels")}},
        {"gabor",
         {"a Gabor filter's modulus", "σ " + value("sigma_mm") + " mm",
          "wavelength " + value("wavelength_mm") + " mm", "γ " + value("gamma", 1),
          "cut at " + value("truncate", 4) + " σ",
          pooling == "none" ? "angle " + value("angle", 0) + "°"
                            : "angles in steps of " + value("angle_step", 45) + "°"}},
        {"wavelet",
         {"the undecimated " + value("family", "coif1") + " wavelet", "level " + value("level", 1),
          when(keys.has("start_level"), "from level " + value("start_level")),
          keys.has("band") ? "band " + value("band") : "all bands"}},
        {"simoncelli", {"Simoncelli's wavelet", "level " + value("level", 1)}},
        {"gradient", {"the gradient's magnitude"}}};
    const bool is_spatial = standard.contains(type);
    Sentences parts =
        is_spatial
            ? standard.at(type)
            : Sentences{"the " + (type == "squareroot" ? "square root" : type) + " of each voxel"};
    const bool is_flat = keys["dimensions"] == 2 || value("band").size() == 2 ||
                         (keys.has("kernels") && value("kernels").size() == 4);
    parts.insert(
        parts.end(),
        {when(is_spatial, is_flat ? "2D" : "3D"),
         when(pooling != "none",
              (pooling == "max" ? "maximum" : "mean") + std::string(" over rotations")),
         when(is_spatial && !is_theirs,
              (type == "simoncelli" ? "periodic" : value("padding", "mirror")) + " padding"),
         when(is_described, keys.has("bin_width")
                                ? "bin width " + value("bin_width")
                                : value("bin_count", 32) + " bins over the region's range"),
         when(is_spatial && !is_theirs && type != "gradient", "Whybra et al. 2024")});
    std::erase(parts, "");
    return parts.front() +
           when(parts.size() > 1,
                fmt::format(" ({})", fmt::join(parts.begin() + 1, parts.end(), "; ")));
}

Sentences feature_sentences(const Subject& subject) {
    const Keys keys = subject.keys();
    const std::vector<Json> names = items_of(keys["features"]);
    const bool has_texture = std::ranges::any_of(names, takes_windows);
    const bool has_standard = std::ranges::any_of(
        names, [](const Json& own) { return takes_windows(own) && !is_pair(own); });
    return {
        names.empty() ? "no features were computed"
                      : "each voxel was described by " + feature_words(keys["features"]),
        when(has_standard,
             "standard texture features followed the definitions of the IBSI (Zwanenburg et al. "
             "2020)"),
        when(std::ranges::any_of(names, is_pair),
             "the features of voxel pairs are chasm's own functions of standard co-occurrence "
             "features (Zwanenburg et al. 2020), and are not part of that standard: the mean is "
             "the joint average, roughness is ln(dissimilarity + ½), grain is ½ ln((sum variance + "
             "½)/(contrast + ½)), and skew is asinh(cluster shade/(sum variance + ½)^1.5)"),
        when(has_texture, "texture was measured in " + window_words(keys)),
        when(has_texture, "it took " + level_words(keys, subject.unit()) +
                              when(!has_standard && keys["haralick.levels.mode"] == "full",
                                   " (fractional values were rounded to 1,024 to 2,048 steps over "
                                   "the region's range)")),
        when(has_texture, pair_words(keys)),
        when(keys.has("haralick.energy_shift") && keys["haralick.energy_shift"] != 0,
             "values were raised by " + keys.words("haralick.energy_shift") +
                 " for the first-order energies"),
        when(!names.empty() && keys.has("scaling.center_cases"),
             "each case's median was subtracted from each feature"),
        when(!names.empty() && subject.channel().weight != 1,
             "the scaled features were multiplied by " + keys.words("weight"))};
}

Sentences measure_sentences(const MethodFacts& facts) {
    const Keys keys{facts.config.resolved};
    const Keys first = Subject{facts, 0}.keys();
    const bool is_cube = first["haralick.dimensions"] == 3;
    const bool has_descriptors = !facts.config.method.descriptors.empty();
    const std::string aggregation =
        choose(keys["region_features"] == "auto" ? Json(is_cube ? "3d_merged" : "2.5d_merged")
                                                 : keys["region_features"],
               {{"2d_averaged", "2D, averaged over slices and directions"},
                {"2d_slice_merged", "2D, merged over directions and averaged over slices"},
                {"2.5d_direction_merged", "2.5D, merged over slices and averaged over directions"},
                {"2.5d_merged", "2.5D, merged over slices and directions"},
                {"3d_averaged", "3D, averaged over directions"},
                {"3d_merged", "3D, merged over directions"}});
    const bool has_matrices =
        facts.config.method.region_features &&
        std::ranges::any_of(facts.config.method.channels,
                            [](const habitat::Channel& own) { return habitat::has_texture(own); });
    return {
        ("for each habitat, its volume, its share of the region, its connected pieces, its mean "
         "depth below the surface, its contact with the other habitats (Wu et al. 2018) and the "
         "distribution of each image's values were measured on the working grid"),
        when(has_matrices,
             "the 25 co-occurrence features of the IBSI (Zwanenburg et al. 2020) were computed for "
             "the whole region and for each habitat"),
        when(has_descriptors,
             fmt::format("the region, each lesion and each habitat were described by {}, as the "
                         "IBSI defines them (Zwanenburg et al. 2020)",
                         feature_words(keys.has("descriptors") ? keys["descriptors"]
                                                               : Json("pyradiomics")))),
        when((has_matrices || has_descriptors) && !aggregation.empty(),
             "their matrices were " + aggregation),
        when(keys.has("rings_mm"),
             fmt::format("peritumoral rings held the voxels outside the region within {} mm of it",
                         keys.words("rings_mm"))),
        when(facts.columns > 0,
             fmt::format(
                 "this gave {} for each case, of which those of an absent habitat were left empty",
                 counted(static_cast<std::int64_t>(facts.columns), "measure")))};
}

Sentences descriptor_sentences(const Subject& subject) {
    const habitat::Settings& method = subject.facts.config.method;
    const Keys keys = subject.keys();
    habitat::FeatureLayout layout;
    for (const habitat::ChannelKind& kind : subject.facts.kinds) {
        layout.usual_bin_widths.push_back(kind.unit == "SUV" ? habitat::suv_bin_width : 0);
    }
    const auto bins = descriptor_bins(layout, {subject.index, nullptr, 0}, method);
    std::string levels = level_words(keys, subject.unit());
    if (bins) {
        levels =
            bins->width > 0 && bins->mode == windowing::LevelMode::bin_width
                ? fmt::format("a fixed bin width of {} that started below the region's minimum",
                              in_unit(in_words(bins->width), subject.unit()))
                : fmt::format("{} bins over the region's range", bins->count);
    }
    Sentences filters;
    for (const Json& own : items_of(keys["filters"])) {
        filters.push_back(filter_words(own, true, method.as_pyradiomics()));
    }
    const bool is_measured =
        !method.descriptors.empty() || (method.region_features && has_texture(subject.channel()));
    return {when(is_measured, "the features of regions took " + levels),
            when(is_measured && (subject.facts.config.describes || !has_texture(subject.channel())),
                 pair_words(keys)),
            when(!filters.empty(), "the descriptors were also taken after " + listed(filters))};
}

}  // namespace chasm::pipeline::methods
