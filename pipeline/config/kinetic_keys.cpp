#include "pipeline/config/kinetic_keys.hpp"

#include <fmt/format.h>

#include <sstream>

#include <iterator>
#include "core/error.hpp"
#include "io/text.hpp"
#include "pipeline/config/choices.hpp"
#include "pipeline/config/schema.hpp"

namespace chasm::pipeline {
namespace {

Json kinetic_properties() {
    using namespace schema;
    return {{"of", text()},
            {"map", one_of(names_of<habitat::KineticMap>())},
            {"baseline", either({one_of(Json::array({"auto"})), integer(1, 10000)})}};
}

/// Where anything else stands between the numbers, a comma within one is its decimal mark.
std::optional<std::vector<double>> numbers_listed_in(std::string text) {
    std::ranges::replace_if(
        text,
        [](char own) { return std::string_view(";|[]()").find(own) != std::string_view::npos; },
        ' ');
    std::istringstream stream(text);
    std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
    if (words.size() == 1 && words.front().find(',') != std::string::npos) {
        std::ranges::replace(text, ',', ' ');
        return numbers_listed_in(text);
    }
    std::vector<double> numbers;
    for (std::string& word : words) {
        word.erase(word.find_last_not_of(',') + 1);
        std::ranges::replace(word, ',', '.');
        if (const std::optional<double> number = io::parse_number(word)) {
            numbers.push_back(*number);
        } else if (!word.empty()) {
            return std::nullopt;
        }
    }
    return numbers;
}

}  // namespace

Json kinetic_type() {
    return schema::or_null(
        schema::record(kinetic_properties(), R"({"of": "dce", "map": "wash_in"})"));
}

habitat::Kinetic kinetic_from(const Json& value) {
    const Json properties = kinetic_properties();
    Json all{{"map", nullptr}};
    all.update(value);
    for (const auto& [name, own] : all.items()) {
        if (!properties.contains(name)) {
            throw UsageError(fmt::format(
                R"("kinetic" has the unknown key {}; {})", brief(name),
                name == "times_s"
                    ? "times belong to each case, as its field or a column of the table"
                    : io::suggestion(name, std::vector<std::string>{"of", "map", "baseline"})));
        }
        if (!schema::matches(properties[name], own)) {
            throw UsageError(fmt::format(R"("kinetic.{}" is {}; it must be {})", name,
                                         own.is_null() ? "missing" : brief(own),
                                         schema::describe(properties[name])));
        }
    }
    return {choice_named<habitat::KineticMap>(all["map"]).value(),
            all["baseline"].is_number() ? all["baseline"].get<int>() : 0};
}

std::string unit_of(habitat::KineticMap map) {
    using enum habitat::KineticMap;
    return map == time_to_peak || map == area ? "s"
                                              : (map == wash_in || map == wash_out ? "1/s" : "");
}

bool is_series_field(const std::string& name) {
    return std::ranges::any_of(
        std::array<std::string, 2>{"times_s", "baseline_volumes"},
        [&](const std::string& field) { return name == field || name.starts_with(field + "_"); });
}

Json times_from_text(const std::string& text,
                     const std::function<std::filesystem::path(std::string)>& locate) {
    std::optional<std::vector<double>> times = numbers_listed_in(text);
    if (std::error_code absent; !times && std::filesystem::is_regular_file(locate(text), absent)) {
        times = numbers_listed_in(io::read_text(locate(text), 1));
    }
    if (!times) {
        throw UsageError(fmt::format(
            R"("times_s" is {}; give the seconds with spaces between them, as in 0 90 180, or the path of a text file that has only those)",
            brief(text)));
    }
    return *times;
}

}  // namespace chasm::pipeline
