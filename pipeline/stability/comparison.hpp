#pragma once

#include <filesystem>

#include "clustering/agreement.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

/// Compares the results of a study with those of its repeats.
class Comparison {
public:
    /// Takes the folder of the study's results.
    Comparison(std::filesystem::path results, std::vector<std::string> ids, bool shares_model)
        : results_(std::move(results)),
          ids_(std::move(ids)),
          shares_model_(shares_model),
          agreeing_(ids_.size()) {}

    /// Matches a repeat's labels to the study's. Returns "adjusted_rand_index" and "dice", for all
    /// cases together and under "cases" for each.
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
    std::vector<std::vector<std::uint16_t>> agreeing_;
    int repeats_ = 0;
};

double median_of(std::vector<double> values);

/// The mean of equally shaped values, number by number. Nulls and missing entries are passed over.
Json mean_of(const std::vector<Json>& values);

}  // namespace chasm::pipeline
