// Tells label maps from probability maps, and both from images that were given as masks.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/formats.hpp"

namespace chasm::io {
namespace {

constexpr std::size_t most_labels = 65536;
/// Up to this many values are labels, however they lie.
constexpr std::size_t few_labels = 99;

struct ValueCensus {
    /// Not 0. It stops growing past most_labels.
    std::set<double> values;
    double least = 0;
    double top = 0;
    bool whole = true;
};

ValueCensus census_of(const Image& image) {
    ValueCensus census;
    double last = 0;
    for (const double value : image.values.values()) {
        if (value != 0 && std::isfinite(value)) {
            census.least = std::min(census.least, value);
            census.top = std::max(census.top, value);
            if (value != last && census.values.size() <= most_labels) {
                census.values.insert(value);
                census.whole = census.whole && value == std::floor(value);
            }
        }
        last = value;
    }
    return census;
}

/// The share of all voxels from `low` to `high`.
double share_between(const Image& image, double low, double high) {
    return static_cast<double>(
               std::ranges::count_if(image.values.values(),
                                     [=](double value) { return value >= low && value <= high; })) /
           static_cast<double>(voxel_count(image.grid.size));
}

/// Of the voxels above `low` and under `high`, whether most continue a run, as labels do.
bool lie_in_runs(const Image& image, double low, double high) {
    std::int64_t between = 0;
    std::int64_t repeated = 0;
    double last = 0;
    for (const double value : image.values.values()) {
        if (value > low && value < high) {
            ++between;
            repeated += value == last ? 1 : 0;
        }
        last = value;
    }
    return 3 * repeated >= 2 * between;
}

bool is_soft(const Image& image, const ValueCensus& census) {
    const double top = census.top;
    if (census.values.size() < 2 || census.least < -top / 4) {
        return false;
    }
    if (!census.whole && top > 0.25 && top < 1.25 && census.values.size() <= few_labels) {
        return true;
    }
    // Most voxels of a soft mask are all but off, or all but on; those of an image lie between.
    const double off = share_between(image, census.least, top / 10);
    const double on = share_between(image, 0.9 * top, top);
    const bool has_full_scale = census.whole ? top > 127 && top <= 255 : top > 0.25;
    const bool has_plateau =
        3 * on >= 1 - off || (!census.whole && top < 1.25 && 2 * on + off > 0.5);
    return census.values.size() > (top == 255 ? 4 : few_labels) && has_full_scale && has_plateau &&
           off + on > 0.5 && !(census.whole && lie_in_runs(image, top / 10, 0.9 * top));
}

}  // namespace

std::vector<Part> labels_in_values(Image& mask, bool lossy, bool asked) {
    const ValueCensus census = census_of(mask);
    if (lossy ? census.values.size() > 1 &&
                    share_between(mask, census.top / 4, 0.75 * census.top) < 0.1
              : !asked && is_soft(mask, census)) {
        std::ranges::transform(
            mask.values.values(), mask.values.values().begin(),
            [&](double value) { return 2 * value >= census.top ? census.top : 0; });
        mask.warnings.push_back(
            fmt::format("its values are {}, so it is cut at half of its top value, {:g}; for "
                        "another region, threshold it yourself and save it without loss",
                        lossy ? "blurred by JPEG" : "soft, as in a probability map", census.top));
        return {{census.top}};
    }
    const auto is_label_map = [&] {
        return asked || (census.whole && census.least == 0 && lie_in_runs(mask, 0, INFINITY));
    };
    if (census.values.size() > most_labels ||
        (census.values.size() > few_labels && !is_label_map())) {
        throw Error(fmt::format(
            R"(it has over {} different values, so it looks like an image; check that image and mask are not swapped, threshold a probability map, or choose from a label map with "label")",
            few_labels));
    }
    std::vector<Part> parts(census.values.size());
    std::ranges::transform(census.values, parts.begin(), [](double value) { return Part{value}; });
    return parts;
}

}  // namespace chasm::io
