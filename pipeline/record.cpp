#include "pipeline/record.hpp"

namespace chasm::pipeline {

NLOHMANN_JSON_SERIALIZE_ENUM(State, {{State::unfinished, "unfinished"},
                                     {State::running, "running"},
                                     {State::done, "done"},
                                     {State::failed, "failed"},
                                     {State::interrupted, "interrupted"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputFile, path, sha256)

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
                           {"habitat_rim_shares", trust->habitat_rim_shares}};
        if (trust->share_explained_by_case) {
            object["trust"]["share_explained_by_case"] = *trust->share_explained_by_case;
        }
    }
}

Json status_object(const CaseStatus& status) {
    const Remembered& remembered = status.remembered;
    Json object{
        {"id", status.id},
        {"status", status.state},
        {"carried", status.carried},
        {"warnings", status.warnings},
        {"inputs", status.inputs},
        {"remembered",
         {{"sources", remembered.sources},
          {"content", remembered.content},
          {"warnings", remembered.warnings},
          {"label_image", Json::array({remembered.label_image[0], remembered.label_image[1]})}}}};
    if (remembered.features_failed) {
        object["remembered"]["features_failed"] = true;
    }
    set_unless_empty(object, "error", status.error);
    set_trust(object, status.trust);
    if (const std::optional<habitat::Tally>& tally = status.tally) {
        object.update({{"voxels", tally->voxels},
                       {"habitat_voxels", tally->habitat_voxels},
                       {"rim_voxels", tally->rim_voxels},
                       {"quantization_error", tally->quantization_error},
                       {"spacing", tally->spacing}});
    }
    return object;
}

/// Leaves `value` alone where the object has nothing of its type.
template <class T>
void read_if_sound(const Json& object, const char* pointer, T& value) {
    try {
        value = object.at(Json::json_pointer(pointer)).get<T>();
    } catch (const Json::exception&) {
        return;
    }
}

}  // namespace

std::vector<std::string> Record::labelled_ids() const {
    std::vector<std::string> ids;
    for (const auto& [id, status] : cases) {
        if (status.state == State::done && status.tally) {
            ids.push_back(id);
        }
    }
    return ids;
}

std::string json_text(const CaseStatus& status) {
    return pretty(status_object(status));
}

std::string json_text(const Record& record) {
    Json object{{"chasm_version", record.version},
                {"config", record.config},
                {"carried_columns", record.carried_columns},
                {"status", record.state},
                {"warnings", record.warnings},
                {"cases", Json::object()},
                {"seconds", Json::object()}};
    object.update(record.circumstances);
    set_unless_empty(object, "model", record.model);
    set_unless_empty(object, "error", record.error);
    set_trust(object, record.trust);
    for (const auto& [id, status] : record.cases) {
        object["cases"][id] = status_object(status);
    }
    for (const auto& [stage, seconds] : record.seconds) {
        object["seconds"][stage_name(stage)] = {{"compute", seconds.all - seconds.io},
                                                {"io", seconds.io}};
    }
    return pretty(object);
}

std::optional<CaseStatus> read_status(const std::filesystem::path& path) {
    const Json object = read_record(path);
    if (object.is_null()) {
        return std::nullopt;
    }
    CaseStatus status;
    read_if_sound(object, "/inputs", status.inputs);
    read_if_sound(object, "/remembered/sources", status.remembered.sources);
    read_if_sound(object, "/remembered/content", status.remembered.content);
    read_if_sound(object, "/remembered/warnings", status.remembered.warnings);
    read_if_sound(object, "/remembered/features_failed", status.remembered.features_failed);
    read_if_sound(object, "/remembered/label_image", status.remembered.label_image);
    return status;
}

Record record_from(const Json& object) {
    Record record;
    record.version = object.at("chasm_version");
    record.config = object.at("config");
    object.at("carried_columns").get_to(record.carried_columns);
    object.at("warnings").get_to(record.warnings);
    record.model = object.value("model", "");
    for (const auto& [id, own] : object.at("cases").items()) {
        CaseStatus& status =
            record.cases[id] = {id, own.at("carried"), own.at("status"), own.value("error", "")};
        if (own.contains("habitat_voxels")) {
            status.tally = {own.at("voxels"), own.at("habitat_voxels"), own.at("rim_voxels"),
                            own.at("quantization_error"), own.at("spacing")};
        }
    }
    return record;
}

}  // namespace chasm::pipeline
