#include "filters/resample.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "core/parallel.hpp"
#include "core/portable_math.hpp"
#include "filters/taps.hpp"

namespace chasm::filters {
namespace {

/// `part` holds the source's voxels from `start` on.
template <class Source>
double interpolate(const Source& part, Index3 start, Index3 size, const std::array<double, 3>& at,
                   Interpolation method) {
    const Taps x = taps_at(at[0], size.x, method);
    const Taps y = taps_at(at[1], size.y, method);
    const Taps z = taps_at(at[2], size.z, method);
    const auto of_taps = [&](auto count) {
        std::array<double, 4> sums{};
        for (int slice = 0; slice < (count > 0 ? count : z.count); ++slice) {
            for (int line = 0; line < (count > 0 ? count : y.count); ++line) {
                for (int tap = 0; tap < (count > 0 ? count : x.count); ++tap) {
                    sums[tap] +=
                        y.weights[line] * z.weights[slice] *
                        part[Index3{x.places[tap], y.places[line], z.places[slice]} - start];
                }
            }
        }
        return std::inner_product(sums.begin(), sums.end(), x.weights.begin(), 0.0);
    };
    return is_cubic(method) ? of_taps(std::integral_constant<int, 4>())
                            : of_taps(std::integral_constant<int, 0>());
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

/// A gap would spread along its lines, so the last finite value stands in for it. Returns whether
/// there was any.
bool fill_gaps(std::span<double> values) {
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (std::ranges::all_of(values, is_finite)) {
        return false;
    }
    const auto finite = std::ranges::find_if(values, is_finite);
    double last = finite == values.end() ? 0 : *finite;
    for (double& value : values) {
        value = last = is_finite(value) ? value : last;
    }
    return true;
}

bool keeps_axes(const IndexMap& map) {
    return std::ranges::all_of(std::array{1, 2, 3, 5, 6, 7},
                               [&](int entry) { return map.matrix.at(entry) == 0; });
}

/// For a map that keeps the axes: each one's taps serve all lines, and the source's lines are
/// weighed as a whole.
class AxisTaps {
public:
    AxisTaps(Index3 size, const IndexMap& map, const Box& box, Interpolation method) {
        for (int axis = 0; axis < 3; ++axis) {
            const double step = map.matrix.at(4 * axis);
            const double offset = map.offset.at(axis);
            // A spline passes through the voxels, so an axis that keeps them needs none.
            is_spline.at(axis) =
                is_cubic(method) && (step != std::floor(step) || offset != std::floor(offset));
            const Interpolation own =
                is_cubic(method) && !is_spline.at(axis) ? Interpolation::nearest : method;
            for (int place = 0; place < box.size[axis]; ++place) {
                const double at = offset + step * (box.start[axis] + place);
                taps_.at(axis).push_back(covers({size[axis], 1, 1}, {at, 0, 0})
                                             ? taps_at(at, size[axis], own)
                                             : Taps{.count = 0});
            }
        }
        for (const Taps& own : taps_[0]) {
            for (const int place : std::span(own.places).first(own.count)) {
                low_ = std::min(low_, place);
                end_ = std::max(end_, place + 1);
            }
        }
    }

    std::array<bool, 3> is_spline{};

    /// `part` holds the source's voxels from `start` on, and `read` takes each of them.
    template <class T, class Read, class Write>
    Volume<T> apply(const ImageView& part, Index3 start, T outside, int threads, const Read& read,
                    const Write& write) const {
        const auto length = [&](int axis) { return static_cast<int>(taps_.at(axis).size()); };
        Volume<T> result({length(0), length(1), length(2)}, outside);
        const Index3 line_size{std::max(end_ - low_, 0), 1, 1};
        parallel_ranges(
            line_size.x > 0 ? std::int64_t{length(1)} * length(2) : 0, 64, threads,
            [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                std::vector<double> line(line_size.x);
                std::vector<double> sums(line_size.x);
                for (std::int64_t index = begin; index < end; ++index) {
                    const Taps& y = taps_[1][index % length(1)];
                    const Taps& z = taps_[2][index / length(1)];
                    std::ranges::fill(sums, 0);
                    for_each_voxel({{}, {1, y.count, z.count}}, [&](Index3 tap) {
                        part.copy(
                            {Index3{low_, y.places[tap.y], z.places[tap.z]} - start, line_size},
                            line.data(), line_size);
                        std::ranges::transform(
                            sums, line, sums.begin(),
                            [&, weight = y.weights[tap.y] * z.weights[tap.z]](
                                double sum, double value) { return sum + weight * read(value); });
                    });
                    // Zeros that are never written take no memory.
                    if (y.count * z.count > 0 &&
                        (outside != 0 || !all_zero(std::as_bytes(std::span(sums))))) {
                        along_line(sums.data(), &result.values()[index * length(0)], write);
                    }
                }
            });
        return result;
    }

private:
    template <class T, class Write>
    void along_line(const double* sums, T* line, const Write& write) const {
        for (const Taps& own : taps_[0]) {
            double sum = 0;
            for (int tap = 0; tap < own.count; ++tap) {
                sum += own.weights[tap] * sums[own.places[tap] - low_];
            }
            *line = own.count > 0 ? write(sum) : *line;
            ++line;
        }
    }

    std::array<std::vector<Taps>, 3> taps_;
    /// The source's columns that the taps take.
    int low_ = INT32_MAX;
    int end_ = 0;
};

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

/// `read` takes each of the source's values.
template <class Read>
Mask resample_labels(const ImageView& source, const Read& read, const IndexMap& to_source,
                     const Box& box, Interpolation method, int threads) {
    // The allowance keeps an exact half, whatever the order of its terms.
    const auto write = [](double value) { return static_cast<std::uint8_t>(value + 0.5 + 1e-9); };
    const Index3 size = source.size();
    if (keeps_axes(to_source) && !is_cubic(method)) {
        return AxisTaps(size, to_source, box, method)
            .apply(source, {}, std::uint8_t{0}, threads, read, write);
    }
    struct Labels {
        const ImageView& values;
        const Read& of_value;
        double operator[](Index3 at) const { return of_value(values[at]); }
    };
    return fill(size, to_source, box, std::uint8_t{0}, threads, [&](const auto& at) {
        return write(interpolate(Labels{source, read}, {}, size, at, method));
    });
}

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

Volume<double> resample_simply(const ImageView& source, const IndexMap& to_source, const Box& box,
                               Interpolation method, int threads) {
    const Index3 size = source.size();
    Volume<double> values =
        keeps_axes(to_source)
            ? AxisTaps(size, to_source, box, method)
                  .apply(source, {}, gap, threads, std::identity(), std::identity())
            : fill(size, to_source, box, gap, threads,
                   [&](const auto& at) { return interpolate(source, {}, size, at, method); });
    for (std::int64_t index = 0; method == Interpolation::linear && index < voxel_count(box.size);
         ++index) {
        if (double& value = values.values()[index]; !std::isfinite(value)) {
            const std::array<double, 3> at = to_source(box.start + position_of(index, box.size));
            value = covers(size, at) ? beside_gap(source, at) : gap;
        }
    }
    return values;
}

Volume<double> resample_by_spline(const ImageView& source, const IndexMap& to_source,
                                  const Box& box, Interpolation method, int threads) {
    const Index3 size = source.size();
    const std::optional<AxisTaps> taps = keeps_axes(to_source)
                                             ? std::optional(AxisTaps(size, to_source, box, method))
                                             : std::nullopt;
    // A voxel's pull on the coefficients falls below 1e-16 within this margin.
    const auto margin = [&](int axis) { return !taps || taps->is_spline.at(axis) ? 30 : 0; };
    const Box part =
        clipped(grown(mapped_box(box, to_source, size), {margin(0), margin(1), margin(2)}), size);
    Volume<double> coefficients = source.cropped(part);
    const bool has_gaps = fill_gaps(coefficients.values());
    for (int axis = 0; axis < 3; ++axis) {
        if (margin(axis) > 0) {
            prefilter(coefficients, axis, threads);
        }
    }
    Volume<double> values =
        taps ? taps->apply(coefficients, part.start, gap, threads, std::identity(), std::identity())
             : fill(size, to_source, box, gap, threads, [&](const auto& at) {
                   return interpolate(coefficients, part.start, size, at, method);
               });
    for_each_voxel(has_gaps ? box : Box{}, [&](Index3 voxel) {
        if (const std::array<double, 3> at = to_source(voxel);
            covers(size, at) &&
            !std::isfinite(interpolate(source, {}, size, at, Interpolation::linear))) {
            values[voxel - box.start] = beside_gap(source, at);
        }
    });
    return values;
}

}  // namespace

Volume<double> resample(const Volume<double>& source, const IndexMap& to_source, const Box& box,
                        Interpolation method, int threads) {
    return resample(ImageView(source), to_source, box, method, threads);
}

Volume<double> resample(const ImageView& source, const IndexMap& to_source, const Box& box,
                        Interpolation method, int threads) {
    if (is_crop(to_source, box, source.size())) {
        return source.cropped(box);
    }
    method = to_source.lossless() ? Interpolation::nearest : method;
    return is_cubic(method) ? resample_by_spline(source, to_source, box, method, threads)
                            : resample_simply(source, to_source, box, method, threads);
}

Mask resample(const Mask& source, const IndexMap& to_source, const Box& box, Interpolation method,
              int threads) {
    const std::array<double, 3>& offset = to_source.offset;
    if (is_cubic(method) || to_source.matrix != IndexMap{}.matrix || !to_source.lossless() ||
        portable::length(offset[0], offset[1], offset[2]) > 1e9) {
        return resample_labels(source, std::identity(), to_source, box, method, threads);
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
    const auto read = [](double value) { return ImageView::in_region(value) ? 1.0 : 0.0; };
    return is_crop(to_source, box, mask.size())
               ? mask.region_in(box)
               : resample_labels(mask, read, to_source, box, method, threads);
}

}  // namespace chasm::filters
