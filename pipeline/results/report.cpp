#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "habitat/features.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/pictures.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/study/output_folder.hpp"
#include "report/page.hpp"

namespace chasm::pipeline {
namespace {

/// Before base64, which adds a third. The rest of 50 MB is for the cases' numbers.
constexpr std::int64_t picture_bytes = 27 << 20;
constexpr std::int64_t model_bytes = 5 << 20;
constexpr std::size_t max_pictured_cases = 1000;
constexpr std::size_t max_listed_cases = 5000;

double rounded(double value) {
    const double scale =
        value == 0 ? 1 : std::pow(10.0, 3 - std::floor(std::log10(std::abs(value))));
    return std::isfinite(scale) ? std::round(value * scale) / scale : 0;
}

/// The top of Ward's tree: [height, first, second] for a merge, and [habitat, units] for a branch
/// that is not opened.
class TreeTop {
public:
    explicit TreeTop(const clustering::Habitats& habitats)
        : habitats_(habitats), points_(static_cast<int>(habitats.tree_units.size())) {}

    Json from(int node) const {
        if (node < points_) {
            return {habitats_.unit_habitat[habitats_.tree_units[node]], 1};
        }
        const clustering::Merge& merge = habitats_.merges[node - points_];
        if (node < 2 * points_ - std::max(40, habitats_.count + 10)) {
            return {usual_habitat(node), merge.points};
        }
        return {rounded(merge.height), from(merge.first), from(merge.second)};
    }

private:
    int usual_habitat(int node) const {
        std::array<int, 256> units{};
        for (std::vector<int> open{node}; !open.empty();) {
            const int next = open.back();
            open.pop_back();
            if (next < points_) {
                ++units.at(habitats_.unit_habitat[habitats_.tree_units[next]]);
            } else {
                open.insert(open.end(), {habitats_.merges[next - points_].first,
                                         habitats_.merges[next - points_].second});
            }
        }
        return static_cast<int>(std::ranges::max_element(units) - units.begin());
    }

