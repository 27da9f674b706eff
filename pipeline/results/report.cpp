#include <fmt/format.h>

#include <utility>

#include "habitat/arrangement.hpp"
#include "habitat/channel_values.hpp"
#include "habitat/features.hpp"
#include "io/text.hpp"
#include "io/versions.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/results/model_figures.hpp"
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

Json case_numbers(const HabitatReader& labelled) {
    std::int64_t lesions = 0;
    const habitat::Description description =
        labelled.description([&](const auto& /*lesion*/) { ++lesions; });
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
    if (!stability.is_null()) {
        stability.erase("column_icc");
        for (Json& kind : stability["perturbations"]) {
            kind.erase("cases");
            kind.erase("column_icc");
        }
    }
    return stability;
}

Json trust_figures(const std::optional<habitat::Trust>& trust) {
    return trust ? Json{{"largest_share", trust->largest_share},
                        {"rim_shares", trust->habitat_rim_shares},
                        {"explained", trust->share_explained_by_case.value_or(NAN)}}
                 : Json();
}

/// The carried columns that divide the cases into a few groups. Others, such as names or dates,
/// could identify a patient.
Json grouping_columns(const Record& record, std::span<const std::string> ids) {
    Json columns = Json::object();
    for (std::size_t column = 0; column < record.carried_columns.size(); ++column) {
        std::vector<std::string> cells;
        for (const std::string& id : ids) {
            cells.push_back(record.cases.at(id).carried.at(column));
        }
        std::set<std::string> groups(cells.begin(), cells.end());
        groups.erase("");
        const auto filled = cells.size() - std::ranges::count(cells, "");
        if (groups.size() >= 2 && groups.size() <= std::min<std::size_t>(8, filled / 2)) {
            columns[record.carried_columns[column]] = cells;
        }
    }
    return columns;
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
              {"libraries", io::library_versions()},
              {"trust", trust_figures(record.trust)},
              {"groups", grouping_columns(
                             record, std::span(ids).first(std::min(ids.size(), max_listed_cases)))},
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
    if (const std::filesystem::path counts = output / "habitat_counts.csv"; is_own_guide(counts)) {
        data["counts"] = io::read_text(counts, 1);
    }
    if (!record.per_case() && !record.described) {
        data["model"] = model_figures(output / "model.h5", model_bytes);
    }
    return data;
}

Json case_data(const Record& record, const std::filesystem::path& folder, const TableShape& shape,
               std::int64_t pictured_cases) {
    const CaseStatus& status = record.cases.at(folder.filename());
    const HabitatReader labelled(folder / "habitats.h5");
    Json entry = case_numbers(labelled);
    entry.update({{"id", status.id},
                  {"test", status.is_test},
                  {"trust", trust_figures(status.trust)},
                  {"coherence", status.tally ? status.tally->coherence : NAN}});
    for (const auto& [name, own] : status.remembered.estimates.registrations) {
        entry["registration"][name] = {own.shift_mm, own.turn_degrees};
    }
    if (pictured_cases > 0) {
        const FeatureReader features(folder / "features.h5", Kind::features);
        const Volume<std::uint8_t> labels = labelled.read_labels(features.layout().picture);
        const auto habitats = static_cast<int>(entry["habitats"].size());
        entry["depth_mm"] =
            habitat::arrangement_of(labels, habitats, features.layout().grid, shape.resegmented)
                .depth_mm;
        for (const auto& channels : habitat::channel_values(labels, habitats, features)) {
            Json& own = entry["values"].emplace_back();
            for (const habitat::ValueSummary& values : channels) {
                own.push_back(
                    {values.tenth_percentile, values.median, values.ninetieth_percentile});
            }
        }
        // Past this, more slices of one case only make the page slow to write and to open.
        entry["pictures"] =
            case_pictures(features, labelled, record.config.at("haralick").at("plane"),
                          std::min<std::int64_t>(picture_bytes / pictured_cases, 8 << 20));
        if (record.per_case()) {
            entry["model"] = model_figures(folder / "model.h5", model_bytes / pictured_cases);
        }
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
    const TableShape shape(record);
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
            return text_of(case_data(record, output / "cases" / ids[index], shape,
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
