#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "habitat/channel_values.hpp"
#include "habitat/features.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/pictures.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/results/table_cells.hpp"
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
        {"coherence", map.coherence},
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
    // Only a self-organizing map has a lattice to draw.
    const std::int64_t layers = map.survey.empty() ? bytes / std::ssize(map.trained.hits) : 0;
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
    std::int64_t lesions = 0;
    const habitat::Description description =
        HabitatReader(folder / "habitats.h5").description([&](const auto& /*lesion*/) {
            ++lesions;
        });
    Json numbers = to_json(description.whole);
    numbers.erase("faces");
    numbers.erase("rings");
    for (const char* lengthy : {"region_features", "descriptors"}) {
        numbers.erase(lengthy);
        for (Json& habitat : numbers["habitats"]) {
            habitat.erase(lengthy);
        }
    }
    numbers.update({{"lesions", lesions}, {"spacing", description.spacing}});
    return numbers;
}

Json stability_figures(const Record& record, const std::filesystem::path& output) {
    Json stability = current_stability(record, output);
    if (record.cases.size() > max_pictured_cases && !stability.is_null()) {
        for (Json& kind : stability["perturbations"]) {
            kind["cases"] = Json::object();
        }
    }
    return stability;
}

/// Takes the folders out of the paths in messages, since a report gets shared.
class PathHider {
public:
    PathHider(const Record& record, const std::filesystem::path& output) {
        const auto add = [&](const std::filesystem::path& path) {
            folders_.insert(
                (path.has_filename() ? path : path.parent_path()).parent_path().string() + "/");
        };
        add(output / "cases");
        for (const auto& [id, status] : record.cases) {
            for (const auto& [role, file] : status.inputs) {
                add(file.path);
            }
        }
    }

    std::string operator()(std::string text) const {
        for (std::size_t start = 0; start < text.size(); ++start) {
            if (start > 0 &&
                std::string_view(" (\n\"'").find(text[start - 1]) == std::string::npos) {
                continue;
            }
            // Any other absolute path is taken to end at a space.
            std::size_t length =
                text[start] == '/' ? text.rfind('/', text.find(' ', start)) + 1 - start : 0;
            for (std::size_t end = text.find('/', start); end != std::string::npos;
                 end = text.find('/', end + 1)) {
                length = folders_.contains(text.substr(start, end + 1 - start))
                             ? std::max(length, end + 1 - start)
                             : length;
            }
            text.erase(start, length > 1 ? length : 0);
        }
        return text;
    }

private:
    std::set<std::string> folders_;
};

constexpr std::string_view digest_opening = R"({"labels_digest":")";

/// All but the cases.
Json study_data(const Record& record, const std::filesystem::path& output) {
    const std::vector<std::string> ids = record.labelled_ids();
    Json config;
    for (const auto& [key, value] : record.config.items()) {
        if (key != "cases" && key != "output") {
            config[key] = value;
        }
    }
    const PathHider shareable(record, output);
    std::vector<std::string> warnings(std::min(record.warnings.size(), max_listed_cases));
    std::ranges::transform(std::span(record.warnings).first(warnings.size()), warnings.begin(),
                           std::cref(shareable));
    Json data{{"version", record.version},
              {"config", config},
              {"applied", !record.model.empty()},
              {"described", record.described},
              {"warnings", warnings},
              {"failed", Json::array()},
              {"labelled", ids.size()},
              {"units", TableShape(record).units},
              {"stability", stability_figures(record, output)},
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
            data["failed"].push_back({{"id", id}, {"error", shareable(status.error)}});
        }
    }
    if (!record.per_case() && !record.described) {
        data["model"] = model_figures(output / "model.h5", model_bytes);
    }
    return data;
}

Json case_data(const Record& record, const std::filesystem::path& folder,
               std::int64_t pictured_cases) {
    Json entry = case_numbers(folder);
    entry["id"] = folder.filename().string();
    entry["test"] = record.cases.at(folder.filename()).is_test;
    for (const auto& [name, own] :
         record.cases.at(folder.filename()).remembered.estimates.registrations) {
        entry["registration"][name] = {own.shift_mm, own.turn_degrees};
    }
    if (pictured_cases > 0) {
        const FeatureReader features(folder / "features.h5", Kind::features);
        for (const auto& channels : habitat::channel_values(
                 HabitatReader(folder / "habitats.h5").read_labels(features.layout().picture),
                 static_cast<int>(entry["habitats"].size()), features)) {
            Json& own = entry["values"].emplace_back();
            for (const habitat::ValueSummary& values : channels) {
                own.push_back(
                    {values.tenth_percentile, values.median, values.ninetieth_percentile});
            }
        }
        // Past this, more slices of one case only make the page slow to write and to open.
        entry["pictures"] =
            case_pictures(folder, record.config.at("haralick").at("plane"),
                          std::min<std::int64_t>(picture_bytes / pictured_cases, 8 << 20));
    }
    if (pictured_cases > 0 && record.per_case()) {
        entry["model"] = model_figures(folder / "model.h5", model_bytes / pictured_cases);
    }
    return entry;
}

}  // namespace

std::string labels_digest_in(const std::filesystem::path& report) {
    std::string opening(1 << 20, '\0');
    std::ifstream(report, std::ios::binary).read(opening.data(), std::ssize(opening));
    const std::size_t start = opening.find(digest_opening);
    return start == std::string::npos ? "" : opening.substr(start + digest_opening.size(), 64);
}

void write_report(const Record& record, const std::filesystem::path& output, const Share& machine) {
    Job job("report");
    const std::vector<std::string> ids = record.labelled_ids();
    const std::string digest = labels_digest(record, output);
    const auto text_of = [](const Json& value) {
        return value.dump(-1, ' ', false, Json::error_handler_t::replace);
    };
    io::StreamedFile file(output / "report.html");
    // Case by case, since all pictures at once would be most of a large study's memory.
    report::write_page(file.stream, [&](const report::AddData& add) {
        add(fmt::format(R"({}{}","cases":[)", digest_opening, digest));
        const std::size_t listed = std::min(ids.size(), max_listed_cases);
        const auto pictured = static_cast<std::int64_t>(std::min(ids.size(), max_pictured_cases));
        const auto text_for = [&](std::size_t index) {
            return text_of(case_data(record, output / "cases" / ids[index],
                                     index < max_pictured_cases ? pictured : 0));
        };
        map_cases(machine, {listed, 2}, text_for, [&](std::size_t index, const std::string& text) {
            add(index > 0 ? "," : "");
            add(text);
            job.advance(static_cast<double>(index + 1) / static_cast<double>(listed));
        });
        add("],");
        add(text_of(study_data(record, output)).substr(1));
    });
    const auto bytes = static_cast<double>(file.stream.tellp());
    file.commit();
    job.finish(fmt::format("{:.1f} MB", bytes / 1e6));
}

}  // namespace chasm::pipeline