    const clustering::Habitats& habitats_;
    int points_;
};

Json unit_layer(const std::vector<float>& values) {
    const auto [low, high] = std::ranges::minmax(values);
    const report::Window window{low, high > low ? high : low + 1};
    std::vector<std::uint8_t> shades(values.size());
    std::ranges::transform(values, shades.begin(),
                           [=](float value) { return window.shade(value); });
    return {{"low", rounded(low)}, {"high", rounded(high)}, {"shades", report::base64(shades)}};
}

/// report/map.js and report/habitats.js read it.
Json model_figures(const std::filesystem::path& path, std::int64_t bytes) {
    const StoredModel model = read_model(path);
    const StoredMap& map = model.map;
    const clustering::Habitats& habitats = model.habitats;
    const std::size_t features = map.feature_names.size();
    const std::vector<double>& errors = map.trained.quantization_error;
    const auto merges = std::ssize(habitats.merges);
    const auto height = [&](std::int64_t merge) {
        return merge < 0 ? 0 : habitats.merges[std::min(merge, merges - 1)].height;
    };
    Json figures{
        {"rows", map.rows},
        {"columns", map.columns},
        {"habitats", habitats.count},
        {"count_scores", habitats.count_scores},
        {"topographic_error", map.trained.topographic_error},
        {"samples", std::reduce(map.trained.hits.begin(), map.trained.hits.end())},
        {"training_cases", map.training_spacing.size() / 3},
        {"tree", TreeTop(habitats).from(static_cast<int>(2 * merges))},
        {"cut", merges == 0
                    ? 0
                    : (height(merges - habitats.count) + height(merges - habitats.count + 1)) / 2},
        {"planes", Json::array()}};
    for (std::size_t back = 0; back < errors.size(); back += divide_up(errors.size(), 100)) {
        figures["errors"].push_back(
            {errors.size() - back, rounded(errors[errors.size() - 1 - back])});
    }
    for (std::size_t at = 0; at < habitats.centroids.size(); ++at) {
        if (at % features < 128) {
            figures["centroids"][at / features].push_back(rounded(habitats.centroids[at]));
        }
    }
    const std::int64_t layers = bytes / std::ssize(map.trained.hits);
    if (layers >= 3) {
        std::vector<float> roots;
        std::ranges::transform(map.trained.hits, std::back_inserter(roots), [](std::int64_t hits) {
            return std::sqrt(static_cast<float>(hits));
        });
        figures.update(
            {{"root_hits", unit_layer(roots)},
             {"hits", {std::ranges::min(map.trained.hits), std::ranges::max(map.trained.hits)}},
             {"u_matrix", unit_layer(map.trained.u_matrix)},
             {"unit_habitats", report::base64(habitats.unit_habitat)}});
    }
    for (std::int64_t feature = 0;
         feature < std::min<std::int64_t>({layers - 3, std::ssize(map.feature_names), 128});
         ++feature) {
        std::vector<float> plane;
        for (std::size_t at = feature; at < map.trained.weights.size(); at += features) {
            plane.push_back(map.trained.weights[at]);
        }
        figures["planes"].push_back(unit_layer(plane));
    }
    return figures;
}

Json case_numbers(const std::filesystem::path& folder) {
    const habitat::Description description = HabitatReader(folder / "habitats.h5").description();
    Json numbers = to_json(description.whole);
    numbers.erase("faces");
    numbers.erase("region_features");
    for (Json& habitat : numbers["habitats"]) {
        habitat.erase("region_features");
    }
    numbers.update({{"lesions", description.lesions.size()}, {"spacing", description.spacing}});
    return numbers;
}

Json current_stability(const Record& record, const std::filesystem::path& output) {
    Json stability = read_record(output / "stability/summary.json");
    if (stability.is_null() || stability["study"] != labels_digest(record, output)) {
        return nullptr;
    }
    for (Json& kind : stability["perturbations"]) {
        if (kind["cases"].size() > max_pictured_cases) {
            kind["cases"] = Json::object();
        }
    }
    return stability;
}

}  // namespace

void write_report(const Record& record, const std::filesystem::path& output) {
    Job job("report");
    const std::vector<std::string> ids = record.labelled_ids();
    Json config = record.config;
    config.erase("cases");
    config.erase("output");
    const bool per_case = config.at("study").at("design") == "per_case";
    std::vector<std::string> warnings = record.warnings;
    warnings.resize(std::min(warnings.size(), max_listed_cases));
    Json data{{"version", record.version},
              {"config", config},
              {"applied", !record.model.empty()},
              {"warnings", warnings},
              {"failed", Json::array()},
              {"labelled", ids.size()},
              {"stability", current_stability(record, output)},
              {"feature_names",
               FeatureReader(output / "cases" / ids.front() / "features.h5", Kind::features)
                   .layout()
                   .names}};
    for (const std::string& name : habitat::feature_choices()) {
        if (!habitat::has_texture({.features = {name}})) {
            data["without_windows"].push_back(name);
        }
    }
    for (int label = 1; label < 256; ++label) {
        data["palette"][label] = report::hex_of(report::label_color(label));
    }
    for (const auto& [id, status] : record.cases) {
        if (!status.error.empty() && data["failed"].size() < max_listed_cases) {
            data["failed"].push_back({{"id", id}, {"error", status.error}});
        }
    }
    if (!per_case) {
        data["model"] = model_figures(output / "model.h5", model_bytes);
    }
    const auto pictured = static_cast<std::int64_t>(std::min(ids.size(), max_pictured_cases));
    for (std::int64_t index = 0;
         index < static_cast<std::int64_t>(std::min(ids.size(), max_listed_cases)); ++index) {
        const std::filesystem::path folder = output / "cases" / ids[index];
        Json& entry = data["cases"][index] = case_numbers(folder);
        entry["id"] = ids[index];
        if (index < pictured) {
            // Past this, more slices of one case only make the page slow to write and to open.
            entry["pictures"] =
                case_pictures(folder, config["haralick"].at("plane"),
                              std::min<std::int64_t>(picture_bytes / pictured, 8 << 20));
        }
        if (index < pictured && per_case) {
            entry["model"] = model_figures(folder / "model.h5", model_bytes / pictured);
        }
        job.advance(static_cast<double>(index + 1) / static_cast<double>(ids.size()));
    }
    // The pictures are most of a large study's memory, so each copy goes once the next is made.
    std::string page = std::exchange(data, {}).dump(-1, ' ', false, Json::error_handler_t::replace);
    page = report::page(page);
    write_if_changed(output / "report.html", page);
    job.finish(fmt::format("{:.1f} MB", static_cast<double>(page.size()) / 1e6));
}

}  // namespace chasm::pipeline
