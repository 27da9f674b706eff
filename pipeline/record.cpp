#include "pipeline/record.hpp"

#include <fmt/format.h>

#include "core/version.hpp"
#include "io/atomic_file.hpp"
#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/artifacts/as_json.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/migration.hpp"
#include "pipeline/results/carried.hpp"
#include "pipeline/shareable.hpp"

namespace chasm::pipeline {

NLOHMANN_JSON_SERIALIZE_ENUM(State, {{State::unfinished, "unfinished"},
                                     {State::running, "running"},
                                     {State::done, "done"},
                                     {State::failed, "failed"},
                                     {State::interrupted, "interrupted"}})

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(InputFile, sha256, place, choice)

namespace {

/// Calls `visit(place, field, whether it is stored even if it is empty)`.
template <class Status, class Visit>
void for_each_field(Status& status, const Visit& visit) {
    visit("/warnings", status.warnings, true);
    visit("/inputs", status.inputs, true);
    visit("/applied_model", status.applied_model, false);
    visit("/trained_on", status.was_trained_on, false);
    visit("/patient", status.patient, false);
    visit("/visit", status.visit, false);
    visit("/registration", status.remembered.estimates.registrations, false);
    visit("/remembered/sources", status.remembered.sources, true);
    visit("/remembered/content", status.facts.content, false);
    visit("/remembered/scan", status.facts.scan, false);
    visit("/remembered/channels", status.facts.channels, false);
    visit("/remembered/warnings", status.remembered.warnings, false);
    visit("/remembered/warned_for", status.remembered.warned_for, false);
    visit("/remembered/nifti_forms", status.remembered.forms, false);
    visit("/remembered/dicom_pet", status.remembered.dicom_pet, false);
    visit("/remembered/acquisitions", status.remembered.acquisitions, false);
    visit("/remembered/series", status.remembered.series, false);
    visit("/remembered/route", status.remembered.route, false);
    visit("/remembered/identifies", status.remembered.identifies, false);
    visit("/remembered/features_failed", status.remembered.features_failed, false);
    visit("/remembered/left_out", status.is_left_out, false);
    visit("/remembered/label_image", status.remembered.label_image, true);
    visit("/remembered/fitted_for", status.remembered.estimates.key, false);
    visit("/remembered/bias_fields", status.remembered.estimates.bias_fields, false);
}

template <class Tally, class Visit>
void for_each_count(Tally& tally, const Visit& visit) {
    visit("/voxels", tally.voxels, true);
    visit("/habitat_voxels", tally.habitat_voxels, true);
    visit("/rim_voxels", tally.rim_voxels, true);
    visit("/quantization_error", tally.quantization_error, true);
    visit("/spacing", tally.spacing, true);
    visit("/coherence", tally.coherence, true);
    visit("/split_ari", tally.split_agreement, true);
    visit("/divides_noise", tally.divides_noise, false);
}

template <class Trust, class Visit>
void for_each_figure(Trust& trust, const Visit& visit) {
    visit("/trust/largest_share", trust.largest_share, true);
    visit("/trust/rim_share", trust.rim_share, true);
    visit("/trust/coherence", trust.coherence, true);
    visit("/trust/split_ari", trust.split_agreement, true);
    visit("/trust/habitat_rim_shares", trust.habitat_rim_shares, true);
}

auto writer_to(Json& object) {
    return [&object]<class T>(const char* place, const T& field, bool always) {
        if (Json value = field; always || value != Json(T{})) {
            object[Json::json_pointer(place)] = std::move(value);
        }
    };
}

/// It leaves a field alone where the object has nothing of its type.
auto reader_of(const Json& object) {
    return [&object]<class T>(const char* pointer, T& field, bool /*always*/) {
        try {
            if (const Json::json_pointer place(pointer); object.contains(place)) {
                field = object.at(place).get<T>();
            }
        } catch (const Json::exception&) {
            return;
        }
    };
}

void set_unless_empty(Json& object, const char* key, const std::string& text) {
    if (!text.empty()) {
        object[key] = text;
    }
}

void set_trust(Json& object, const std::optional<habitat::Trust>& trust) {
    if (trust) {
        for_each_figure(*trust, writer_to(object));
        if (trust->share_explained_by_case) {
            object["trust"]["share_explained_by_case"] = *trust->share_explained_by_case;
        }
        if (trust->found) {
            object["trust"].update(
                {{"verdict", name_of(trust->found->verdict)}, {"counted", trust->found->count}});
        }
    }
}

std::optional<habitat::Trust> trust_in(const Json& object) {
    if (!object.contains("trust")) {
        return std::nullopt;
    }
    habitat::Trust trust;
    for_each_figure(trust, reader_of(object));
    if (object["trust"].contains("share_explained_by_case")) {
        trust.share_explained_by_case = object["trust"]["share_explained_by_case"].get<double>();
    }
    if (const auto verdict = choice_named<habitat::Verdict>(object["trust"].value("verdict", ""))) {
        trust.found = {*verdict, object["trust"].at("counted")};
    }
    return trust;
}

CaseStatus what_later_runs_need(const Json& object) {
    CaseStatus status;
    for_each_field(status, reader_of(object));
    status.facts.has_mask = status.inputs.contains("mask") || status.inputs.contains("habitats");
    return status;
}

}  // namespace

Record::Record(const Config& study, const std::vector<std::string>& ids)
    : format(chasm_format), version(chasm::version), config(study) {
    // Folders and files are often named after patients.
    config.resolved.erase("cases");
    config.cohort.cases = {};
    for (const Case& subject : study.cohort.cases) {
        if (ids.empty() || std::ranges::count(ids, subject.id) > 0) {
            cases.push_back(
                {{subject.id, subject.is_test, subject.accepted}, &subject, subject.carried});
            cases.back().patient = subject.patient;
            cases.back().visit = subject.visit;
        }
    }
}

const CaseStatus* Record::find(const std::string& id) const {
    const auto found = std::ranges::lower_bound(cases, id, {}, &CaseStatus::id);
    return found != cases.end() && found->id == id ? &*found : nullptr;
}

std::vector<std::size_t> Record::labelled() const {
    std::vector<std::size_t> places;
    for (const CaseStatus& status : cases) {
        if (status.failure.empty() && status.tally) {
            places.push_back(&status - cases.data());
        }
    }
    return places;
}

std::vector<std::string> Record::all_warnings() const {
    std::vector<std::string> all = warnings;
    for (const CaseStatus& status : cases) {
        for (const std::string& text : status.warnings) {
            all.push_back(fmt::format("case {}: {}", status.id, text));
        }
    }
    return all;
}

std::string Record::shareable(const CaseStatus* status, const std::string& message) const {
    std::vector<CaseFile> files = status != nullptr && status->subject != nullptr
                                      ? files_of(*status->subject)
                                      : std::vector<CaseFile>{};
    files.push_back({"a file of the results", config.output == "." ? "" : config.output, ""});
    return pipeline::shareable(message, std::move(files));
}

void Record::run(habitat::Store& store, habitat::StudyPlan plan, const habitat::Context& context) {
    for (const std::string& warning : config.cohort.warnings) {
        context.warn(warning);
        warnings.push_back(shareable(nullptr, warning));
    }
    plan.design = config.design;
    plan.model = plan.model ? plan.model : config.model;
    plan.describes = config.describes;
    plan.kept_as = [&](const habitat::StudyCase* own, const std::string& text) {
        return shareable(own != nullptr ? find(own->id) : nullptr, text);
    };
    std::vector<habitat::StudyCase*> all(cases.size());
    std::ranges::transform(cases, all.begin(), [](CaseStatus& own) { return &own; });
    habitat::run_study(all, config.method, plan, store, *this, context);
}

Json status_object(const Record& record, const CaseStatus& status) {
    const State sound = status.is_done ? State::done : State::unfinished;
    Json object{{"id", status.id}, {"status", status.failure.empty() ? sound : State::failed}};
    for_each_field(status, writer_to(object));
    set_unless_empty(object, "split", status.is_test ? "test" : "");
    set_unless_empty(object, "error",
                     status.failure.empty() ? "" : record.shareable(&status, status.failure));
    set_trust(object, status.trust);
    if (status.tally) {
        for_each_count(*status.tally, writer_to(object));
    }
    return object;
}

void write_record(const Record& record, const std::filesystem::path& path) {
    const Config& config = record.config;
    Json object{
        {"chasm_version", record.version}, {"chasm_format", chasm_format},
        {"config", config.resolved},       {"carried_columns", config.cohort.carried_columns},
        {"status", record.state},          {"warnings", record.all_warnings()},
        {"cases", Json::object()}};
    object.update(record.circumstances);
    set_unless_empty(object, "model", config.model_file.string());
    set_unless_empty(object, "error", record.error);
    writer_to(object)("/described", config.describes, false);
    writer_to(object)("/began_as_classic", config.began_as_classic, false);
    writer_to(object)(
        "/common_spacing",
        config.method.common_grid.is_exact ? config.method.common_grid.mm : std::array<double, 3>{},
        false);
    writer_to(object)("/ids_from_files", config.cohort.ids_from_files, false);
    set_trust(object, record.trust);
    // Case by case, since all at once would be most of a large study's memory.
    const std::string frame = pretty(object);
    constexpr std::string_view opening = "\n  \"cases\": {";
    const std::size_t middle = frame.find(opening) + opening.size();
    io::StreamedFile file(path);
    file.stream << std::string_view(frame).substr(0, middle);
    const char* separator = "";
    for (const CaseStatus& status : record.cases) {
        Json own = status_object(record, status);
        own["remembered"].erase("bias_fields");
        const std::string nested = pretty({{"cases", {{status.id, own}}}});
        constexpr std::size_t closing = std::string_view("\n  }\n}\n").size();
        file.stream << std::exchange(separator, ",")
                    << std::string_view(nested).substr(
                           1 + opening.size(), nested.size() - 1 - opening.size() - closing);
    }
    file.stream << "\n  " << std::string_view(frame).substr(middle);
    file.commit();
}

void mark_interrupted(const std::filesystem::path& path) {
    std::ifstream stored(path);
    io::StreamedFile file(path);
    for (std::string line; std::getline(stored, line);) {
        file.stream << (line == R"(  "status": "running",)" ? R"(  "status": "interrupted",)"
                                                            : line)
                    << '\n';
    }
    if (stored.eof()) {
        file.commit();
    }
}

Json read_record_head(const std::filesystem::path& path) {
    return read_record(path, [](int depth, Json::parse_event_t event, Json& parsed) {
        return depth != 1 || event != Json::parse_event_t::key ||
               (parsed != "cases" && parsed != "config" && parsed != "warnings");
    });
}

std::vector<std::string> read_record_ids(const std::filesystem::path& path) {
    std::vector<std::string> ids;
    bool in_cases = false;
    read_record(path, [&](int depth, Json::parse_event_t event, Json& parsed) {
        if (event != Json::parse_event_t::key) {
            return true;
        }
        in_cases = depth == 1 ? parsed == "cases" : in_cases;
        if (depth == 2 && in_cases) {
            ids.push_back(parsed);
        }
        return depth == 1;
    });
    return ids;
}

io::NiftiForms forms_in(const std::filesystem::path& folder) {
    const std::optional<CaseStatus> status = read_status(folder / "status.json");
    return status ? status->remembered.forms : io::NiftiForms{};
}

std::optional<CaseStatus> read_status(const std::filesystem::path& path) {
    Json object = read_record(path);
    if (object.is_null()) {
        return std::nullopt;
    }
    migrate_status(object);
    return what_later_runs_need(object);
}

Record record_from(Json object, const std::filesystem::path& output) {
    Record record;
    record.format = object.value("chasm_format", 1);
    require_known_format(output / "run.json", record.format);
    if (record.format == 1) {
        migrate_record(object);
    }
    record.version = object.at("chasm_version");
    Config& config = record.config = recorded_config(object.at("config"));
    // Artifacts are compared with the keys as they were stored.
    config.resolved.update(object["config"], true);
    config.output = output;
    config.model_file = object.value("model", "");
    config.describes = object.value("described", false);
    reader_of(object)("/common_spacing", config.method.common_grid.mm, false);
    config.method.common_grid.is_exact = config.method.common_grid.mm[0] > 0;
    config.cohort.ids_from_files = object.value("ids_from_files", false);
    object.at("carried_columns").get_to(config.cohort.carried_columns);
    record.trust = trust_in(object);

    for (const auto& [id, own] : object.at("cases").items()) {
        CaseStatus& status = record.cases.emplace_back(what_later_runs_need(own));
        status.id = id;
        status.is_test = own.value("split", "") == "test";
        status.is_done = own.at("status") == State::done;
        status.failure = own.value("error", "");
        status.trust = trust_in(own);
        if (own.contains("habitat_voxels")) {
            for_each_count(status.tally.emplace(), reader_of(own));
        }
        reader_of(own)("/carried", status.carried, false);
    }
    for (const std::string warning : object.at("warnings")) {
        if (!warning.starts_with("case ")) {
            record.warnings.push_back(warning);
        }
    }
    if (record.format > 1) {
        read_carried(record, output);
    }
    return record;
}

}  // namespace chasm::pipeline
