#include <fmt/format.h>

#include <utility>

#include "habitat/features.hpp"
#include "io/text.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/methods/methods.hpp"
#include "pipeline/results/model_figures.hpp"
#include "pipeline/results/pictures.hpp"
#include "pipeline/results/results.hpp"
#include "report/page.hpp"

namespace chasm::pipeline {
namespace {

/// Before base64, which adds a third. The rest of 50 MB is for the cases' numbers.
constexpr std::int64_t picture_bytes = 27 << 20;
constexpr std::int64_t model_bytes = 5 << 20;
constexpr std::size_t max_pictured_cases = 1000;
constexpr std::size_t max_listed_cases = 5000;

Json case_numbers(const habitat::Description& description) {
    Json numbers = to_json(description.whole);
    numbers.erase("faces");
    numbers.erase("rings");
    for (const char* lengthy : {"region_features", "descriptors"}) {
        numbers.erase(lengthy);
        for (Json& habitat : numbers["habitats"]) {
            habitat.erase(lengthy);
        }
    }
    numbers["spacing"] = description.spacing;
    return numbers;
}

Json stability_figures(Json stability) {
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
    if (!trust) {
        return {};
    }
    Json figures{{"largest_share", trust->largest_share},
                 {"rim_shares", trust->habitat_rim_shares},
                 {"split", trust->split_agreement},
                 {"explained", trust->share_explained_by_case.value_or(NAN)}};
    if (const std::optional<habitat::Finding>& found = trust->found) {
        figures["verdict"] = {
            {"kind", name_of(found->verdict)},
            {"counted", found->count},
            {"text", verdict_text(*found, static_cast<int>(trust->habitat_rim_shares.size()))}};
    }
    return figures;
}

/// Only those that the config names, since any other could identify a patient.
Json grouping_columns(const Record& record, std::span<const std::size_t> listed) {
    Json columns = Json::object();
    const std::vector<std::string>& names = record.config.cohort.carried_columns;
    for (const std::string& wanted : record.config.groups) {
        const auto found = std::ranges::find(names, io::lower_case(wanted), io::lower_case);
        for (const std::size_t index : found == names.end() ? listed.first(0) : listed) {
            columns[*found].push_back(record.cases[index].carried.at(found - names.begin()));
        }
    }
    return columns;
}

/// What the report calls each case. An id from a file's name may be a patient's name, so such cases
/// go by their rows in habitats.csv.
std::vector<std::string> shown_ids(const Record& record) {
    std::vector<std::string> ids(record.cases.size());
    std::size_t number = 0;
    for (const bool is_labelled : {true, false}) {
        for (std::size_t index = 0; index < ids.size(); ++index) {
            if (const CaseStatus& own = record.cases[index];
                (own.failure.empty() && own.tally) == is_labelled) {
                ids[index] =
                    record.config.cohort.ids_from_files ? std::to_string(++number) : own.id;
            }
        }
    }
    return ids;
}

/// How far beyond its region a case is pictured. Nothing where its pictures could show a face or
/// text.
std::optional<double> pictured_mm(Pictured wanted, const CaseStatus& status) {
    if (wanted == Pictured::wide) {
        return INFINITY;
    }
    return wanted == Pictured::near && status.facts.has_mask == true &&
                   !status.remembered.identifies
               ? std::optional(5.0)
               : std::nullopt;
}

constexpr std::string_view digest_opening = R"({"labels_digest":")";

/// All but the cases.
Json study_data(const Record& record, habitat::Store& store, const ReportParts& parts,
                const std::vector<std::string>& ids) {
    const std::vector<std::size_t> labelled = record.labelled();
    Json config = record.config.resolved;
    for (const char* key : {"output", "label", "threads", "memory_mb", "device"}) {
        config.erase(key);
    }
    const MethodsText methods = methods_of(record, store, parts.stability);
    Json data{{"version", record.version},
              {"libraries", parts.libraries},
              {"trust", trust_figures(record.trust)},
              {"groups", grouping_columns(record, std::span(labelled).first(std::min(
                                                      labelled.size(), max_listed_cases)))},
              {"config", config},
              {"applied", record.config.model || !record.config.model_file.empty()},
              {"described", record.config.describes},
              {"numbered", record.config.cohort.ids_from_files},
              {"warnings", record.warnings},
              {"failed", Json::array()},
              {"labelled", labelled.size()},
              {"units", shape_of(record).units},
              {"methods", methods.paragraphs},
              {"references", methods.references},
              {"stability", stability_figures(parts.stability)},
              {"feature_names", feature_names(record.config.method)}};
    for (int index = 0; const habitat::Channel& channel : record.config.method.channels) {
        if (channel.cuts.levels() > 1) {
            data["cut_channels"].push_back(index);
        }
        ++index;
    }
    for (int label = 1; label < 256; ++label) {
        data["palette"][label] = report::hex_of(report::label_color(label));
    }
    for (const CaseStatus& status : record.cases) {
        const std::string& id = ids[&status - record.cases.data()];
        for (const std::string& text : data["warnings"].size() < max_listed_cases
                                           ? status.warnings
                                           : std::vector<std::string>{}) {
            data["warnings"].push_back(fmt::format("case {}: {}", id, text));
        }
        if (!status.failure.empty() && data["failed"].size() < max_listed_cases) {
            data["failed"].push_back(
                {{"id", id}, {"error", record.shareable(&status, status.failure)}});
        }
    }
    if (const habitat::CommonGrid& grid = record.config.method.common_grid; grid.is_exact) {
        data["common_spacing"] = grid.mm;
    }
    if (!parts.counts.empty()) {
        data["counts"] = parts.counts;
    }
    if (!record.per_case() && !record.config.describes) {
        data["model"] = model_figures(*store.model(labelled.front()), model_bytes);
    }
    return data;
}

Json case_data(const Record& record, habitat::Store& store, std::size_t index,
               std::int64_t pictured_cases, const habitat::Context& context) {
    const CaseStatus& status = record.cases[index];
    const habitat::Description description = store.description(index);
    Json entry = case_numbers(description);
    const std::optional<double> margin = pictured_mm(record.config.pictures, status);
    entry.update({{"lesions", description.lesion_count},
                  {"withheld", !margin},
                  {"test", status.is_test},
                  {"trust", trust_figures(status.trust)},
                  {"coherence", status.tally.value().coherence}});
    if (status.was_trained_on) {
        entry["trained_on"] = true;
    }
    if (status.patient > 0) {
        entry.update({{"patient", status.patient},
                      {"visit", status.visit},
                      {"divides_noise", description.divides_noise}});
    }
    for (const auto& [name, own] : status.remembered.estimates.registrations) {
        entry["registration"][name] = {own.shift_mm, own.turn_degrees};
    }
    if (pictured_cases == 0) {
        return entry;
    }
    entry["depth_mm"] = description.arrangement.depth_mm;
    if (!description.has_spacing) {
        entry.update({{"depth_mm", std::vector<double>(description.values.size(), NAN)},
                      {"unscaled", true}});
    }
    for (const auto& channels : description.values) {
        Json& own = entry["values"].emplace_back();
        for (const habitat::ValueSummary& values : channels) {
            own.push_back({values.tenth_percentile, values.median, values.ninetieth_percentile});
        }
    }
    for (const habitat::EnhancementCurves& own : description.curves) {
        entry["curves"].push_back(curve_figures(own));
    }
    if (margin) {
        // Past this, more slices of one case only make the page slow to write and to open.
        entry["pictures"] =
            case_pictures(*store.features(index, context), *store.labels(index, false, context),
                          first_textured(record.config.method).texture.shape, *margin,
                          std::min<std::int64_t>(picture_bytes / pictured_cases, 8 << 20));
    }
    if (record.per_case()) {
        entry["model"] = model_figures(*store.model(index), model_bytes / pictured_cases);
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

void write_report(std::ostream& page, const Record& record, habitat::Store& store,
                  const ReportParts& parts, const habitat::Context& context) {
    const std::vector<std::size_t> labelled = record.labelled();
    const std::vector<std::string> ids = shown_ids(record);
    const auto text_of = [](const Json& value) {
        return value.dump(-1, ' ', false, Json::error_handler_t::replace);
    };
    const auto pictured = static_cast<std::int64_t>(std::min(labelled.size(), max_pictured_cases));
    const auto text_for = [&](std::size_t place, const habitat::Context& own) {
        Json entry = case_data(record, store, labelled[place],
                               place < max_pictured_cases ? pictured : 0, own);
        entry["id"] = ids[labelled[place]];
        return text_of(entry);
    };
    // Case by case, since all pictures at once would be most of a large study's memory.
    report::write_page(page, [&](const report::AddData& add) {
        add(fmt::format(R"({}{}","cases":[)", digest_opening, parts.labels_digest));
        map_cases(context, std::min(labelled.size(), max_listed_cases), "report", text_for,
                  [&](std::size_t place, const std::string& text) {
                      add(place > 0 ? "," : "");
                      add(text);
                  });
        add("],");
        add(text_of(study_data(record, store, parts, ids)).substr(1));
    });
}

}  // namespace chasm::pipeline
