#pragma once

#include <optional>

#include "pipeline/config/choices.hpp"
#include "pipeline/config/keys.hpp"

namespace chasm::pipeline {

/// Typed access to resolved keys.
struct Values {
    const Json& resolved;

    const Json& operator[](const std::string& path) const { return resolved.at(pointer_to(path)); }

    /// Unset for a word such as "auto".
    template <class Enum>
    std::optional<Enum> choice_or_word(const std::string& path) const {
        return choice_named<Enum>((*this)[path]);
    }

    template <class Enum>
    Enum choice(const std::string& path) const {
        return choice_or_word<Enum>(path).value();
    }

    /// Unset for null, or for a word such as "auto".
    template <class T>
    std::optional<T> number(const std::string& path) const {
        return (*this)[path].is_number() ? std::optional((*this)[path].get<T>()) : std::nullopt;
    }

    /// Unset for null, and in place of the whole list.
    std::optional<double> item(const std::string& path, int index) const {
        const Json& list = (*this)[path];
        return list.is_array() && list[index].is_number() ? std::optional(list[index].get<double>())
                                                          : std::nullopt;
    }

    std::vector<int> one_or_more(const std::string& path) const {
        return (*this)[path].is_array() ? (*this)[path].get<std::vector<int>>()
                                        : std::vector{(*this)[path].get<int>()};
    }
};

}  // namespace chasm::pipeline
