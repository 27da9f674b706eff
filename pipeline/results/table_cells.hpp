#pragma once

// The rows of habitats.csv and lesions.csv.

#include "habitat/channel_values.hpp"
#include "habitat/describe.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {

/// A row as its columns' names and cells.
using Cells = std::vector<std::pair<std::string, Json>>;

/// What decides a study's columns.
struct TableShape {
    explicit TableShape(const Record& record);
    /// `units_of_cases` is what each case's images say.
    TableShape(const Json& config, std::size_t most_habitats,
               const std::vector<std::vector<std::string>>& units_of_cases);

    /// The most that a case has.
    std::size_t habitats = 0;
    /// One empty name for a study without named channels.
    std::vector<std::string> channels;
    /// The columns that the key "descriptors" gives a region, and after "h1_" a habitat.
    std::vector<std::string> descriptors;
    /// For each of those, whether it is in mm.
    std::vector<bool> in_mm;
    /// For each channel; empty if unknown.
    std::vector<std::string> units;
    /// Such as "ring5".
    std::vector<std::string> rings;
    /// Whether preprocessing drops voxels by their values.
    bool resegmented = false;
};

/// A row of habitats.csv, and one of lesions.csv, without the id and the carried cells. The labels
/// cover the features' picture.
Cells case_cells(const habitat::RegionSummary& whole, const Volume<std::uint8_t>& labels,
                 const habitat::CaseFeatures& features, const TableShape& shape);
Cells descriptor_cells(const habitat::RegionSummary& part, const habitat::FeatureLayout& layout,
                       const TableShape& shape);

/// The names in a row of case_cells().
std::vector<std::string> case_columns(const TableShape& shape, const habitat::Settings& settings);

/// The row in habitats.csv of the case in `folder`, without its id and carried cells. `take_lesion`
/// gets those of lesions.csv. With a `matching`, habitat h counts as `matching[h]`.
Cells case_cells(const std::filesystem::path& folder, const TableShape& shape,
                 const std::function<void(const Cells&)>& take_lesion = {},
                 std::span<const std::uint8_t> matching = {});

/// Empty if it has none.
std::string habitat_name(const Json& config, std::size_t habitat);

/// As habitat::Preprocess has it, from a channel's recorded keys.
bool standardizes_region(const Json& keys);

}  // namespace chasm::pipeline
