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

ValueCensus census_of(const Voxels& voxels) {
    ValueCensus census;
    voxels.for_each_run([&](double value, std::int64_t /*first*/, std::int64_t /*length*/) {
        if (std::isfinite(value)) {
            census.least = std::min(census.least, value);
            census.top = std::max(census.top, value);
            if (census.values.size() <= most_labels) {
                census.values.insert(value);
                census.whole = census.whole && value == std::floor(value);
            }
        }
    });
    return census;
}

/// The share of all voxels from `low` to `high`.
double share_between(const Voxels& image, double low, double high) {
    const auto between = [=](double value) { return value >= low && value <= high ? 1 : 0; };
    const std::int64_t all = voxel_count(image.view().size());
    std::int64_t count = between(0) * all;
    image.for_each_run([&](double value, std::int64_t /*first*/, std::int64_t length) {
        count += (between(value) - between(0)) * length;
    });
    return static_cast<double>(count) / static_cast<double>(all);
}

/// Of the voxels above 0 and under `high`, whether most continue a run, as labels do.
bool lie_in_runs(const Voxels& image, double high) {
    std::int64_t between = 0;
    std::int64_t repeated = 0;
    std::pair<double, std::int64_t> continuation;
    image.for_each_run([&](double value, std::int64_t first, std::int64_t length) {
        if (value > 0 && value < high) {
            between += length;
            repeated += continuation == std::pair(value, first) ? length : length - 1;
        }
        continuation = {value, first + length};
    });
    return 3 * repeated >= 2 * between;
}

/// The value that most of a mask's inside has, though JPEG or a spline overshoots it at the edge.
std::optional<double> plateau_of(const Voxels& image, double top) {
    std::vector<double> high;
    image.for_each_run([&](double value, std::int64_t /*first*/, std::int64_t length) {
        high.insert(high.end(), value >= top / 2 && value <= top ? length : 0, value);
    });
    const auto middle = high.begin() + std::ssize(high) / 2;
    std::ranges::nth_element(high, middle);
    return 5 * share_between(image, 0.85 * *middle, top) >=
                   3 * share_between(image, *middle / 4, top)
               ? std::optional(*middle)
               : std::nullopt;
}

/// For a soft mask, the value that means "inside".
std::optional<double> full_value(const Voxels& image, const ValueCensus& census, bool lossy) {
    const double top = census.top;
    if (census.values.size() < 2 || top <= 0 || census.least < -top / 4) {
        return std::nullopt;
    }
    // A probability is cut at 0.5, however sure the model was at best.
    const bool is_probability = !census.whole && top < 1.25;
    if (is_probability && top > 0.25 && census.values.size() <= few_labels) {
        return 1;
    }
    if (!lossy && (census.values.size() <= (top == 255 ? 4 : 16) ||
                   (census.whole && lie_in_runs(image, top / 2)))) {
        return std::nullopt;
    }
    // Most voxels of a soft mask are all but off, or all but on; those of an image lie between.
    const std::optional<double> plateau = plateau_of(image, top);
    const double off = share_between(image, census.least, top / 10);
    const double on = share_between(image, 0.9 * plateau.value_or(top), top);
    constexpr std::array scales{1.0, 100.0, 255.0, 1000.0, 65535.0};
    const auto* scale = std::ranges::find_if(scales, [=](double full) {
        return top <= 1.001 * full && (full == 1 || top >= 0.9 * full);
    });
    if (plateau && off + on > 0.75 && (lossy || off > 0.02)) {
        return is_probability ? 1 : (census.whole || census.least < 0 ? *plateau : top);
    }
    return scale != scales.end() && !lossy && off + 2 * on > 0.5 && off > 0.02
               ? std::optional(*scale)
               : std::nullopt;
}

}  // namespace

std::vector<Part> labels_in_values(Raster& mask, bool lossy, const std::vector<Label>& labels) {
    const bool asked = !labels.empty() && !joins_all(labels);
    const ValueCensus census = census_of(mask.voxels);
    // A label chooses among whole numbers, but the 1 of a probability map means all of its region.
    if (const std::optional<double> full = asked && census.whole && !lossy
                                               ? std::nullopt
                                               : full_value(mask.voxels, census, lossy)) {
        if (2 * census.top < *full) {
            throw Error(
                fmt::format("its region is empty: a probability map is cut at 0.5, and its top "
                            "value is {:.3g}; check the segmentation, or threshold it yourself",
                            census.top));
        }
        const double label = census.whole ? *full : 1;
        Voxels cut;
        cut.begin(mask.header.grid, true);
        mask.voxels.for_each_run([&](double value, std::int64_t first, std::int64_t length) {
            const std::vector run(2 * value >= *full ? length : 0, label);
            cut.write(first, std::span(run));
        });
        mask.voxels = std::move(cut);
        mask.header.findings.warn(
            fmt::format("its values are {}, so it is cut at {:g}; for another region, threshold it "
                        "yourself and save it without loss",
                        lossy ? "blurred by JPEG" : "soft, as in a probability map", *full / 2));
        return {{label}};
    }
    if (lossy && census.values.size() > 1) {
        throw Error(
            "it is a JPEG of an image or of several labels, which its noise has mixed; check that "
            "image and mask are not swapped, or save it without loss");
    }
    const auto is_label_map = [&] {
        return asked || (census.whole && census.least == 0 && lie_in_runs(mask.voxels, INFINITY));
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
