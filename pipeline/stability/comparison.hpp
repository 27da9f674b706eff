#pragma once

#include <filesystem>

#include "clustering/agreement.hpp"
#include "habitat/table.hpp"
#include "pipeline/stability/icc.hpp"
#include "pipeline/stability/stability.hpp"

namespace chasm::pipeline {

/// Compares the results of a study with those of its repeats, one after another.
class Comparison {
public:
    explicit Comparison(const FinishedStudy& study);

    void begin(bool with_features);
    /// As a repeat's habitat::StudyPlan::labelled.
    habitat::Sequel take(std::size_t place, habitat::Store& repeat,
                         const habitat::Context& context);
    /// Matches the repeat's labels to the study's. Returns "adjusted_rand_index" and "dice", for
    /// all cases together and under "cases" for each. "column_icc" is for each column of
    /// habitats.csv, with the cases as subjects, and "icc" for each feature, with the voxels.
    /// "voxels" is for count().
    Json finish();
    /// Adds a repeat to agreement().
    void count(const Json& voxels);

    /// For each channel, the median over the cases of its values' deviation in the region.
    std::vector<double> typical_deviations() const;
    /// See Stability.
    std::vector<float> agreement(std::size_t place) const;

private:
    /// The labels are those at the study's region voxels.
    struct OfCase {
        std::vector<std::uint8_t> labels;
        habitat::Description description;
        /// For each voxel, the repeats that agree, and those whose region has it.
        std::vector<std::uint16_t> agreeing = {};
        std::vector<std::uint16_t> seen = {};
    };

    const FinishedStudy& study_;
    std::vector<habitat::TableColumn> columns_;
    std::vector<OfCase> own_, repeated_;
    std::vector<Variances> features_;
};

/// The median of the cases' "adjusted_rand_index".
double median_index(const Json& cases);

/// The mean of equally shaped values, number by number. Nulls and missing entries are passed over.
Json mean_of(const std::vector<Json>& values);

}  // namespace chasm::pipeline
