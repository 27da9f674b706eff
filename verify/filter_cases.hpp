#pragma once

#include <string>
#include <vector>

#include "core/execution.hpp"
#include "filters/image_filter.hpp"
#include "filters/mald.hpp"
#include "haralick/region.hpp"
#include "verify/images.hpp"

namespace chasm::verify {

/// Runs MALD, the chi-square maps, an image filter and the region features on one image.
struct FilterCase {
    std::string name;
    Pattern pattern = Pattern::ct_like;
    Index3 size;
    RegionKind region = RegionKind::whole;
    filters::MaldSettings mald = {};
    haralick::RegionSettings matrices = {};
    filters::ImageFilter image_filter = {};

    struct Results {
        std::vector<std::uint8_t> defects;
        std::vector<std::uint8_t> defects_of_bytes;
        std::vector<float> local_difference;
        /// The minimum alone, then with the neighbor, then with the planes, and the planes.
        std::vector<float> similarity;
        std::vector<std::uint8_t> neighbor;
        /// Of each aggregation.
        std::vector<double> region_features;
        /// i, j and count of each cell.
        std::vector<std::int64_t> matrix;
        std::vector<double> response;
    };
    Results compute(const Execution& execution) const;
};

/// Every pair of options, and the edges of each kernel's blocks and tables.
const std::vector<FilterCase>& filter_cases();

void require_same_results(const FilterCase::Results& found, const FilterCase::Results& expected);

// Each throws Error, naming the case, if the back end fails it.
void check_against_reference(const FilterCase& test, const Execution& execution);
void check_same_bits_as_cpu(const FilterCase& test, const Execution& execution);

}  // namespace chasm::verify
