#include "io/dicom/contours.hpp"

#include <fmt/format.h>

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

/// Sets the voxels whose centres lie inside an odd number of the polygons.
void fill_slice(const std::vector<Polygon>& polygons, int axis, int slice, const Box& box,
                Mask& mask) {
    const int across = axis == 0 ? 1 : 0;
    const int down = axis == 2 ? 1 : 2;
    std::vector<std::vector<double>> crossings(box.size[down]);
    for (const Polygon& polygon : polygons) {
        for (std::size_t corner = 0; corner < polygon.size(); ++corner) {
            const Vector& a = polygon[corner];
            const Vector& b = polygon[(corner + 1) % polygon.size()];
            const double top = std::min(a.at(down), b.at(down));
            const double bottom = std::max(a.at(down), b.at(down));
            for (auto line = static_cast<int>(std::ceil(top)); line < bottom; ++line) {
                crossings[line - box.start[down]].push_back(
                    a.at(across) + (b.at(across) - a.at(across)) *
                                       ((line - a.at(down)) / (b.at(down) - a.at(down))));
            }
        }
    }
    for (int line = 0; line < box.size[down]; ++line) {
        std::ranges::sort(crossings[line]);
        for (std::size_t entry = 0; entry + 1 < crossings[line].size(); entry += 2) {
            for (auto place = static_cast<int>(std::ceil(crossings[line][entry]));
                 place < crossings[line][entry + 1]; ++place) {
                std::array<int, 3> at{};
                at.at(axis) = slice - box.start[axis];
                at.at(down) = line;
                at.at(across) = place - box.start[across];
                mask[{at[0], at[1], at[2]}] = 1;
            }
        }
    }
}

/// Coordinates are stored as decimals, often to a hundredth of a millimetre.
constexpr double centre_tolerance = 0.02;

bool is_centred(double place) {
    return std::abs(std::remainder(place, 1)) <= centre_tolerance;
}

/// Calls `visit(point, whether it is a voxel's centre)` at each row or column that the outline
/// meets.
template <class Visit>
void walk_outline(const Polygon& polygon, int axis, const Visit& visit) {
    for (std::size_t corner = 0; corner < polygon.size(); ++corner) {
        const Vector& a = polygon[corner];
        const Vector& b = polygon[(corner + 1) % polygon.size()];
        int along = (axis + 1) % 3;
        int other = (axis + 2) % 3;
        if (std::abs(b.at(other) - a.at(other)) > std::abs(b.at(along) - a.at(along))) {
            std::swap(along, other);
        }
        const double length = b.at(along) - a.at(along);
        for (auto place =
                 static_cast<int>(std::ceil(std::min(a.at(along), b.at(along)) - centre_tolerance));
             place <= std::max(a.at(along), b.at(along)) + centre_tolerance; ++place) {
            Vector point{};
            point.at(along) = place;
            point.at(other) =
                std::lerp(a.at(other), b.at(other),
                          length == 0 ? 0 : std::clamp((place - a.at(along)) / length, 0.0, 1.0));
            visit(point, is_centred(point.at(other)));
        }
    }
}

void fill_outlines(const std::vector<Polygon>& polygons, int axis, int slice, const Box& box,
                   Mask& mask) {
    const auto whole = [](double place) { return static_cast<int>(std::lround(place)); };
    for (const Polygon& polygon : polygons) {
        walk_outline(polygon, axis, [&](Vector at, bool is_centre) {
            at.at(axis) = slice;
            mask[Index3{whole(at[0]), whole(at[1]), whole(at[2])} - box.start] |= is_centre ? 1 : 0;
        });
    }
}

