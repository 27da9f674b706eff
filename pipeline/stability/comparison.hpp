#pragma once

#include <filesystem>

#include "clustering/agreement.hpp"
#include "pipeline/results/table_cells.hpp"

namespace chasm::pipeline {

/// Compares the results of a study with those of its repeats.
class Comparison {
public:
    /// Takes the study's record, and the folder of its results.
    Comparison(const Record& record, std::filesystem::path results)
        : results_(std::move(results)),
          ids_(record.labelled_ids()),
          shares_model_(!record.per_case()),
          shape_(record),
          agreeing_(ids_.size()) {}

    /// Matches a repeat's labels to the study's. Returns "adjusted_rand_index" and "dice", for all
    /// cases together and under "cases" for each. "column_icc" has the ICC(1,1) of each column of
    /// habitats.csv, with a case's two values as its two measurements.
    Json compare_labels(const std::filesystem::path& repeat);

    /// Each feature's ICC(1,1), with a voxel's two values as its two measurements.
    std::vector<double> compare_features(const std::filesystem::path& repeat) const;

    /// For each channel, the median over the cases of its values' deviation in the region.
    std::vector<double> typical_deviations() const;

    /// Writes cases/ID/agreement.nii.gz: each voxel's share of the compared repeats that agree.
    void write_agreement(const std::filesystem::path& folder) const;

private:
    struct Labels {
        std::vector<std::uint8_t> study;
        std::vector<std::uint8_t> repeat;
    };

    /// At the study's region voxels.
    Labels labels_of(std::size_t index, const std::filesystem::path& repeat) const;

    std::filesystem::path results_;
    std::vector<std::string> ids_;
    bool shares_model_;
    TableShape shape_;
    std::vector<std::vector<std::uint16_t>> agreeing_;
    int repeats_ = 0;
};

double median_of(std::vector<double> values);

/// The median of the cases' "adjusted_rand_index".
double median_index(const Json& cases);

/// The mean of equally shaped values, number by number. Nulls and missing entries are passed over.
Json mean_of(const std::vector<Json>& values);

}  // namespace chasm::pipeline
