#pragma once

// The computed columns of habitats.csv and lesions.csv, each with its name, meaning, unit and
// value. The tables, their guide, Python and `stability` all take them from here.

#include <functional>

#include "habitat/describe.hpp"

namespace chasm::habitat {

struct TableShape {
    /// The most that a case has.
    std::size_t habitats = 0;
    /// For each channel; empty if unknown.
    std::vector<std::string> units = {};
    /// For each habitat, or none.
    std::vector<std::string> names = {};
    /// Whether a region feature has its column even beside an equal descriptor, as in format 1.
    bool repeats_descriptors = false;
};

struct TableColumn {
    std::string name;
    std::string meaning;
    std::string unit;
    /// From a case's description and its whole region or one lesion. NaN if there is none.
    std::function<double(const Description&, const RegionSummary&)> value;
    bool is_whole = false;
};

/// Those of lesions.csv, with which those of habitats.csv begin.
std::vector<TableColumn> lesion_columns(const Settings& settings, const TableShape& shape);
std::vector<TableColumn> case_columns(const Settings& settings, const TableShape& shape);

/// As if habitat h had the number `matching[h]`. One that gets 0 is dropped, and so are the
/// lesions and the curves.
Description renumbered(Description description, std::span<const std::uint8_t> matching);

}  // namespace chasm::habitat
