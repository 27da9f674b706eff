#include "pipeline/methods/prose.hpp"

#include <fmt/ranges.h>

#include "pipeline/config/keys.hpp"

namespace chasm::pipeline::methods {

const Json& Keys::operator[](const std::string& path) const {
    static const Json absent;
    const Json::json_pointer place = pointer_to(path);
    return all.contains(place) ? all.at(place) : absent;
}

bool Keys::has(const std::string& path) const {
    const Json& value = (*this)[path];
    return !value.empty() && value != false && value != "none";
}

std::string Keys::words(const std::string& path) const {
    return in_words((*this)[path]);
}

Keys Subject::keys() const {
    const Json& resolved = facts.config.resolved;
    return {resolved.contains("channel_order") ? resolved.at("channels").at(channel().name)
                                               : resolved};
}

std::vector<Json> items_of(const Json& value) {
    return value.is_array() ? value.get<std::vector<Json>>()
                            : std::vector<Json>(value.is_null() ? 0 : 1, value);
}

std::string listed(Sentences items) {
    std::erase(items, "");
    if (items.size() < 2) {
        return items.empty() ? "" : items.front();
    }
    return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

std::string in_words(const Json& value) {
    if (value.is_array()) {
        Sentences items;
        for (const Json& item : value) {
            items.push_back(item.is_array() ? item.dump() : in_words(item));
        }
        return listed(items);
    }
    if (value.is_number_float()) {
        return fmt::format("{}", value.get<double>());
    }
    return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string in_unit(const std::string& amount, const std::string& unit) {
    return unit.empty() || unit == "ratio" ? amount : amount + " " + unit;
}

std::string counted(std::int64_t count, const std::string& noun) {
    std::string digits = std::to_string(count);
    for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) {
        digits.insert(at, ",");
    }
    return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

}  // namespace chasm::pipeline::methods
