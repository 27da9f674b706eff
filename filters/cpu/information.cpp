#include "filters/information.hpp"

#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filters/cpu/information.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::filters::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr std::size_t strands = MutualInformation::strands;
using Floats = hn::CappedTag<float, strands>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;

/// Linear between two values, whose difference is the slope.
HWY_INLINE Vector between(Vector low, Vector high, Vector t) {
    return low + (high - low) * t;
}

void sample(const Volume<float>& image, const IndexMap& to_voxels,
            const MutualInformation::Points& points, MutualInformation::Samples& samples) {
    const Floats d;
    const Index3 size = image.size();
    std::array<std::array<float, 4>, 3> map;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        for (std::size_t column = 0; column < 4; ++column) {
            map[axis][column] = static_cast<float>(column < 3 ? to_voxels.matrix[3 * axis + column]
                                                              : to_voxels.offset[axis]);
        }
    }
    const Index3 stride{size.x > 1 ? 1 : 0, size.y > 1 ? size.x : 0,
                        size.z > 1 ? size.x * size.y : 0};
    const float* values = image.values().data();
    for (std::size_t at = 0; at < points[0].size(); at += hn::Lanes(d)) {
        auto corner = hn::Zero(Ints());
        Vector farthest = hn::Zero(d);
        std::array<Vector, 3> t;
        std::array<Vector, 3> beyond;
        CHASM_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            Vector position = hn::Set(d, map[axis][3]);
            CHASM_UNROLL
            for (int column = 0; column < 3; ++column) {
                position += hn::Set(d, map[axis][column]) * hn::LoadU(d, &points[column][at]);
            }
            // The outer halves of the end voxels are level.
            const Vector place = hn::Min(hn::IfThenElseZero(position > hn::Zero(d), position),
                                         hn::Set(d, static_cast<float>(size[axis] - 1)));
            beyond[axis] = hn::Abs(position - place);
            farthest = hn::Max(farthest, beyond[axis]);
            const auto below =
                hn::Min(hn::ConvertTo(Ints(), place), hn::Set(Ints(), std::max(size[axis] - 2, 0)));
            t[axis] = place - hn::ConvertTo(d, below);
            corner += below * hn::Set(Ints(), stride[axis]);
        }
        std::array<Vector, 4> lines;
        std::array<Vector, 4> steps;
        CHASM_UNROLL
        for (int line = 0; line < 4; ++line) {
            const float* first = values + (line % 2 * stride.y + line / 2 * stride.z);
            const Vector low = hn::GatherIndex(d, first, corner);
            steps[line] = hn::GatherIndex(d, first + stride.x, corner) - low;
            lines[line] = low + steps[line] * t[0];
        }
        const Vector near = between(lines[0], lines[1], t[1]);
        const Vector far = between(lines[2], lines[3], t[1]);
        const std::array gradient{
            between(between(steps[0], steps[1], t[1]), between(steps[2], steps[3], t[1]), t[2]),
            between(lines[1] - lines[0], lines[3] - lines[2], t[2]), far - near};
        const Vector value = between(near, far, t[2]);
        const auto bin = hn::ConvertTo(Ints(), value);
        hn::StoreU(value - hn::ConvertTo(d, bin), d, &samples.places[at]);
        hn::StoreU(hn::IfThenElse(hn::RebindMask(Ints(), farthest < hn::Set(d, 0.5F)), bin,
                                  hn::Set(Ints(), -1)),
                   Ints(), &samples.bins[at]);
        CHASM_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            hn::StoreU(hn::IfThenZeroElse(beyond[axis] > hn::Zero(d), gradient[axis]), d,
                       &samples.gradient[axis][at]);
        }
    }
}

std::array<std::array<double, 4>, 3> slopes(const MutualInformation::Points& points,
                                            const MutualInformation::Samples& samples,
                                            std::span<const float> quadratics) {
    const Floats d;
    std::array<std::array<std::array<float, strands>, 4>, 3> sums{};
    for (std::size_t at = 0; at < points[0].size(); at += hn::Lanes(d)) {
        const auto cell = hn::ShiftLeft<2>(hn::LoadU(Ints(), &samples.bins[at]));
        const Vector t = hn::LoadU(d, &samples.places[at]);
        const Vector weight = hn::GatherIndex(d, quadratics.data(), cell) +
                              t * (hn::GatherIndex(d, &quadratics[1], cell) +
                                   t * hn::GatherIndex(d, &quadratics[2], cell));
        CHASM_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Vector pull = weight * hn::LoadU(d, &samples.gradient[axis][at]);
            CHASM_UNROLL
            for (int column = 0; column < 4; ++column) {
                float* sum = &sums[axis][column][at % strands];
                const Vector term = column < 3 ? pull * hn::LoadU(d, &points[column][at]) : pull;
                hn::StoreU(hn::LoadU(d, sum) + term, d, sum);
            }
        }
    }
    std::array<std::array<double, 4>, 3> totals;
    for (int entry = 0; entry < 12; ++entry) {
        const std::array<float, strands>& own = sums[entry / 4][entry % 4];
        totals[entry / 4][entry % 4] = std::accumulate(own.begin(), own.end(), 0.0);
    }
    return totals;
}

}  // namespace
}  // namespace chasm::filters::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::filters {

HWY_EXPORT(sample);
HWY_EXPORT(slopes);

void sample_cpu(const Volume<float>& image, const IndexMap& to_voxels,
                const MutualInformation::Points& points, MutualInformation::Samples& samples) {
    samples.bins.resize(points[0].size());
    samples.places.resize(points[0].size());
    for (std::vector<float>& own : samples.gradient) {
        own.resize(points[0].size());
    }
    HWY_DYNAMIC_DISPATCH(sample)(image, to_voxels, points, samples);
}

std::array<std::array<double, 4>, 3> slopes_cpu(const MutualInformation::Points& points,
                                                const MutualInformation::Samples& samples,
                                                std::span<const float> quadratics) {
    return HWY_DYNAMIC_DISPATCH(slopes)(points, samples, quadratics);
}

}  // namespace chasm::filters
#endif