double area_of(const Polygon& polygon, int axis) {
    double twice = 0;
    for (std::size_t corner = 0; corner < polygon.size(); ++corner) {
        const Vector& a = polygon[corner];
        const Vector& b = polygon[(corner + 1) % polygon.size()];
        twice += (a.at((axis + 1) % 3) - b.at((axis + 1) % 3)) *
                 (a.at((axis + 2) % 3) + b.at((axis + 2) % 3));
    }
    return std::abs(twice) / 2;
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

constexpr const char* skipped_slices =
    "its contours skip slices, which stay outside the region; if the lesion runs through them, "
    "interpolate the contours and export it again";

bool lie_above_each_other(const Extent& a, const Extent& b, int axis) {
    return std::ranges::all_of(std::array{(axis + 1) % 3, (axis + 2) % 3}, [&](int other) {
        return a.low.at(other) <= b.high.at(other) && b.low.at(other) <= a.high.at(other);
    });
}

}  // namespace

void Extent::include(const Polygon& polygon) {
    for (const Vector& point : polygon) {
        std::ranges::transform(low, point, low.begin(), lesser<double>);
        std::ranges::transform(high, point, high.begin(), greater<double>);
    }
}

Contours::Contours(std::vector<Polygon> polygons) : axis_(axis_across(polygons)) {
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
    takes_outline_ = 10 * on_centres >= 9 * corners;
    for (Polygon& polygon : polygons) {
        double height = polygon.front().at(axis_);
        const auto near = layers_.lower_bound(height - 0.05);
        height = near != layers_.end() && near->first <= height + 0.05 ? near->first : height;
        // Two copies would cancel each other.
        if ((takes_outline_ || polygon.size() >= 3) && copies.is_new(polygon, height, axis_)) {
            layers_[height].extent.include(polygon);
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
        warnings_.emplace(
            "its contours lie between the image's slices, and each slice takes the nearest; check "
            "that they were drawn on this series");
        return;
    }
    const double step = std::round(least);
    const auto regular = std::ranges::count(inner_gaps, step);
    if (step >= 2 && regular >= 2 && 2 * regular >= std::ssize(gaps)) {
        below_ = step / 2 + 0.25;
        above_ = step / 2 - 0.25;
        warnings_.insert(
            fmt::format("its contours lie on one in {} of the image's slices, and each slice takes "
                        "the nearest; "
                        "check that they were drawn on this series",
                        step));
        return;
    }
    for (std::size_t gap = 0; gap < gaps.size(); ++gap) {
        const bool beside_lone_layer = gap == 0 || gap + 1 == gaps.size() || gaps[gap + 1] > 1.5;
        if (inner_gaps[gap] == 2 || (inner_gaps[gap] > 2 && beside_lone_layer)) {
            warnings_.emplace(skipped_slices);
        }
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

void Contours::fill(const Box& box, Mask& mask, std::set<std::string>& warnings) const {
    for (int slice = box.start[axis_]; slice < box.start[axis_] + box.size[axis_]; ++slice) {
        const auto end = layers_.upper_bound(slice + above_);
        const auto nearest = std::min_element(
            layers_.lower_bound(slice - below_), end, [slice](const auto& a, const auto& b) {
                return std::abs(a.first - slice) < std::abs(b.first - slice);
            });
        if (nearest != end) {
            fill_slice(nearest->second.polygons, axis_, slice, box, mask);
        }
        if (nearest != end && takes_outline_) {
            fill_outlines(nearest->second.polygons, axis_, slice, box, mask);
        }
    }
    std::int64_t points = 0;
    std::int64_t centres = 0;
    for (const auto& [height, layer] : layers_) {
        for (const Polygon& polygon : layer.polygons) {
            walk_outline(polygon, axis_, [&](const Vector& /*at*/, bool is_centre) {
                ++points;
                centres += is_centre ? 1 : 0;
            });
        }
    }
    if (takes_outline_) {
        warnings.emplace(
            "its contours run through voxel centres, as rt-utils writes them, and those voxels "
            "count "
            "as inside; check the overlay");
    } else if (centres >= 8 && 3 * centres >= points) {
        warnings.emplace(
            "many voxel centres lie on its contours, and about half of those count as inside; "
            "check the overlay");
    }
    if (is_striped(mask, axis_)) {
        warnings.emplace(skipped_slices);
    }
    warnings.insert(warnings_.begin(), warnings_.end());
}

}  // namespace chasm::io::dicom
