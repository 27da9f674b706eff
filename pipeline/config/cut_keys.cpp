#include "pipeline/config/cut_keys.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "io/text.hpp"

namespace chasm::pipeline {
namespace {

/// As the report calls an only image.
std::string cut_name(const std::string& channel) {
    return channel.empty() ? "image" : io::lower_case(channel);
}

}  // namespace

CutKeys::CutKeys(const Json& value, const std::vector<std::string>& channels)
    : value_(value.is_object() ? Json::object() : value) {
    std::vector<std::string> known(channels.size());
    std::ranges::transform(channels, known.begin(), cut_name);
    for (auto own = value.begin(); value.is_object() && own != value.end(); ++own) {
        const std::string name = io::lower_case(own.key());
        if (std::ranges::count(known, name) == 0 || value_.contains(name)) {
            throw UsageError(
                fmt::format(R"("clustering.cuts" names {}, which is no channel or comes twice; {})",
                            brief(own.key()),
                            channels.front().empty()
                                ? R"(for an only image leave the name out, as in "cuts": [2.5])"
                                : io::suggestion(name, known)));
        }
        value_[name] = *own;
    }
}

habitat::Cuts CutKeys::take(const std::string& channel, Json& keys, const Json& changes) const {
    const Json own = value_.is_object() ? value_.value(cut_name(channel), Json())
                                        : (keys["features"].empty() ? Json() : value_);
    if (own.is_null()) {
        // It then only shows the anatomy and fills the tables.
        if (!value_.is_null() && !changes.contains("features") &&
            keys["features"] == Json::array({"intensity"})) {
            keys["features"] = Json::array();
        }
        return {};
    }
    if (own.is_string()) {
        return {own == "otsu" ? habitat::Cuts::Rule::otsu : habitat::Cuts::Rule::median};
    }
    // A number is in the unit that the user sees in a viewer.
    if (keys["preprocess"]["normalize"] == "auto") {
        keys["preprocess"]["normalize"] = "none";
    }
    return {habitat::Cuts::Rule::given,
            own.is_array() ? own.get<std::vector<double>>() : std::vector{own.get<double>()}};
}

}  // namespace chasm::pipeline
