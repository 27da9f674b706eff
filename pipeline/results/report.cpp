#include <fmt/format.h>

#include <utility>

#include "habitat/arrangement.hpp"
#include "habitat/channel_values.hpp"
#include "habitat/features.hpp"
#include "io/text.hpp"
#include "io/versions.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"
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
        for (const auto& place : {"/split"_json_pointer, "/split/matched_noise"_json_pointer}) {
            if (stability.contains(place / "cases")) {
                stability[place].erase("cases");
            }
        }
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

/// Only those that the config names, since any other could identify a patient.
Json grouping_columns(const Record& record, std::span<const std::string> ids) {
    Json columns = Json::object();
    const std::vector<std::string>& names = record.carried_columns;
    for (const Json& wanted : record.config.value("/report/groups"_json_pointer, Json())) {
        const auto found =
            std::ranges::find(names, io::lower_case(wanted.get<std::string>()), io::lower_case);
        for (const std::string& id : found == names.end() ? std::span<const std::string>() : ids) {
            columns[*found].push_back(record.cases.at(id).carried.at(found - names.begin()));
        }
    }
    return columns;
}

/// What the report calls each case. An id from a file's name may be a patient's name, so such cases
/// go by their rows in habitats.csv.
class ShownIds {
public:
    explicit ShownIds(const Record& record) {
        if (!record.ids_from_files) {
            return;
        }
        for (const std::string& id : record.labelled_ids()) {
            numbers_.emplace(id, std::to_string(numbers_.size() + 1));
        }
        for (const auto& [id, status] : record.cases) {
            numbers_.emplace(id, std::to_string(numbers_.size() + 1));
        }
    }

    std::string operator()(const std::string& id) const {
        return numbers_.empty() ? id : numbers_.at(id);
    }

    std::string in_warning(const std::string& text) const {
        constexpr std::size_t start = std::string_view("case ").size();
        // An id may hold a colon itself.
        for (std::size_t end = text.rfind(": ");
             text.starts_with("case ") && end != std::string::npos;
             end = text.rfind(": ", end - 1)) {
            if (const auto found = numbers_.find(text.substr(start, end - start));
                found != numbers_.end()) {
                return "case " + found->second + text.substr(end);
            }
        }
        return text;
    }

private:
    std::map<std::string, std::string> numbers_;
};

/// How far beyond its region a case is pictured. Nothing where its pictures could show a face or
/// text.
std::optional<double> pictured_mm(const Record& record, const CaseStatus& status) {
    const std::string wanted = record.config.value("/report/pictures"_json_pointer, "near");
    if (wanted == "wide") {
        return INFINITY;
    }
    return wanted == "near" && status.has_region() && !status.remembered.identifies
               ? std::optional(5.0)
               : std::nullopt;
}

constexpr std::string_view digest_opening = R"({"labels_digest":")";

/// All but the cases.
Json study_data(const Record& record, const std::filesystem::path& output, const ShownIds& shown) {
    const std::vector<std::string> ids = record.labelled_ids();
    Json config;
    for (const auto& [key, value] : record.config.items()) {
        if (key != "cases" && key != "output" && key != "label") {
            config[key] = value;
        }
    }

    std::vector<std::string> warnings(std::min(record.warnings.size(), max_listed_cases));
    std::ranges::transform(std::span(record.warnings).first(warnings.size()), warnings.begin(),
                           [&](const std::string& text) { return shown.in_warning(text); });
    Json data{{"version", record.version},
              {"libraries", io::library_versions()},
              {"trust", trust_figures(record.trust)},
              {"groups", grouping_columns(
                             record, std::span(ids).first(std::min(ids.size(), max_listed_cases)))},
              {"config", config},
              {"applied", !record.model.empty()},
              {"described", record.described},
              {"numbered", record.ids_from_files},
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
    data["converted_pet"] = Json::array();
    for (const std::string& id : ids) {
        for (const int channel : record.cases.at(id).remembered.dicom_pet) {
            data["converted_pet"][channel & 63] = true;
        }
    }
    for (int label = 1; label < 256; ++label) {
        data["palette"][label] = report::hex_of(report::label_color(label));
    }
    for (const auto& [id, status] : record.cases) {
        if (!status.error.empty() && data["failed"].size() < max_listed_cases) {
            data["failed"].push_back({{"id", shown(id)}, {"error", status.error}});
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
    const std::optional<double> margin = pictured_mm(record, status);
    entry.update({{"withheld", !margin},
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
        if (!features.layout().has_spacing) {
            entry["depth_mm"] = std::vector<double>(habitats, NAN);
            entry["unscaled"] = true;
        }
        for (const auto& channels : habitat::channel_values(labels, habitats, features)) {
            Json& own = entry["values"].emplace_back();
            for (const habitat::ValueSummary& values : channels) {
                own.push_back(
                    {values.tenth_percentile, values.median, values.ninetieth_percentile});
            }
        }
        if (margin) {
            // Past this, more slices of one case only make the page slow to write and to open.
            entry["pictures"] =
                case_pictures(features, labelled, record.config.at("haralick").at("plane"), *margin,
                              std::min<std::int64_t>(picture_bytes / pictured_cases, 8 << 20));
        }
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
    const ShownIds shown(record);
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
            Json entry = case_data(record, output / "cases" / ids[index], shape,
                                   index < max_pictured_cases ? pictured : 0);
            entry["id"] = shown(ids[index]);
            return text_of(entry);
        };
        map_cases(machine, {listed, 2}, text_for, [&](std::size_t index, const std::string& text) {
            add(index > 0 ? "," : "");
            add(text);
            job.advance(static_cast<double>(index + 1) / static_cast<double>(listed));
        });
        add("],");
        add(text_of(study_data(record, output, shown)).substr(1));
    });
    const auto bytes = static_cast<double>(file.stream.tellp());
    replace_own_file(output / "report.html", [&] { file.commit(); });
    job.finish(fmt::format("{:.1f} MB", bytes / 1e6));
}

}  // namespace chasm::pipeline
