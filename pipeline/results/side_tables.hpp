#pragma once

// The tables that only some studies have. Each is empty for the others.

#include "pipeline/results/results.hpp"

namespace chasm::pipeline {

std::string change_table(const Record& record, habitat::Store& store);
std::string curve_table(const Record& record, habitat::Store& store);
std::string acquisition_table(const Record& record);

/// These, and the methods. A user may have had a file of such a name all along.
inline constexpr std::array side_files{"changes.csv", "curves.csv", "acquisitions.csv",
                                       "methods.txt"};

/// What `chasm associate` writes.
inline constexpr std::array association_files{"associations.csv", "associations.txt",
                                              "associations.png", "associations.pdf", "sites.csv"};

/// Once the labels or the outcomes are others.
void remove_associations(const std::filesystem::path& output);

}  // namespace chasm::pipeline
