#pragma once

// Between a key's value and its field of Config. The schema has checked the value.

#include <functional>

#include "pipeline/config/config.hpp"

namespace chasm::pipeline {

struct Field {
    std::function<void(const Json& value, Config&)> set;
    /// Of a field that shares its value with other keys, the default whatever the config.
    std::function<Json(Config&)> get;
};

/// A word that is no choice, such as "auto", and null leave an optional empty. One item is a list.
template <class T>
void take_value(const Json& value, T& field) {
    if constexpr (requires { field.has_value(); }) {
        field.reset();
        if constexpr (std::is_enum_v<typename T::value_type>) {
            field = choice_named<typename T::value_type>(value);
        } else if (!value.is_null() && !value.is_string()) {
            take_value(value, field.emplace());
        }
    } else if constexpr (std::is_enum_v<T>) {
        field = choice_named<T>(value).value();
    } else if constexpr (std::is_same_v<T, std::string>) {
        field = value.is_null() ? "" : value.get<std::string>();
    } else if constexpr (requires { field.emplace_back(); }) {
        field.clear();
        std::ranges::for_each(value,
                              [&](const Json& item) { take_value(item, field.emplace_back()); });
    } else if constexpr (requires { field.size(); }) {
        for (std::size_t at = 0; at < field.size(); ++at) {
            take_value(value.at(at), field.at(at));
        }
    } else {
        value.get_to(field);
    }
}

/// `none` stands for an empty one. Numbers are spelled as parse_json() spells them.
template <class T>
Json value_of(const T& field, const Json& none) {
    if constexpr (requires { field.has_value(); }) {
        return field ? value_of(*field, none) : none;
    } else if constexpr (std::is_enum_v<T>) {
        return name_of(field);
    } else if constexpr (std::is_same_v<T, std::string>) {
        return field.empty() ? none : Json(field);
    } else if constexpr (requires { field.size(); }) {
        Json items = Json::array();
        std::ranges::for_each(field,
                              [&](const auto& item) { items.push_back(value_of(item, none)); });
        return items.empty() ? none
                             : (items.size() == 1 && items[0].is_number() ? items[0] : items);
    } else if constexpr (std::is_floating_point_v<T>) {
        return field == std::floor(field) ? Json(static_cast<std::int64_t>(field)) : Json(field);
    } else {
        return field;
    }
}

template <class T>
Field field_at(T& (*place)(Config&), const Json& none = nullptr) {
    return {[=](const Json& value, Config& config) { take_value(value, place(config)); },
            [=](Config& config) { return value_of(place(config), none); }};
}

/// For a key that sets several fields, or only a part of one.
inline Field setting(const Json& usual, void (*set)(const Json&, Config&) = nullptr) {
    return {set, [=](Config& /*any*/) { return usual; }};
}

}  // namespace chasm::pipeline
