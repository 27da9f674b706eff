#include "io/dicom/contours.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace chasm::io::dicom {
namespace {

/// The image's axis that all contours lie across.
int axis_across(const std::vector<Polygon>& polygons) {
    for (const int axis : {2, 1, 0}) {
        const auto is_flat = [axis](const Polygon& polygon) {
            Extent extent;
            extent.include(polygon);
            return extent.high.at(axis) - extent.low.at(axis) < 0.25;
        };
        if (std::ranges::all_of(polygons, is_flat)) {
            return axis;
        }
    }
    throw Error(
        "its contours do not lie in the image's slices; use the series that they were drawn on as "
        "the first image");
}

/// Finds a contour that is stored again, perhaps rounded, reversed or with other corners.
class Copies {
public:
    bool is_new(const Polygon& polygon, double height, int axis) {
        Extent extent;
        extent.include(polygon);
        const int x = (axis + 1) % 3;
        const int y = (axis + 2) % 3;
        const Outline own{extent.high.at(x), extent.low.at(y), extent.high.at(y),
                          std::sqrt(area_of(polygon, axis))};
        const auto is_near = [](double a, double b) { return std::abs(a - b) <= tolerance; };
        const bool seen = std::any_of(
            seen_.lower_bound({height, extent.low.at(x) - tolerance}),
            seen_.upper_bound({height, extent.low.at(x) + tolerance}),
            [&](const auto& other) { return std::ranges::equal(own, other.second, is_near); });
        if (!seen) {
            seen_.emplace(std::pair{height, extent.low.at(x)}, own);
        }
        return !seen;
    }

private:
    /// In voxels.
    static constexpr double tolerance = 0.05;
    using Outline = std::array<double, 4>;

    std::multimap<std::pair<double, double>, Outline> seen_;
};

/// Whether a tenth of the region lies beside a gap of one slice, as where one of a structure's
/// lesions skips every second.
bool is_striped(const Mask& mask, int axis) {
    const Index3 step{axis == 0 ? 1 : 0, axis == 1 ? 1 : 0, axis == 2 ? 1 : 0};
    std::int64_t gaps = 0;
    for_each_voxel({step, mask.size() - 2 * step}, [&](Index3 at) {
        gaps += mask[at] == 0 && mask[at - step] != 0 && mask[at + step] != 0 ? 1 : 0;
    });
    return 10 * gaps > std::ranges::count(mask.values(), 1);
}

void doubt_skips(const std::string& slices, Findings& findings) {
    findings.doubt(Doubt::skipped_slices,
                   fmt::format("its contours skip {}, which the lesion seems to run through; "
                               "interpolate the contours and export it again",
                               slices));
}

/// Whether the contours were drawn along rows or columns of voxel centres.
bool runs_through_centres(const std::vector<Polygon>& polygons, int axis) {
    std::size_t points = 0;
    std::size_t centres = 0;
    for (const Polygon& polygon : polygons) {
        for (const Vector& at : outline_points(polygon, axis)) {
            ++points;
            centres +=
                is_centred(at.at((axis + 1) % 3)) && is_centred(at.at((axis + 2) % 3)) ? 1 : 0;
        }
    }
    return centres >= 8 && 3 * centres >= points;
}

bool lie_above_each_other(const Extent& a, const Extent& b, int axis) {
    return std::ranges::all_of(std::array{(axis + 1) % 3, (axis + 2) % 3}, [&](int other) {
        return a.low.at(other) <= b.high.at(other) && b.low.at(other) <= a.high.at(other);
    });
}

}  // namespace

Contours::Contours(std::vector<Polygon> polygons, Overlap overlap, Gaps gaps)
    : axis_(axis_across(polygons)), overlap_(overlap), gaps_(gaps) {
    Copies copies;
    std::size_t corners = 0;
    std::size_t on_centres = 0;
    for (const Polygon& polygon : polygons) {
        corners += polygon.size();
        on_centres += std::ranges::count_if(polygon, [&](const Vector& at) {
            return is_centred(at.at((axis_ + 1) % 3)) && is_centred(at.at((axis_ + 2) % 3));
        });
    }
    // rt-utils and OpenCV join the centres of a region's outermost voxels.
    joins_centres_ = 10 * on_centres >= 9 * corners;
    for (Polygon& polygon : polygons) {
        double height = polygon.front().at(axis_);
        const auto near = layers_.lower_bound(height - 0.05);
        height = near != layers_.end() && near->first <= height + 0.05 ? near->first : height;
        // Two copies would cancel each other.
        if ((joins_centres_ || polygon.size() >= 3) && copies.is_new(polygon, height, axis_)) {
            layers_[height].extent.include(polygon);
            layers_[height].area += area_of(polygon, axis_);
            layers_[height].polygons.push_back(std::move(polygon));
        }
    }
    judge_gaps();
}

