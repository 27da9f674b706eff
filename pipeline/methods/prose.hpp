#pragma once

// What the sentences of the methods are made from.

#include <fmt/format.h>

#include "pipeline/methods/methods.hpp"

namespace chasm::pipeline::methods {

/// They start in lower case, and have no full stop. Empty ones are left out.
using Sentences = std::vector<std::string>;

/// A config's resolved keys, or a channel's. What is absent reads as null.
struct Keys {
    const Json& all;

    const Json& operator[](const std::string& path) const;
    bool has(const std::string& path) const;
    /// A number, a name, or a list of them, in words.
    std::string words(const std::string& path) const;
};

/// One channel of the study.
struct Subject {
    const MethodFacts& facts;
    std::size_t index;

    const habitat::Channel& channel() const { return facts.config.method.channels[index]; }
    Keys keys() const;
    std::string name() const { return channel().name.empty() ? "the image" : channel().name; }
    /// Empty if it is unknown.
    std::string unit() const { return index < facts.units.size() ? facts.units[index] : ""; }
    bool has_image() const { return index < facts.config.method.image_count(); }
};

/// A list's items, or else the value alone; none for null.
std::vector<Json> items_of(const Json& value);

/// As in "a, b and c".
std::string listed(Sentences items);
std::string in_words(const Json& value);
std::string in_unit(const std::string& amount, const std::string& unit);
std::string counted(std::int64_t count, const std::string& noun);

inline std::string when(bool holds, const std::string& text) {
    return holds ? text : "";
}

/// The words that go with a key's value.
inline std::string choose(const Json& value, const std::map<std::string, std::string>& words) {
    const auto found = words.find(in_words(value));
    return found == words.end() ? "" : found->second;
}

std::string feature_words(const Json& names);
std::string filter_words(const Json& filter, bool is_described, bool as_pyradiomics);

// Each channel gives the same number of these, so that channels that agree can share a sentence.
Sentences image_sentences(const Subject& subject);
Sentences feature_sentences(const Subject& subject);
Sentences descriptor_sentences(const Subject& subject);

Sentences grid_sentences(const MethodFacts& facts);
Sentences model_sentences(const MethodFacts& facts);
Sentences measure_sentences(const MethodFacts& facts);
Sentences stability_sentences(const MethodFacts& facts);

}  // namespace chasm::pipeline::methods
