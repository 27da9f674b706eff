#include "pipeline/config/schema.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace chasm::pipeline::schema {

Json boolean() {
    return {{"type", "boolean"}};
}

Json text() {
    return {{"type", "string"}, {"minLength", 1}};
}

Json integer(std::int64_t least, std::int64_t most) {
    return {{"type", "integer"}, {"minimum", least}, {"maximum", most}};
}

Json number(double least, double most) {
    return {{"type", "number"}, {"minimum", least}, {"maximum", most}};
}

Json one_of(const Json& values) {
    return {{"enum", values}};
}

Json list(const Json& item, int most) {
    return {{"type", "array"},
            {"items", item},
            {"minItems", 1},
            {"maxItems", most},
            {"uniqueItems", true}};
}

Json tuple(const Json& item, int count) {
    return {{"type", "array"},
            {"items", item},
            {"minItems", count},
            {"maxItems", count},
            {"uniqueItems", false}};
}

Json by_name(const Json& item) {
    return {{"type", "object"}, {"additionalProperties", item}};
}

Json record(const Json& properties, const std::string& example) {
    return {{"type", "object"},
            {"properties", properties},
            {"additionalProperties", false},
            {"title", example}};
}

Json either(const std::vector<Json>& types) {
    return {{"anyOf", types}};
}

Json or_null(const Json& type) {
    return either({type, one_of(Json::array({nullptr}))});
}

bool matches(const Json& type, const Json& value) {
    if (type.contains("anyOf")) {
        return std::ranges::any_of(type["anyOf"],
                                   [&](const Json& option) { return matches(option, value); });
    }
    if (type.contains("enum")) {
        return std::ranges::any_of(
            type["enum"], [&](const Json& option) { return brief(option) == brief(value); });
    }
    if (type.contains("properties")) {
        return value.is_object();
    }
    if (type["type"] == "object") {
        return value.is_object() && std::ranges::all_of(value, [&](const Json& item) {
                   return matches(type["additionalProperties"], item);
               });
    }
    if (type["type"] == "array") {
        return value.is_array() && value.size() >= type["minItems"] &&
               value.size() <= type["maxItems"] &&
               std::ranges::all_of(
                   value, [&](const Json& item) { return matches(type["items"], item); }) &&
               (type["uniqueItems"] == false ||
                std::set<Json>(value.begin(), value.end()).size() == value.size());
    }
    if (type.contains("minimum")) {
        return (type["type"] == "integer" ? value.is_number_integer() : value.is_number()) &&
               value.get<double>() >= type["minimum"].get<double>() &&
               value.get<double>() <= type["maximum"].get<double>();
    }
    return type["type"] == "boolean"
               ? value.is_boolean()
               : value.is_string() && !value.get_ref<const std::string&>().empty();
}

std::string describe(const Json& type) {
    std::vector<std::string> parts;
    if (type.contains("anyOf")) {
        std::ranges::transform(type["anyOf"], std::back_inserter(parts), describe);
        return fmt::format("{}", fmt::join(parts, ", or "));
    }
    if (type.contains("enum")) {
        std::ranges::transform(type["enum"], std::back_inserter(parts), brief);
        return fmt::format("{}{}", parts.size() > 2 ? "one of " : "",
                           fmt::join(parts, parts.size() > 2 ? ", " : " or "));
    }
    if (type["type"] == "array" && type["uniqueItems"] == false && type["minItems"] == 1) {
        return fmt::format("a list (each {})", describe(type["items"]));
    }
    if (type["type"] == "array") {
        return fmt::format(
            fmt::runtime(type["uniqueItems"] == true ? "a list of 1 to {} different items (each {})"
                                                     : "a list of {} items (each {})"),
            type["maxItems"].get<int>(), describe(type["items"]));
    }
    if (type["type"] == "object") {
        return type.contains("title") ? "an object such as " + type["title"].get<std::string>()
                                      : "an object with such a value under each channel's name";
    }
    if (type["type"] == "integer") {
        return fmt::format("a whole number from {} to the limit of {}", brief(type["minimum"]),
                           brief(type["maximum"]));
    }
    if (type["type"] == "number") {
        return fmt::format("a number from {:g} to {:g}", type["minimum"].get<double>(),
                           type["maximum"].get<double>());
    }
    return type["type"] == "boolean" ? "true or false" : "a text that is not empty";
}

}  // namespace chasm::pipeline::schema
