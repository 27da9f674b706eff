#include "verify/filter_cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "filters/similarity.hpp"
#include "verify/pairwise.hpp"
#include "verify/same_bits.hpp"

namespace chasm::verify {
namespace {

filters::ImageFilter separable_filter(int kind, int border, int dimensions) {
    using enum filters::FilterType;
    filters::ImageFilter filter{std::array{mean, log, laws, wavelet}.at(kind), dimensions,
                                static_cast<filters::Border>(border), 5};
    filter.kernels =
        filter.type == laws ? std::string("E5L3R5", 2 * std::size_t{1} * dimensions) : "";
    filter.energy = filter.type == laws ? std::optional(1) : std::nullopt;
    filter.band = filter.type == wavelet ? std::string("HLH", dimensions) : "";
    filter.level = 2;
    filter.invariance =
        filter.type == laws && dimensions == 2 ? filters::Pooling::max : filters::Pooling::none;
    return filter;
}

void add_response(Volume<double> image, const filters::ImageFilter& filter,
                  const Execution& execution, FilterCase::Results& results) {
    std::ranges::replace_if(image.values(), [](double value) { return !std::isfinite(value); }, 0);
    const Index3 start{image.size().x / 8, image.size().y / 8, image.size().z / 3};
    const Volume<double> response =
        filter_image(image, {start, image.size() - start}, filter, {0.8, 1, 2.5}, execution);
    results.response.assign(response.values().begin(), response.values().end());
}

FilterCase filter_combination(const std::vector<int>& row) {
    constexpr std::array<Index3, 4> sizes{{{67, 9, 3}, {33, 5, 1}, {2, 3, 4}, {1, 1, 1}}};
    return {fmt::format("options_{}", fmt::join(row, "")),
            static_cast<Pattern>(row[0]),
            sizes.at(row[1]),
            static_cast<RegionKind>(row[2]),
            {std::array{1, 4, 15}.at(row[3]), row[4], 300, 1.5,
             static_cast<filters::MaldMethod>(row[5])},
            {1 + row[6], row[7] == 0, static_cast<haralick::WindowShape>(row[8])},
            separable_filter(row[9], row[10], 2 + row[4])};
}

void add_defects(const Volume<double>& image, const filters::MaldSettings& settings,
                 const Execution& execution, FilterCase::Results& results) {
    Mask defects(image.size());
    filters::find_defects(image, settings, execution, defects);
    results.defects.assign(defects.values().begin(), defects.values().end());
    Volume<std::uint8_t> bytes(image.size());
    std::ranges::transform(image.values(), bytes.values().begin(), [](double value) {
        return std::isfinite(value) ? static_cast<int>(value) & 255 : 0;
    });
    filters::find_defects(bytes, settings, execution, defects);
    results.defects_of_bytes.assign(defects.values().begin(), defects.values().end());
    const Volume<float> difference = filters::local_difference(image, settings, execution);
    results.local_difference.assign(difference.values().begin(), difference.values().end());
}

void add_similarity(const Volume<double>& image, const Execution& execution,
                    FilterCase::Results& results) {
    Volume<float> values(image.size());
    std::ranges::transform(image.values(), values.values().begin(), [](double value) {
        return std::isfinite(value) ? static_cast<float>(std::abs(value)) : NAN;
    });
    const std::size_t count = values.values().size();
    results.similarity.resize(11 * count);
    results.neighbor.resize(count);
    const std::span maps(results.similarity);
    filters::chi_square_similarity(values, execution, {maps.first(count)});
    filters::chi_square_similarity(values, execution,
                                   {maps.subspan(count, count), results.neighbor});
    filters::chi_square_similarity(values, execution,
                                   {maps.subspan(2 * count, count), {}, maps.subspan(3 * count)});
}

void require_close(std::string_view what, double found, double expected, double tolerance) {
    if (std::isnan(expected) ? !std::isnan(found) : !(std::abs(found - expected) <= tolerance)) {
        throw Error(fmt::format("{} is {} instead of {}", what, found, expected));
    }
}

}  // namespace

FilterCase::Results FilterCase::compute(const Execution& execution) const {
    Results results;
    const Volume<double> image = make_image(pattern, size, 1);
    add_defects(image, mald, execution, results);
    add_similarity(image, execution, results);
    add_response(image, image_filter, execution, results);
    const windowing::LevelImage levels =
        windowing::assign_levels(image, make_region(region, size, 1), {}, {});
    for (std::size_t aggregation = 0; aggregation < haralick::aggregation_names.size();
         ++aggregation) {
        std::ranges::copy(
            region_features(levels, matrices, static_cast<haralick::Aggregation>(aggregation),
                            execution),
            std::back_inserter(results.region_features));
    }
    for (const auto [i, j, count] :
         region_matrix(levels, matrices, haralick::Aggregation::merged_3d, execution)) {
        results.matrix.insert(results.matrix.end(), {i, j, count});
    }
    return results;
}

const std::vector<FilterCase>& filter_cases() {
    static const std::vector<FilterCase> cases = [] {
        std::vector<FilterCase> all{{"several_blocks_of_few_levels",
                                     Pattern::few_levels,
                                     {300, 120, 1},
                                     RegionKind::ragged,
                                     {32, 5, 1, 0.5}},
                                    {"several_blocks_of_ct",
                                     Pattern::ct_like,
                                     {257, 131, 1},
                                     RegionKind::whole,
                                     {32, 5, 20, 3}}};
        std::ranges::transform(pairwise_rows({pattern_count, 4, 3, 3, 2, 2, 2, 2, 3, 4, 5}),
                               std::back_inserter(all), filter_combination);
        return all;
    }();
    return cases;
}

void require_same_results(const FilterCase::Results& found, const FilterCase::Results& expected) {
    require_same_bits("defects", found.defects, expected.defects);
    require_same_bits("defects of bytes", found.defects_of_bytes, expected.defects_of_bytes);
    require_same_bits("local difference", found.local_difference, expected.local_difference);
    require_same_bits("similarity", found.similarity, expected.similarity);
    require_same_bits("neighbor", found.neighbor, expected.neighbor);
    require_same_bits("region features", found.region_features, expected.region_features);
    require_same_bits("matrix", found.matrix, expected.matrix);
    require_same_bits("filter response", found.response, expected.response);
}

void check_against_reference(const FilterCase& test, const Execution& execution) {
    const FilterCase::Results found = test.compute(execution);
    FilterCase::Results exact = test.compute({Backend::reference});
    in_context(test.name, [&] {
        const std::size_t count = exact.neighbor.size();
        for (std::size_t at = 0; at < exact.similarity.size(); ++at) {
            require_close("a similarity", found.similarity[at], exact.similarity[at],
                          1e-6 * exact.similarity[at]);
        }
        // Rounding may choose another neighbor only where its value is as low.
        for (std::size_t at = 0; at < count; ++at) {
            if (found.neighbor[at] != exact.neighbor[at] && found.neighbor[at] < 8 &&
                exact.similarity[at] > 0) {
                require_close("the neighbor's value",
                              exact.similarity[(3 + found.neighbor[at]) * count + at],
                              exact.similarity[at], 1e-6 * exact.similarity[at]);
                exact.neighbor[at] = found.neighbor[at];
            }
        }
        for (std::size_t at = 0; at < exact.region_features.size(); ++at) {
            const auto feature = static_cast<haralick::Feature>(at % haralick::feature_count);
            const double variance =
                exact.region_features[at - at % haralick::feature_count +
                                      static_cast<int>(haralick::Feature::sum_variance)];
            const double scale =
                feature == haralick::Feature::cluster_shade
                    ? std::pow(variance, 1.5)
                    : (feature == haralick::Feature::autocorrelation ? variance : 0);
            require_close(feature_name(feature), found.region_features[at],
                          exact.region_features[at],
                          1e-6 + 1e-9 * (std::abs(exact.region_features[at]) + scale));
        }
        for (std::size_t at = 0; at < exact.response.size(); ++at) {
            require_close("a filter's response", found.response[at], exact.response[at],
                          1e-9 * (1 + std::abs(exact.response[at])));
        }
        exact.response = found.response;
        exact.similarity = found.similarity;
        exact.region_features = found.region_features;
        require_same_results(found, exact);
    });
}

void check_same_bits_as_cpu(const FilterCase& test, const Execution& execution) {
    in_context(test.name, [&] {
        require_same_results(test.compute(execution), test.compute({Backend::cpu}));
    });
}

}  // namespace chasm::verify