void Contours::judge_gaps() {
    std::vector<double> gaps;
    // Those between layers that look like parts of one lesion.
    std::vector<double> inner_gaps;
    bool on_slices = true;
    for (auto layer = layers_.begin(); layer != layers_.end(); ++layer) {
        on_slices = on_slices && std::abs(std::remainder(layer->first, 1)) <= 0.1;
        if (layer != layers_.begin()) {
            gaps.push_back(layer->first - std::prev(layer)->first);
            inner_gaps.push_back(
                lie_above_each_other(layer->second.extent, std::prev(layer)->second.extent, axis_)
                    ? std::round(gaps.back())
                    : 0);
        }
    }
    const double least = gaps.empty() ? 1 : std::ranges::min(gaps);
    if (!on_slices) {
        // Two layers alone say little about their thickness.
        std::erase_if(gaps, [=](double gap) { return gap >= 1.9 * least; });
        const double usual = gaps.empty() ? 1 : std::ranges::max(gaps);
        below_ = above_ =
            std::clamp<double>(usual, 1, layers_.size() > 2 ? INFINITY : 4) / 2 + 0.01;
        findings_.warn(
            "its contours lie between the image's slices, and each slice takes the nearest; check "
            "that they were drawn on this series");
        return;
    }
    if (gaps_ == Gaps::are_empty) {
        return;
    }
    const double step = std::round(least);
    const auto regular = std::ranges::count(inner_gaps, step);
    if (step >= 2 && regular >= 2 && 2 * regular >= std::ssize(gaps)) {
        below_ = step / 2 + 0.25;
        above_ = step / 2 - 0.25;
        findings_.warn(
            fmt::format("its contours lie on one in {} of the image's slices, and each slice takes "
                        "the nearest; check that they were drawn on this series",
                        step));
        return;
    }
    double largest = 0;
    for (const auto& [height, layer] : layers_) {
        largest = std::max(largest, layer.area);
    }
    std::vector<std::string> skipped;
    auto below = layers_.begin();
    for (std::size_t gap = 0; gap < gaps.size(); ++gap, ++below) {
        const bool beside_lone_layer = gap == 0 || gap + 1 == gaps.size() || gaps[gap + 1] > 1.5;
        // Lesions that lie above each other taper towards the gap between them.
        const bool blunt =
            2 * std::min(below->second.area, std::next(below)->second.area) >= largest;
        if (const double own = inner_gaps[gap];
            own == 2 || (own > 2 && (beside_lone_layer || (blunt && own <= 5)))) {
            const long first = std::lround(below->first) + 1;
            skipped.push_back(own == 2
                                  ? std::to_string(first)
                                  : fmt::format("{} to {}", first, first + std::lround(own) - 2));
        }
    }
    if (!skipped.empty()) {
        doubt_skips(fmt::format("the slices {} (counted from 0)", fmt::join(skipped, ", ")),
                    findings_);
    }
}

void Contours::widen(Extent& extent) const {
    for (const auto& [height, layer] : layers_) {
        Polygon corners{layer.extent.low, layer.extent.high};
        corners[0].at(axis_) -= above_;
        corners[1].at(axis_) += below_;
        extent.include(corners);
    }
}

void Contours::fill(const Box& box, Index3 image_size, Mask& mask, Findings& findings) const {
    // On a free-hand path, a centre that is only near it stays on its own side.
    const bool on_centres = joins_centres_ || std::ranges::any_of(layers_, [&](const auto& layer) {
                                return runs_through_centres(layer.second.polygons, axis_);
                            });
    for (int slice = box.start[axis_]; slice < box.start[axis_] + box.size[axis_]; ++slice) {
        const auto end = layers_.upper_bound(slice + above_);
        const auto nearest = std::min_element(
            layers_.lower_bound(slice - below_), end, [slice](const auto& a, const auto& b) {
                return std::abs(a.first - slice) < std::abs(b.first - slice);
            });
        // Only what was drawn counts as lying outside the image.
        if (nearest != end && ((slice >= 0 && slice < image_size[axis_]) ||
                               std::abs(nearest->first - slice) <= 0.5)) {
            fill_slice(nearest->second.polygons, overlap_, on_centres ? centre_tolerance : 1e-9,
                       axis_, slice, box, mask);
        }
    }
    findings.add(findings_);
    if (gaps_ == Gaps::may_be_skipped &&
        std::ranges::count(findings_.all, Doubt::skipped_slices, &Finding::doubt) == 0 &&
        is_striped(mask, axis_)) {
        doubt_skips("every second slice in a part of the region", findings);
    }
}

}  // namespace chasm::io::dicom
