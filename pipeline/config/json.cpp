#include "pipeline/config/json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <fstream>
#include <vector>

#include "core/error.hpp"

namespace chasm::pipeline {
namespace {

/// Builds the value like nlohmann's own parser, which would let a repeated key replace the first.
class StrictBuilder final : public nlohmann::json_sax<Json> {
public:
    explicit StrictBuilder(Json& root) : slot_(&root) {}

    bool null() override { return put(nullptr) != nullptr; }
    bool boolean(bool value) override { return put(value) != nullptr; }
    bool number_integer(number_integer_t value) override { return put(value) != nullptr; }
    bool number_unsigned(number_unsigned_t value) override { return put(value) != nullptr; }
    bool number_float(number_float_t value, const string_t& /*text*/) override {
        const bool whole = std::abs(value) <= 0x1p53 && value == std::floor(value);
        return put(whole ? Json(static_cast<std::int64_t>(value)) : Json(value)) != nullptr;
    }
    bool string(string_t& value) override {
        if (value.find('\0') != std::string::npos) {
            throw UsageError("a text holds the character \\u0000; remove it");
        }
        return put(value) != nullptr;
    }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return enter(Json::object()); }
    bool start_array(std::size_t /*size*/) override { return enter(Json::array()); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& name) override {
        open_.back().key = name;
        if (open_.back().value->contains(name)) {
            std::string path;
            for (const Level& level : open_) {
                path += level.value->is_array() ? fmt::format("[{}]", level.value->size() - 1)
                                                : (path.empty() ? "" : ".") + level.key;
            }
            throw UsageError(fmt::format("the key \"{}\" is given twice; remove one", path));
        }
        if (in_images()) {
            open_.back().order.push_back(name);
        }
        slot_ = &(*open_.back().value)[name];
        return true;
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const Json::exception& error) override {
        std::string message = error.what();
        message.erase(0, message.find("] ") + 2);
        const auto says = [&](const char* part) { return message.find(part) != std::string::npos; };
        const char* remedy = "correct the JSON there";
        if (says("unexpected '}'; expected string") || says("unexpected ']'; expected '['")) {
            remedy = "remove the comma before it";
        } else if (says("after backslash")) {
            remedy = "write paths with / instead of \\";
        } else if (says("invalid literal")) {
            remedy =
                "put keys and texts in straight double quotes, and write true, false and null in "
                "lower case";
        }
        throw UsageError(fmt::format("{:.300}; {}", message, remedy));
    }

private:
    struct Level {
        Json* value;
        std::string key;
        std::vector<std::string> order = {};
    };

    Json* put(Json value) {
        // Far more than the most cases need. A file of tiny values could otherwise take gigabytes.
        if (++values_ > 4000000) {
            throw UsageError(
                "it holds more values than the limit of 100,000 cases allows; split the study");
        }
        Json* place = !open_.empty() && open_.back().value->is_array()
                          ? &open_.back().value->emplace_back()
                          : slot_;
        *place = std::move(value);
        return place;
    }
    bool enter(Json container) {
        if (open_.size() == max_config_nesting) {
            throw UsageError(fmt::format("brackets are nested past the limit of {}; flatten them",
                                         max_config_nesting));
        }
        open_.push_back({put(std::move(container)), {}});
        return true;
    }
    bool in_images() const { return open_.size() > 1 && open_[open_.size() - 2].key == "images"; }
    bool leave() {
        if (Level& level = open_.back(); !level.order.empty()) {
            Json listed = Json::array();
            for (const std::string& name : level.order) {
                listed.push_back({{name, std::move((*level.value)[name])}});
            }
            *level.value = std::move(listed);
        }
        open_.pop_back();
        return true;
    }

    std::int64_t values_ = 0;
    Json* slot_;
    std::vector<Level> open_;
};

}  // namespace

Json parse_json(std::string_view text) {
    Json root;
    StrictBuilder builder(root);
    Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true,
                    /*ignore_comments=*/true);
    return root;
}

Json read_record(const std::filesystem::path& path, const Json::parser_callback_t& keeps) {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(path, absent)) {
        return nullptr;
    }
    Json record = Json::parse(std::ifstream(path), keeps, /*allow_exceptions=*/false);
    return record.is_object() ? record : Json();
}

std::string pretty(const Json& value) {
    return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string brief(const Json& value) {
    const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
    return text.size() > 80 ? text.substr(0, 77) + "..." : text;
}

}  // namespace chasm::pipeline
