#pragma once

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <string>
#include <vector>

#include "core/error.hpp"

namespace chasm::pipeline {

/// The entries of a YAML mapping, which are taken one by one, so that none is overlooked.
class Entries {
public:
    /// Later entries replace those of earlier mappings.
    void add(const YAML::Node& mapping, const std::string& section, int depth = 0) {
        if (!mapping.IsNull() && !mapping.IsMap()) {
            throw UsageError(fmt::format(R"(line {}: {} must have lines such as "name: value")",
                                         mapping.Mark().line + 1, section));
        }
        std::map<std::string, YAML::Node> own;
        for (const auto& entry : mapping) {
            if (entry.first.Scalar() == "<<" && entry.second.IsMap() && depth < 8) {
                add(entry.second, section, depth + 1);
            } else if (!own.emplace(entry.first.Scalar(), entry.second).second) {
                throw UsageError(fmt::format("line {}: {} comes twice; remove one",
                                             entry.first.Mark().line + 1, entry.first.Scalar()));
            }
        }
        own.merge(left);
        left.swap(own);
    }

    bool has(const std::string& name) const {
        return left.contains(name) && !left.at(name).IsNull();
    }

    /// Null if it is absent.
    YAML::Node take(const std::string& name) {
        const auto entry = left.extract(name);
        return entry ? entry.mapped() : YAML::Node();
    }

    template <class T>
    T take(const std::string& name, const T& otherwise, const char* kind) {
        const YAML::Node node = take(name);
        try {
            return node.IsNull() ? otherwise : node.as<T>();
        } catch (const YAML::Exception&) {
            throw UsageError(
                fmt::format("line {}: {} must be {}", node.Mark().line + 1, name, kind));
        }
    }
    bool flag(const std::string& name, bool otherwise) {
        return take(name, otherwise, "true or false");
    }
    int whole(const std::string& name, int otherwise) {
        return take(name, otherwise, "a whole number");
    }
    double number(const std::string& name, double otherwise) {
        return take(name, otherwise, "a number, with a point for decimals");
    }
    std::string word(const std::string& name, const std::string& otherwise) {
        return take(name, otherwise, "a word");
    }
    std::vector<double> numbers(const std::string& name) {
        return take(name, std::vector<double>{}, "a list of numbers, such as [1, 2]");
    }

    std::map<std::string, YAML::Node> left;
};

}  // namespace chasm::pipeline
