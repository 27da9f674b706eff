#include "texture/features.hpp"

#include <algorithm>

namespace chasm::texture {
namespace {

using enum windowing::Nature;

/// A name without its family, and a tag without its own.
struct Row {
    std::string_view name;
    std::string_view tag;
    int statistic;
    windowing::Nature nature = counting;
};

using Rows = std::vector<Row>;

void add(std::vector<Declaration>& all, const std::string& family, const std::string& tags,
         Group group, const std::vector<std::string_view>& sets, const Rows& rows) {
    for (const auto& [name, tag, statistic, nature] : rows) {
        all.push_back({family + "_" + std::string(name),
                       tag.empty() ? "" : tags + "_" + std::string(tag), group, statistic, sets,
                       nature});
    }
}

void add_first_order(std::vector<Declaration>& all) {
    using namespace of_values;
    const Rows both{{"10_percentile", "p10", percentile_10, brightness},
                    {"90_percentile", "p90", percentile_90, brightness},
                    {"interquartile_range", "iqr", interquartile_range, texture},
                    {"kurtosis", "kurt", kurtosis},
                    {"maximum", "max", maximum},
                    {"mean_absolute_deviation", "mad", mean_deviation, texture},
                    {"mean", "mean", mean, brightness},
                    {"median", "median", median, brightness},
                    {"minimum", "min", minimum},
                    {"range", "range", range},
                    {"robust_mean_absolute_deviation", "rmad", robust_deviation, texture},
                    {"skewness", "skew", skewness, texture},
                    {"variance", "var", variance, texture}};
    const Rows both_of_regions{{"median_absolute_deviation", "medad", median_deviation},
                               {"coefficient_of_variation", "cov", variation},
                               {"quartile_coefficient_of_dispersion", "qcod", quartile_dispersion}};
    const std::vector<std::string_view> sets{"firstorder", "pyradiomics", "statistics"};
    add(all, "firstorder", "stat", Group::values, sets, both);
    add(all, "firstorder", "stat", Group::values, sets,
        {{"energy", "energy", energy},
         {"root_mean_squared", "rms", root_mean_squared, brightness}});
    add(all, "firstorder", "", Group::values, {"firstorder", "pyradiomics"},
        {{"total_energy", "", total_energy}});
    add(all, "firstorder", "ih", Group::histogram, {"firstorder", "pyradiomics", "histogram"},
        {{"entropy", "entropy", entropy}, {"uniformity", "uniformity", uniformity}});
    add(all, "firstorder", "stat", Group::values, {"statistics"}, both_of_regions);
    add(all, "firstorder", "", Group::values, {}, {{"standard_deviation", "", deviation}});
    for (const Rows& rows : {both, both_of_regions,
                             Rows{{"mode", "mode", mode},
                                  {"maximum_gradient", "max_grad", steepest_rise},
                                  {"maximum_gradient_level", "max_grad_g", steepest_rise_level},
                                  {"minimum_gradient", "min_grad", steepest_fall},
                                  {"minimum_gradient_level", "min_grad_g", steepest_fall_level}}}) {
        add(all, "histogram", "ih", Group::histogram, {"histogram"}, rows);
    }
}

void add_sizes(std::vector<Declaration>& all) {
    using namespace of_sizes;
    const Row spread{"gray_level_variance", "gl_var", level_variance};
    const Row uneven{"gray_level_non_uniformity", "glnu", level_non_uniformity};
    const Row normalized{"gray_level_non_uniformity_normalized", "glnu_norm",
                         level_non_uniformity_normalized};
    add(all, "glrlm", "rlm", Group::runs, {"glrlm", "pyradiomics"},
        {spread,
         uneven,
         normalized,
         {"short_run_emphasis", "sre", small},
         {"long_run_emphasis", "lre", large},
         {"low_gray_level_run_emphasis", "lgre", low, brightness},
         {"high_gray_level_run_emphasis", "hgre", high, brightness},
         {"short_run_low_gray_level_emphasis", "srlge", small_low},
         {"short_run_high_gray_level_emphasis", "srhge", small_high},
         {"long_run_low_gray_level_emphasis", "lrlge", large_low},
         {"long_run_high_gray_level_emphasis", "lrhge", large_high},
         {"run_length_non_uniformity", "rlnu", size_non_uniformity},
         {"run_length_non_uniformity_normalized", "rlnu_norm", size_non_uniformity_normalized},
         {"run_percentage", "r_perc", percentage},
         {"run_variance", "rl_var", size_variance},
         {"run_entropy", "rl_entr", entropy}});
    add(all, "glszm", "szm", Group::zones, {"glszm", "pyradiomics"},
        {spread,
         uneven,
         normalized,
         {"small_area_emphasis", "sze", small},
         {"large_area_emphasis", "lze", large},
         {"low_gray_level_zone_emphasis", "lgze", low},
         {"high_gray_level_zone_emphasis", "hgze", high},
         {"small_area_low_gray_level_emphasis", "szlge", small_low},
         {"small_area_high_gray_level_emphasis", "szhge", small_high},
         {"large_area_low_gray_level_emphasis", "lzlge", large_low},
         {"large_area_high_gray_level_emphasis", "lzhge", large_high},
         {"size_zone_non_uniformity", "zsnu", size_non_uniformity},
         {"size_zone_non_uniformity_normalized", "zsnu_norm", size_non_uniformity_normalized},
         {"zone_percentage", "z_perc", percentage},
         {"zone_variance", "zs_var", size_variance},
         {"zone_entropy", "zs_entr", entropy}});
    add(all, "gldm", "ngl", Group::dependence, {"gldm", "pyradiomics", "ngldm"},
        {{spread.name, spread.tag, level_variance, texture},
         uneven,
         {"small_dependence_emphasis", "lde", small},
         {"large_dependence_emphasis", "hde", large},
         {"low_gray_level_emphasis", "lgce", low, brightness},
         {"high_gray_level_emphasis", "hgce", high, brightness},
         {"small_dependence_low_gray_level_emphasis", "ldlge", small_low},
         {"small_dependence_high_gray_level_emphasis", "ldhge", small_high},
         {"large_dependence_low_gray_level_emphasis", "hdlge", large_low},
         {"large_dependence_high_gray_level_emphasis", "hdhge", large_high},
         {"dependence_non_uniformity", "dcnu", size_non_uniformity},
         {"dependence_non_uniformity_normalized", "dcnu_norm", size_non_uniformity_normalized},
         {"dependence_variance", "dc_var", size_variance},
         {"dependence_entropy", "dc_entr", entropy}});
    add(all, "gldm", "ngl", Group::dependence, {"ngldm"},
        {normalized,
         {"dependence_percentage", "dc_perc", percentage},
         {"dependence_energy", "dc_energy", energy}});
}

void add_tones(std::vector<Declaration>& all) {
    using namespace of_tones;
    add(all, "ngtdm", "ngt", Group::tones, {"ngtdm", "pyradiomics"},
        {{"busyness", "busyness", busyness},
         {"coarseness", "coarseness", coarseness},
         {"complexity", "complexity", complexity},
         {"contrast", "contrast", contrast},
         {"strength", "strength", strength}});
}

void add_shape(std::vector<Declaration>& all) {
    using namespace of_shape;
    add(all, "shape", "morph", Group::shape, {"shape"},
        {{"elongation", "pca_elongation", elongation},
         {"flatness", "pca_flatness", flatness},
         {"least_axis_length", "pca_least_axis", least_axis},
         {"major_axis_length", "pca_maj_axis", major_axis},
         {"maximum_2d_diameter_column", "", diameter_xz},
         {"maximum_2d_diameter_row", "", diameter_yz},
         {"maximum_2d_diameter_slice", "", diameter_xy},
         {"maximum_3d_diameter", "diam", diameter},
         {"mesh_volume", "volume", mesh_volume},
         {"minor_axis_length", "pca_min_axis", minor_axis},
         {"sphericity", "sphericity", sphericity},
         {"surface_area", "area_mesh", surface_area},
         {"surface_volume_ratio", "av", surface_volume_ratio},
         {"voxel_volume", "vol_approx", voxel_volume}});
    add(all, "shape", "morph", Group::shape, {},
        {{"compactness_1", "comp_1", compactness_1},
         {"compactness_2", "comp_2", compactness_2},
         {"spherical_disproportion", "sph_dispr", spherical_disproportion}});
    add(all, "shape2d", "", Group::shape, {"shape2d"},
        {{"elongation", "", elongation_2d},
         {"major_axis_length", "", major_axis_2d},
         {"maximum_diameter", "", diameter_2d},
         {"mesh_surface", "", mesh_surface},
         {"minor_axis_length", "", minor_axis_2d},
         {"perimeter", "", perimeter},
         {"perimeter_surface_ratio", "", perimeter_surface_ratio},
         {"pixel_surface", "", pixel_surface},
         {"sphericity", "", sphericity_2d}});
}

}  // namespace

bool Declaration::has_map() const {
    return std::ranges::count(sets, "pyradiomics") > 0;
}

const std::vector<Declaration>& declarations() {
    static const std::vector<Declaration> table = [] {
        std::vector<Declaration> all;
        for (const auto add_some : {add_first_order, add_sizes, add_tones, add_shape}) {
            add_some(all);
        }
        std::ranges::sort(all, {}, [](const Declaration& row) {
            return std::pair<bool, const std::string&>(!row.has_map(), row.name);
        });
        return all;
    }();
    return table;
}

}  // namespace chasm::texture
