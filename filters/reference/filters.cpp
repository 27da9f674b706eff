// The slow, obvious reading of the definitions.

#include <algorithm>
#include <limits>
#include <numeric>

#include "filters/backends.hpp"

namespace chasm::filters {
namespace {

void decide(const MaldRows& job, const MaldResponse& response, std::uint8_t& defect) {
    defect = response.imbalance < job.imbalance_limit && response.depth >= job.depth_limit ? 1 : 0;
}

void decide(const MaldRows& /*job*/, const MaldResponse& response, MaldResponse& output) {
    output = response;
}

}  // namespace

template <class Pixel, class Output>
void mald_reference(const MaldRows& job, const Pixel* pixels, Output* output) {
    std::fill_n(output, job.rows * job.length, Output{});
    for (std::int64_t row = 0; row < job.rows; ++row) {
        for (std::int64_t x = job.width + job.gap; x < job.length - job.width - job.gap; ++x) {
            const Pixel* centre = pixels + row * job.length + x;
            const auto left =
                std::accumulate(centre - job.gap - job.width, centre - job.gap, std::int64_t{0});
            const auto right = std::accumulate(centre + job.gap + 1,
                                               centre + job.gap + job.width + 1, std::int64_t{0});
            decide(job,
                   {std::abs(left - right), left + right - std::int64_t{2} * job.width * *centre},
                   output[centre - pixels]);
        }
    }
}

template void mald_reference(const MaldRows&, const std::uint8_t*, std::uint8_t*);
template void mald_reference(const MaldRows&, const std::int32_t*, std::uint8_t*);
template void mald_reference(const MaldRows&, const std::int32_t*, MaldResponse*);

void similarity_reference(const Volume<float>& image, const SimilarityMaps& maps) {
    for_each_voxel(image.box(), [&](Index3 at) {
        const std::int64_t index = linear_index(at, image.size());
        const double c = image[at];
        std::pair best{std::numeric_limits<double>::infinity(), int{no_neighbor}};
        int neighbor = 0;
        for_each_voxel({at - Index3{1, 1, 0}, {3, 3, 1}}, [&](Index3 other) {
            if (other == at) {
                return;
            }
            double value = std::numeric_limits<double>::quiet_NaN();
            if (is_inside(other, image.size()) && !std::isnan(c + image[other])) {
                const double n = image[other];
                value = c == 0 ? 0 : (c - n) * (c - n) / (c + n);
                best = std::min(best, {value, neighbor});
            }
            if (!maps.planes.empty()) {
                maps.planes[neighbor * maps.minimum.size() + index] = static_cast<float>(value);
            }
            ++neighbor;
        });
        maps.minimum[index] = best.second == no_neighbor ? 0 : static_cast<float>(best.first);
        if (!maps.neighbor.empty()) {
            maps.neighbor[index] = static_cast<std::uint8_t>(best.second);
        }
    });
}

void convolve_reference(const Volume<double>& values, int axis, const Kernel& kernel, Border border,
                        Index3 start, Volume<double>& result) {
    const Index3 step{axis == 0, axis == 1, axis == 2};
    const int half = static_cast<int>(kernel.size()) / 2;
    for_each_voxel(result.box(), [&](Index3 voxel) {
        const Index3 at = start + voxel;
        for (int shift = -half; shift <= half; ++shift) {
            if (const int place = place_within(at[axis] - shift, values.size()[axis], border);
                place >= 0) {
                result[voxel] += kernel[half + shift] * values[at + (place - at[axis]) * step];
            }
        }
    });
}

}  // namespace chasm::filters
