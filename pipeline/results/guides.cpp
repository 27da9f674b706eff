#include "pipeline/results/guides.hpp"

#include <fmt/format.h>

#include <fstream>

#include "core/parallel.hpp"
#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/stability/comparison.hpp"

namespace chasm::pipeline {
namespace {

constexpr std::string_view columns_header = "column,meaning,unit,icc,icc_noise,icc_shift,icc_cases";
constexpr std::string_view counts_header =
    "habitats,separation,silhouette,calinski_harabasz,davies_bouldin,bic,split_ari";

struct Explanation {
    std::string meaning;
    std::string unit = {};
};

/// `part` is the region, or one of its habitats.
std::optional<Explanation> explain_statistic(const std::string& name, const std::string& part,
                                             const TableShape& shape) {
    for (std::size_t channel = 0; channel < shape.channels.size(); ++channel) {
        const std::string& own = shape.channels[channel];
        const std::string values = own.empty() ? "the image" : own;
        if (const std::string start = "glcm_" + (own.empty() ? "" : own + "__");
            name.starts_with(start)) {
            return {{fmt::format("IBSI's co-occurrence feature {} of {} in {}",
                                 name.substr(start.size()), values, part),
                     ""}};
        }
        for (const auto& [ending, words] : {std::pair{"mean", "mean"},
                                            {"sd", "standard deviation"},
                                            {"median", "median"},
                                            {"p10", "10th percentile"},
                                            {"p90", "90th percentile"}}) {
            if (name == own + "_" + ending || (channel == 0 && name == ending)) {
                return {
                    {fmt::format("The {} of {} in {}", words, values, part), shape.units[channel]}};
            }
        }
    }
    return std::nullopt;
}

/// Of a feature of the values or of the shape.
std::string unit_of(const habitat::RegionFeature& feature, const std::string& of_values) {
    const int statistic = feature.declaration != nullptr ? feature.declaration->statistic : 0;
    if (feature.is_of(texture::Group::shape)) {
        using namespace texture::of_shape;
        const std::map<int, std::string> others{
            {mesh_volume, "mm3"},  {texture::of_shape::voxel_volume, "mm3"},
            {surface_area, "mm2"}, {surface_volume_ratio, "1/mm"},
            {sphericity, ""},      {elongation, ""},
            {flatness, ""}};
        return others.contains(statistic) ? others.at(statistic) : "mm";
    }
    using namespace texture::of_values;
    const std::string square = "(" + of_values + ")^2";
    const std::map<int, std::string> others{
        {variance, square}, {energy, square}, {total_energy, square + " mm3"}, {skewness, ""},
        {kurtosis, ""},     {variation, ""},  {quartile_dispersion, ""}};
    if (!feature.is_of(texture::Group::values) || of_values.empty()) {
        return "";
    }
    return others.contains(statistic) ? others.at(statistic) : of_values;
}

/// A column of the key "descriptors".
Explanation explain_descriptor(const std::string& name, const std::string& part,
                               const TableShape& shape, const Json& config) {
    const std::size_t gap = name.rfind("__");
    const bool named = gap != std::string::npos;
    const std::string channel = named ? name.substr(0, gap) : "";
    const habitat::RegionFeature feature =
        habitat::region_features_named({name.substr(named ? gap + 2 : 0)}).front();
    if (feature.is_of(texture::Group::shape)) {
        return {fmt::format("The feature {} of {}", feature.name, part), unit_of(feature, "")};
    }
    const bool normalized = standardizes_region(named ? config["channels"][channel] : config);
    const std::string unit =
        shape.units.at(std::ranges::find(shape.channels, channel) - shape.channels.begin());
    return {fmt::format("The feature {} of {}{} in {}", feature.name, named ? channel : "the image",
                        normalized ? ", standardized," : "", part),
            unit_of(feature, normalized ? "" : unit)};
}

Explanation explain(std::string name, const TableShape& shape, const Json& config) {
    const auto take_habitat = [&] {
        std::size_t digits = 0;
        const int number = std::stoi(name, &digits);
        name.erase(0, digits + 1);
        const std::string own = habitat_name(config, number);
        return number == 0
                   ? "the outside"
                   : fmt::format("habitat {}{}", number, own.empty() ? "" : " (" + own + ")");
    };
    // A channel may be called h1 or faces_2.
    if (std::ranges::count(shape.descriptors, name) > 0) {
        return explain_descriptor(name, "the region", shape, config);
    }
    if (const std::string word = name.substr(std::min<std::size_t>(name.size(), 4));
        name.starts_with("msi_") && std::isdigit(word.front()) == 0) {
        return {fmt::format(
            "The {} of the spatial interaction matrix; it depends on how the habitats are numbered",
            word)};
    }
    if (name.starts_with("msi_")) {
        name.erase(0, 4);
        const std::string first = take_habitat();
        return {fmt::format("The area of the faces between {} and {}, over that of all faces of "
                            "the region's voxels",
                            first, take_habitat()),
                "fraction"};
    }
    if (name.starts_with("faces_")) {
        name.erase(0, 6);
        const std::string first = take_habitat();
        return {fmt::format("Voxel faces between {} and {}", first, take_habitat()), "faces"};
    }
    std::string part = "the region";
    if (name.starts_with('h') && std::isdigit(name[1]) != 0) {
        name.erase(0, 1);
        part = take_habitat();
    } else if (name.starts_with("ring")) {
        part =
            fmt::format("the ring of {} mm around the region", name.substr(4, name.find('_') - 4));
        name.erase(0, name.find('_') + 1);
        if (name == "voxels" || name == "volume_mm3") {
            return {"The size of " + part, name == "voxels" ? name : "mm3"};
        }
    }
    static const std::map<std::string, Explanation> plain{
        {"habitats", {"The number of habitats"}},
        {"voxels", {"Labelled voxels of {}, on the working grid", "voxels"}},
        {"volume_mm3", {"The labelled volume of {}", "mm3"}},
        {"share", {"The share of {} among the labelled voxels", "fraction"}},
        {"pieces", {"Face-connected pieces of {}", "pieces"}},
        {"depth_mm", {"The mean distance from {} to the nearest voxel outside the region", "mm"}},
        {"covered_share", {"The share of {} that lies within the images", "fraction"}},
        {"region_lost_share",
         {"The share of the mask that lies outside an image or has no value, and is left out",
          "fraction"}},
        {"accepted", {"The doubts that this case went on with"}},
        {"share_entropy", {"The entropy of the habitats' shares", "bits"}},
        {"ith_score",
         {"Intratumor heterogeneity, from 0 for habitats of one piece each to 1 for scattered "
          "ones"}},
        {"voxels_without_features", {"Voxels whose window has no pair (label 254)", "voxels"}},
        {"voxels_in_small_pieces", {"Voxels in pieces under min_component (label 255)", "voxels"}}};
    if (const auto found = plain.find(name); found != plain.end()) {
        return {fmt::format(fmt::runtime(found->second.meaning), part), found->second.unit};
    }
    return std::ranges::count(shape.descriptors, name) > 0
               ? explain_descriptor(name, part, shape, config)
               : explain_statistic(name, part, shape).value();
}

std::string figure_cell(const Json& holder, const Json::json_pointer& place) {
    return holder.contains(place) && holder[place].is_number() &&
                   std::isfinite(holder[place].get<double>())
               ? fmt::format(",{:.8g}", holder[place].get<double>())
               : ",";
}

Json index_rows(const std::vector<clustering::CountEvidence>& evidence) {
    Json rows = Json::array();
    for (const auto& [count, units, indices, bic] : evidence) {
        rows.push_back({indices.separation, indices.silhouette, indices.calinski_harabasz,
                        indices.davies_bouldin, std::isnan(bic) ? Json() : Json(bic)});
    }
    return rows;
}

std::string counts_text(const Json& means, const Json& stability) {
    std::string text(counts_header);
    for (std::size_t row = 0;
         row + clustering::least_automatic_count <= clustering::most_automatic_count; ++row) {
        text += fmt::format("\n{}", row + clustering::least_automatic_count);
        for (std::size_t index = 0; index < 5; ++index) {
            text += figure_cell(means, Json::json_pointer() / row / index);
        }
        text += figure_cell(stability, "/split/counts"_json_pointer / row);
    }
    return text;
}

void write_guide(const std::filesystem::path& path, const std::string& text) {
    if (std::filesystem::exists(path) && !is_own_guide(path)) {
        say(fmt::format("warning: {} exists, and chasm did not write it; move it to get chasm's",
                        path.string()));
    } else {
        write_own_text(path, text + "\n");
    }
}

}  // namespace

bool is_own_guide(const std::filesystem::path& path) {
    std::string header;
    std::getline(std::ifstream(path), header);
    return header.starts_with(columns_header) || header.starts_with(counts_header);
}

void write_column_guide(const Record& record, const std::filesystem::path& output,
                        const std::vector<std::string>& carried,
                        const std::vector<std::string>& columns, const Json& stability) {
    const TableShape shape(record);
    std::string text(columns_header);
    const auto add = [&](const std::string& name, const Explanation& explanation) {
        text += fmt::format("\n{},{},{}", io::csv_cell(name), io::csv_cell(explanation.meaning),
                            io::csv_cell(explanation.unit));
        for (const char* kind :
             {"", "/perturbations/noise", "/perturbations/shift", "/perturbations/cases"}) {
            text += figure_cell(stability, Json::json_pointer(kind) / "column_icc" / name);
        }
    };
    add("id", {"The case"});
    add("lesion", {"In lesions.csv, the connected piece of the case's region, largest first"});
    for (const std::string& name : carried) {
        add(name, {io::lower_case(name) == io::lower_case(further_fields(record.config).split)
                       ? "Whether the case is for training, or only for testing"
                       : "Carried from the cohort table"});
    }
    for (const std::string& name : columns) {
        add(name, explain(name, shape, record.config));
    }
    write_guide(output / "columns.csv", text);
}

std::vector<clustering::CountEvidence> count_evidence(const StoredModel& stored,
                                                      const habitat::Context& context) {
    const habitat::Settings settings = recorded_config(stored.settings).method;
    if (settings.method == habitat::Method::som_ward) {
        return clustering::evidence_for_counts(stored.map.trained.weights, stored.map.trained.hits,
                                               settings.clustering, stored.habitats.merges,
                                               [&](double /*share*/) { context.check(); });
    }
    const std::vector<habitat::Map> maps = habitat::maps_for_counts(stored.map, settings, context);
    std::vector<clustering::CountEvidence> evidence(maps.size());
    parallel_for(std::ssize(maps), context.threads(), [&](std::int64_t at, int /*worker*/) {
        evidence[at] = habitat::evidence_of(maps[at]);
    });
    return evidence;
}

std::string count_guide(const StoredModel& model, const habitat::Context& context) {
    return counts_text(index_rows(count_evidence(model, context)), {});
}

void write_count_guide(const Record& record, const std::filesystem::path& output,
                       const Json& stability, int threads) {
    const std::filesystem::path path = output / "habitat_counts.csv";
    if (stability.is_null() && record.config.at("clustering").at("habitats") != "auto") {
        if (is_own_guide(path)) {
            remove_own_file(path);
        }
        return;
    }
    std::vector<Json> models;
    Listener listener([](const std::string& /*none*/) {});
    for (const std::string& id :
         record.per_case() ? record.labelled_ids() : std::vector<std::string>{""}) {
        models.push_back(index_rows(
            count_evidence(read_model((id.empty() ? output : output / "cases" / id) / "model.h5"),
                           {{Backend::cpu, threads}, &listener})));
    }
    write_guide(path, counts_text(mean_of(models), stability));
}

}  // namespace chasm::pipeline
