#include "filters/resample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.hpp"

namespace chasm::filters {
namespace {

/// The voxels along one axis that make up a value, and their weights.
struct Taps {
    std::array<int, 4> places{};
    std::array<double, 4> weights{1};
    int count = 1;
};

int mirrored(int place, int length) {
    const int period = std::max(2 * length - 2, 1);
    const int phase = (place % period + period) % period;
    return phase < length ? phase : period - phase;
}

/// Positions in the outer halves of the end voxels count as at their centres.
Taps taps_at(double position, int length, Interpolation method) {
    const double place = std::clamp<double>(position, 0, length - 1);
    const auto below = static_cast<int>(place);
    const double t = place - below;
    if (method == Interpolation::bspline) {
        const double u = 1 - t;
        return {{mirrored(below - 1, length), below, mirrored(below + 1, length),
                 mirrored(below + 2, length)},
                {u * u * u / 6, 2.0 / 3 - t * t * (1 - t / 2), 2.0 / 3 - u * u * (1 - u / 2),
                 t * t * t / 6},
                4};
    }
    if (method == Interpolation::nearest || t == 0) {
        // The allowance keeps an exact half, whatever the rounding of the position.
        return {{below + (t >= 0.5 - 1e-9 ? 1 : 0)}};
    }
    return {{below, below + 1}, {1 - t, t}, 2};
}

/// `part` holds the source's voxels from `start` on.
template <class Source>
double interpolate(const Source& part, Index3 start, Index3 size, const std::array<double, 3>& at,
                   Interpolation method) {
    const Taps x = taps_at(at[0], size.x, method);
    const Taps y = taps_at(at[1], size.y, method);
    const Taps z = taps_at(at[2], size.z, method);
    double sum = 0;
    for_each_voxel({{}, {x.count, y.count, z.count}}, [&](Index3 tap) {
        sum += x.weights[tap.x] * y.weights[tap.y] * z.weights[tap.z] *
               part[Index3{x.places[tap.x], y.places[tap.y], z.places[tap.z]} - start];
    });
    return sum;
}

/// Linear, from the neighbors that have a value. NaN where a mask of those would not reach, however
/// it is interpolated.
double beside_gap(const ImageView& source, const std::array<double, 3>& at) {
    struct Finite {
        const ImageView& values;
        bool as_mask;
        double operator[](Index3 place) const {
            const double value = values[place];
            return std::isfinite(value) ? (as_mask ? 1 : value) : 0;
        }
    };
    const auto of = [&](bool as_mask, Interpolation method) {
        return interpolate(Finite{source, as_mask}, {}, source.size(), at, method);
    };
    const double weight = of(true, Interpolation::linear);
    return weight >= 0.5 - 1e-9 || of(true, Interpolation::nearest) > 0
               ? of(false, Interpolation::linear) / weight
               : std::numeric_limits<double>::quiet_NaN();
}

/// Turns a line of values into the coefficients of the cubic spline through them, mirrored at the
/// ends.
void prefilter(double* line, std::int64_t stride, int length) {
    const double pole = std::sqrt(3.0) - 2;
    const auto at = [&](int place) -> double& { return line[place * stride]; };
    double first = 0;
    for (int place = 32; place >= 0; --place) {
        first = first * pole + at(mirrored(place, length));
    }
    at(0) = first;
    for (int place = 1; place < length; ++place) {
        at(place) += pole * at(place - 1);
    }
    at(length - 1) = 6 * pole / (pole * pole - 1) * (at(length - 1) + pole * at(length - 2));
    for (int place = length - 2; place >= 0; --place) {
        at(place) = pole * (at(place + 1) - 6 * at(place));
    }
}

Volume<double> spline_coefficients(Volume<double> part, int threads) {
    // A gap would spread along its lines, so the last finite value stands in for it.
    const auto finite =
        std::ranges::find_if(part.values(), [](double value) { return std::isfinite(value); });
    double last = finite == part.values().end() ? 0 : *finite;
    for (double& value : part.values()) {
        value = last = std::isfinite(value) ? value : last;
    }
    const Index3 size = part.size();
    for (int axis = 0; axis < 3; ++axis) {
        const Index3 lines{axis == 0 ? 1 : size.x, axis == 1 ? 1 : size.y, axis == 2 ? 1 : size.z};
        parallel_ranges(size[axis] > 1 ? voxel_count(lines) : 0, 256, threads,
                        [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                            for (std::int64_t line = begin; line < end; ++line) {
                                prefilter(&part[position_of(line, lines)],
                                          linear_index({axis == 0, axis == 1, axis == 2}, size),
                                          size[axis]);
                            }
                        });
    }
    return part;
}

template <class T, class Value>
Volume<T> fill(Index3 source_size, const IndexMap& to_source, const Box& box, T outside,
               int threads, const Value& value_at) {
    Volume<T> result(box.size, outside);
    parallel_ranges(box.size.x > 0 ? std::int64_t{box.size.y} * box.size.z : 0, 32, threads,
                    [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                        for (std::int64_t line = begin; line < end; ++line) {
                            for_each_voxel(
                                {position_of(line * box.size.x, box.size), {box.size.x, 1, 1}},
                                [&](Index3 voxel) {
                                    if (const auto at = to_source(box.start + voxel);
                                        covers(source_size, at)) {
                                        result[voxel] = value_at(at);
                                    }
                                });
                        }
                    });
    return result;
}

bool is_crop(const IndexMap& map, const Box& box, Index3 size) {
    return map.matrix == IndexMap{}.matrix && map.offset == IndexMap{}.offset &&
           clipped(box, size) == box;
}

template <class Source>
Mask resample_labels(const Source& source, Index3 size, const IndexMap& to_source, const Box& box,
                     Interpolation method, int threads) {
    return fill(size, to_source, box, std::uint8_t{0}, threads, [&](const auto& at) {
        // The allowance keeps an exact half, whatever the order of its terms.
        return static_cast<std::uint8_t>(interpolate(source, {}, size, at, method) + 0.5 + 1e-9);
    });
}

}  // namespace

Volume<double> resample(const Volume<double>& source, const IndexMap& to_source, const Box& box,
                        Interpolation method, int threads) {
    return resample(ImageView(source), to_source, box, method, threads);
}

Volume<double> resample(const ImageView& source, const IndexMap& to_source, const Box& box,
                        Interpolation method, int threads) {
    const Index3 size = source.size();
    if (is_crop(to_source, box, size)) {
        return source.cropped(box);
    }
    constexpr double gap = std::numeric_limits<double>::quiet_NaN();
    if (method != Interpolation::bspline || to_source.lossless()) {
        const Interpolation simple = to_source.lossless() ? Interpolation::nearest : method;
        return fill(size, to_source, box, gap, threads, [&](const auto& at) {
            const double value = interpolate(source, {}, size, at, simple);
            return std::isfinite(value) || simple == Interpolation::nearest
                       ? value
                       : beside_gap(source, at);
        });
    }
    // A voxel's pull on the coefficients falls below 1e-16 within this margin.
    const Box part = clipped(grown(mapped_box(box, to_source, size), {30, 30, 30}), size);
    const Volume<double> coefficients = spline_coefficients(source.cropped(part), threads);
    return fill(size, to_source, box, gap, threads, [&](const auto& at) {
        return std::isfinite(interpolate(source, {}, size, at, Interpolation::linear))
                   ? interpolate(coefficients, part.start, size, at, method)
                   : beside_gap(source, at);
    });
}

Mask resample(const Mask& source, const IndexMap& to_source, const Box& box, Interpolation method,
              int threads) {
    const std::array<double, 3>& offset = to_source.offset;
    if (method == Interpolation::bspline || to_source.matrix != IndexMap{}.matrix ||
        !to_source.lossless() || std::hypot(offset[0], offset[1], offset[2]) > 1e9) {
        return resample_labels(source, source.size(), to_source, box, method, threads);
    }
    const Index3 start =
        box.start + Index3{static_cast<int>(offset[0]), static_cast<int>(offset[1]),
                           static_cast<int>(offset[2])};
    Mask result(box.size);
    if (const Box shared = clipped({start, box.size}, source.size());
        std::min({shared.size.x, shared.size.y, shared.size.z}) > 0) {
        copy_box(source, shared, result, shared.start - start);
    }
    return result;
}

Mask resample_region(const ImageView& mask, const IndexMap& to_source, const Box& box,
                     Interpolation method, int threads) {
    struct Region {
        const ImageView& values;
        double operator[](Index3 at) const { return ImageView::in_region(values[at]) ? 1 : 0; }
    };
    return is_crop(to_source, box, mask.size())
               ? mask.region_in(box)
               : resample_labels(Region{mask}, mask.size(), to_source, box, method, threads);
}

}  // namespace chasm::filters
