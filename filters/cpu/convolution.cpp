#include <array>

#include "core/parallel.hpp"
#include "filters/backends.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filters/cpu/convolution.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::filters::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// In blocks of some vectors, which hide an addition's delay. The last may overlap the one before
/// it.
template <int Vectors, class Tag>
bool sum_blocks(Tag d, std::span<const double* const> lines, const double* weights, int length,
                double* sums) {
    constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag{}));
    for (int next = 0; next < length && length >= Vectors * lanes; next += Vectors * lanes) {
        const int x = std::min(next, length - Vectors * lanes);
        std::array<hn::Vec<Tag>, Vectors> own;
        own.fill(hn::Zero(d));
        for (std::size_t tap = 0; tap < lines.size(); ++tap) {
            CHASM_UNROLL
            for (int part = 0; part < Vectors; ++part) {
                own[part] += hn::Set(d, weights[tap]) * hn::LoadU(d, lines[tap] + x + part * lanes);
            }
        }
        CHASM_UNROLL
        for (int part = 0; part < Vectors; ++part) {
            hn::StoreU(own[part], d, sums + x + part * lanes);
        }
    }
    return length >= Vectors * lanes;
}

void convolve_lines(const Convolution& job, const Volume<double>& values, Volume<double>& result,
                    std::int64_t begin, std::int64_t end) {
    const int length = job.box.size.x;
    const std::int64_t stride =
        linear_index({job.axis == 0, job.axis == 1, job.axis == 2}, values.size());
    // Along x it holds a line with its borders, and else zeros.
    std::vector<double> padded(job.axis == 0 ? job.places.size() : length);
    std::vector<const double*> lines(job.steps.size());
    for (std::int64_t line = begin; line < end; ++line) {
        const Index3 voxel = position_of(line * length, job.box.size);
        const Index3 at = job.box.start + voxel;
        const double* first = &values[at] - at[job.axis] * stride;
        for (std::size_t x = 0; job.axis == 0 && x < padded.size(); ++x) {
            padded[x] = job.places[x] < 0 ? 0 : first[job.places[x]];
        }
        for (std::size_t tap = 0; tap < lines.size(); ++tap) {
            const int place = job.places[voxel[job.axis] + job.steps[tap]];
            lines[tap] = job.axis == 0 ? &padded[job.steps[tap]]
                                       : (place < 0 ? padded.data() : first + place * stride);
        }
        const hn::CappedTag<double, 8> d;
        const double* weights = job.weights.data();
        if (double* sums = &result[voxel]; !sum_blocks<6>(d, lines, weights, length, sums) &&
                                           !sum_blocks<2>(d, lines, weights, length, sums)) {
            sum_blocks<1>(hn::CappedTag<double, 1>(), lines, weights, length, sums);
        }
    }
}

}  // namespace
}  // namespace chasm::filters::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::filters {

HWY_EXPORT(convolve_lines);

void convolve_cpu(const Convolution& job, const Volume<double>& values, Volume<double>& result,
                  int threads) {
    parallel_ranges(std::int64_t{job.box.size.y} * job.box.size.z,
                    divide_up(std::int64_t{1} << 18, job.box.size.x * std::ssize(job.steps)),
                    threads, [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                        HWY_DYNAMIC_DISPATCH(convolve_lines)(job, values, result, begin, end);
                    });
}

}  // namespace chasm::filters
#endif
