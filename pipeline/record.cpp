#include "pipeline/record.hpp"

#include <fmt/format.h>

#include "io/atomic_file.hpp"
#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/results/carried.hpp"
#include "pipeline/shareable.hpp"

namespace chasm::pipeline {

NLOHMANN_JSON_SERIALIZE_ENUM(State, {{State::unfinished, "unfinished"},
                                     {State::running, "running"},
                                     {State::done, "done"},
                                     {State::failed, "failed"},
                                     {State::interrupted, "interrupted"}})

void to_json(Json& object, const InputFile& file) {
    object = {{"sha256", file.sha256}, {"place", file.place}, {"choice", file.choice}};
}

void from_json(const Json& object, InputFile& file) {
    // Earlier releases stored the path itself.
    file = {object.at("sha256"),
            object.contains("path") ? place_of(object["path"].get<std::string>())
                                    : object.value("place", ""),
            object.value("choice", "")};
}

namespace {

void set_unless_empty(Json& object, const char* key, const std::string& text) {
    if (!text.empty()) {
        object[key] = text;
    }
}

void set_trust(Json& object, const std::optional<habitat::Trust>& trust) {
    if (trust) {
        object["trust"] = {{"largest_share", trust->largest_share},
                           {"rim_share", trust->rim_share},
                           {"coherence", trust->coherence},
                           {"habitat_rim_shares", trust->habitat_rim_shares}};
        if (trust->share_explained_by_case) {
            object["trust"]["share_explained_by_case"] = *trust->share_explained_by_case;
        }
    }
}

/// Leaves `value` alone where the object has nothing of its type.
template <class T>
void read_if_sound(const Json& object, const char* pointer, T& value) {
    try {
        if (const Json::json_pointer place(pointer); object.contains(place)) {
            value = object.at(place).get<T>();
        }
    } catch (const Json::exception&) {
        return;
    }
}

CaseStatus what_later_runs_need(const Json& object) {
    CaseStatus status;
    read_if_sound(object, "/inputs", status.inputs);
    read_if_sound(object, "/remembered/sources", status.remembered.sources);
    read_if_sound(object, "/remembered/content", status.remembered.content);
    read_if_sound(object, "/remembered/warnings", status.remembered.warnings);
    read_if_sound(object, "/remembered/warned_for", status.remembered.warned_for);
    read_if_sound(object, "/remembered/dicom_pet", status.remembered.dicom_pet);
    read_if_sound(object, "/remembered/identifies", status.remembered.identifies);
    read_if_sound(object, "/remembered/nifti_forms", status.remembered.forms);
    read_if_sound(object, "/remembered/units", status.remembered.units);
    read_if_sound(object, "/applied_model", status.applied_model);
    read_if_sound(object, "/remembered/features_failed", status.remembered.features_failed);
    read_if_sound(object, "/remembered/label_image", status.remembered.label_image);
    read_if_sound(object, "/remembered/fitted_for", status.remembered.estimates.key);
    read_if_sound(object, "/remembered/bias_fields", status.remembered.estimates.bias_fields);
    read_if_sound(object, "/registration", status.remembered.estimates.registrations);
    return status;
}

std::optional<habitat::Trust> trust_in(const Json& object) {
    const Json own = object.value("trust", Json());
    if (own.is_null()) {
        return std::nullopt;
    }
    habitat::Trust trust{own.at("largest_share"), own.at("rim_share")};
    read_if_sound(own, "/habitat_rim_shares", trust.habitat_rim_shares);
    read_if_sound(own, "/coherence", trust.coherence);
    if (own.contains("share_explained_by_case")) {
        trust.share_explained_by_case = own["share_explained_by_case"].get<double>();
    }
    return trust;
}

void read_outcome(const Json& own, CaseStatus& status) {
    status.state = own.at("status");
    status.error = own.value("error", "");
    status.trust = trust_in(own);
    status.is_test = own.value("split", "") == "test";
    if (own.contains("habitat_voxels")) {
        status.tally = {own.at("voxels"), own.at("habitat_voxels"), own.at("rim_voxels"),
                        own.at("quantization_error"), own.at("spacing")};
        read_if_sound(own, "/coherence", status.tally->coherence);
    }
}

/// Earlier releases stored messages whole. Of those about a file, only its role is taken.
void hide_file_texts(const Json& cases, Record& record) {
    std::map<std::string, std::string> roles;
    for (const auto& [id, own] : cases.items()) {
        for (const auto& [role, file] : own.at("inputs").items()) {
            roles[fmt::format("case {}: {}: ", id, file.value("path", ""))] =
                fmt::format("case {}: {}: ", id, role);
        }
        std::string& error = record.cases.at(id).error;
        error = error.empty() ? "" : "run.json has the cause";
    }
    for (std::string& warning : record.warnings) {
        const auto after = roles.upper_bound(warning);
        const bool of_file = after != roles.begin() && warning.starts_with(std::prev(after)->first);
        warning = of_file ? std::prev(after)->second + "run.json has a warning about it"
                          : shareable(warning, {});
    }
}

}  // namespace

std::string place_of(const std::filesystem::path& file) {
    std::error_code unknown;
    return digest_of(
        {std::filesystem::weakly_canonical(
             std::filesystem::absolute(file.has_filename() ? file : file.parent_path(), unknown),
             unknown)
             .string()});
}

void Record::warn(const std::string& id, const std::string& warning,
                  const std::vector<CaseFile>& files) {
    const std::string stored = shareable(warning, files);
    if (!id.empty()) {
        cases.at(id).warnings.push_back(stored);
    }
    const std::string start = id.empty() ? "" : fmt::format("case {}: ", id);
    note(start + stored);
    say("warning: " + start + warning);
}

void Record::note(const std::string& text) {
    const auto later = std::ranges::upper_bound(warning_places, place_in_turns());
    warnings.insert(warnings.end() - (warning_places.end() - later), text);
    warning_places.insert(later, place_in_turns());
}

std::vector<std::string> Record::labelled_ids() const {
    std::vector<std::string> ids;
    for (const auto& [id, status] : cases) {
        if (status.state == State::done && status.tally) {
            ids.push_back(id);
        }
    }
    return ids;
}

Json status_object(const CaseStatus& status) {
    const Remembered& remembered = status.remembered;
    Json object{
        {"id", status.id},
        {"status", status.state},
        {"warnings", status.warnings},
        {"inputs", status.inputs},
        {"remembered",
         {{"sources", remembered.sources},
          {"content", remembered.content},
          {"warnings", remembered.warnings},
          {"units", remembered.units},
          {"label_image", Json::array({remembered.label_image[0], remembered.label_image[1]})}}}};
    if (remembered.features_failed) {
        object["remembered"]["features_failed"] = true;
    }
    if (!remembered.forms.empty()) {
        object["remembered"]["nifti_forms"] = remembered.forms;
    }
    if (!remembered.estimates.registrations.empty()) {
        object["registration"] = remembered.estimates.registrations;
    }
    if (!remembered.estimates.bias_fields.empty()) {
        object["remembered"]["bias_fields"] = remembered.estimates.bias_fields;
    }
    set_unless_empty(object["remembered"], "fitted_for", remembered.estimates.key);
    set_unless_empty(object["remembered"], "warned_for", remembered.warned_for);
    if (!remembered.dicom_pet.empty()) {
        object["remembered"]["dicom_pet"] = remembered.dicom_pet;
    }
    if (remembered.identifies) {
        object["remembered"]["identifies"] = true;
    }
    set_unless_empty(object, "split", status.is_test ? "test" : "");
    set_unless_empty(object, "applied_model", status.applied_model);
    set_unless_empty(object, "error", status.error);
    set_trust(object, status.trust);
    if (const std::optional<habitat::Tally>& tally = status.tally) {
        object.update({{"voxels", tally->voxels},
                       {"habitat_voxels", tally->habitat_voxels},
                       {"rim_voxels", tally->rim_voxels},
                       {"quantization_error", tally->quantization_error},
                       {"spacing", tally->spacing},
                       {"coherence", tally->coherence}});
    }
    return object;
}

CaseStatus status_from(const Json& object) {
    CaseStatus status = what_later_runs_need(object);
    read_outcome(object, status);
    status.id = object.at("id");
    status.warnings = object.at("warnings");
    return status;
}

void write_record(const Record& record, const std::filesystem::path& path) {
    Json object{{"chasm_version", record.version},
                {"config", record.config},
                {"carried_columns", record.carried_columns},
                {"status", record.state},
                {"warnings", record.warnings},
                {"cases", Json::object()},
                {"seconds", Json::object()}};
    object.update(record.circumstances);
    set_unless_empty(object, "model", record.model);
    if (record.described) {
        object["described"] = true;
    }
    if (record.ids_from_files) {
        object["ids_from_files"] = true;
    }
    set_unless_empty(object, "error", record.error);
    set_trust(object, record.trust);
    for (const auto& [stage, seconds] : record.seconds) {
        object["seconds"][stage_name(stage)] = {{"compute", seconds.all - seconds.io},
                                                {"io", seconds.io}};
    }
    // Case by case, since all at once would be most of a large study's memory.
    const std::string frame = pretty(object);
    constexpr std::string_view opening = "\n  \"cases\": {";
    const std::size_t middle = frame.find(opening) + opening.size();
    io::StreamedFile file(path);
    file.stream << std::string_view(frame).substr(0, middle);
    const char* separator = "";
    for (const auto& [id, status] : record.cases) {
        Json own = status_object(status);
        own["remembered"].erase("bias_fields");
        const std::string nested = pretty({{"cases", {{id, own}}}});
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
    const Json object = read_record(path);
    if (object.is_null()) {
        return std::nullopt;
    }
    return what_later_runs_need(object);
}

Record record_from(const Json& object, const std::filesystem::path& output) {
    Record record;
    record.version = object.at("chasm_version");
    record.config = object.at("config");
    object.at("carried_columns").get_to(record.carried_columns);
    object.at("warnings").get_to(record.warnings);
    record.model = object.value("model", "");
    record.described = object.value("described", false);
    record.ids_from_files = object.value("ids_from_files", false);
    record.trust = trust_in(object);
    for (const auto& [id, own] : object.at("cases").items()) {
        CaseStatus& status = record.cases[id] = {id};
        read_outcome(own, status);
        read_if_sound(own, "/inputs", status.inputs);
        read_if_sound(own, "/remembered/units", status.remembered.units);
        read_if_sound(own, "/remembered/dicom_pet", status.remembered.dicom_pet);
        read_if_sound(own, "/remembered/identifies", status.remembered.identifies);
        read_if_sound(own, "/registration", status.remembered.estimates.registrations);
        read_if_sound(own, "/warnings", status.warnings);
        read_if_sound(own, "/carried", status.carried);
    }
    if (object.contains("working_folder")) {
        hide_file_texts(object.at("cases"), record);
    } else {
        read_carried(record, output);
    }
    return record;
}

}  // namespace chasm::pipeline
