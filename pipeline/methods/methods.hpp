#pragma once

// The methods section of a paper, for the report, methods.txt and Python.

#include "pipeline/record.hpp"

namespace chasm::pipeline {

/// Of one series, over the cases: the least and the most.
struct SeriesFacts {
    std::array<double, 2> volumes{};
    std::array<double, 2> baseline{};
    std::array<double, 2> seconds{};
};

/// All but the config may be unknown.
struct MethodFacts {
    const Config& config;
    std::string version = {};
    /// For each channel, as the tables have them.
    std::vector<std::string> units = {};
    /// For each channel that has an image.
    std::vector<habitat::ChannelKind> kinds = {};
    std::set<std::size_t> dicom_pet = {};
    std::map<std::size_t, SeriesFacts> series = {};
    /// The cohort's.
    habitat::SharedModel model = nullptr;
    std::optional<habitat::Trust> trust = std::nullopt;
    /// As stability/summary.json has it.
    Json stability = {};
    std::size_t columns = 0;
};

struct MethodsText {
    std::vector<std::string> paragraphs;
    std::vector<std::string> references;

    std::string text() const;
};

MethodsText methods_of(const MethodFacts& facts);

/// Of a finished study, or of a model without cases. `stability` may be null.
MethodsText methods_of(const Record& record, habitat::Store& store, const Json& stability);

}  // namespace chasm::pipeline
