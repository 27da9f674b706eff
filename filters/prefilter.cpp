#include <cmath>

#include "core/parallel.hpp"
#include "filters/taps.hpp"

namespace chasm::filters {
namespace {

constexpr std::int64_t most_side_by_side = 64;

/// `count` lines go side by side, since each step along a line waits for the one before it.
template <class Apart>
void prefilter_lines(double* first, std::int64_t count, Apart apart, std::int64_t stride,
                     int length) {
    const double pole = std::sqrt(3.0) - 2;
    const auto update = [&](int place, int other, const auto& value) {
        double* own = first + place * stride;
        const double* beside = first + other * stride;
        CHASM_INDEPENDENT
        for (std::int64_t line = 0; line < count; ++line) {
            own[line * apart] = value(own[line * apart], beside[line * apart]);
        }
    };
    std::array<double, most_side_by_side> starts{};
    for (int place = 32; place >= 0; --place) {
        const double* own = first + mirrored(place, length) * stride;
        for (std::int64_t line = 0; line < count; ++line) {
            starts[line] = starts[line] * pole + own[line * apart];
        }
    }
    for (std::int64_t line = 0; line < count; ++line) {
        first[line * apart] = starts[line];
    }
    for (int place = 1; place < length; ++place) {
        update(place, place - 1, [=](double own, double before) { return own + pole * before; });
    }
    update(length - 1, length - 2, [=](double own, double before) {
        return 6 * pole / (pole * pole - 1) * (own + pole * before);
    });
    for (int place = length - 2; place >= 0; --place) {
        update(place, place + 1,
               [=](double own, double after) { return pole * (after - 6 * own); });
    }
}

}  // namespace

void prefilter(Volume<double>& values, int axis, int threads) {
    const Index3 size = values.size();
    if (size[axis] < 2 || values.values().empty()) {
        return;
    }
    const std::int64_t stride = linear_index({axis == 0, axis == 1, axis == 2}, size);
    parallel_ranges(
        voxel_count(size) / size[axis], 1024, threads,
        [&](std::int64_t line, std::int64_t end, int /*worker*/) {
            while (line < end) {
                const std::int64_t count =
                    std::min(end - line,
                             axis == 0 ? 8 : std::min(most_side_by_side, stride - line % stride));
                double* first =
                    &values.values()[line / stride * stride * size[axis] + line % stride];
                axis == 0 ? prefilter_lines(first, count, size.x, 1, size.x)
                          : prefilter_lines(first, count, std::integral_constant<int, 1>(), stride,
                                            size[axis]);
                line += count;
            }
        });
}

}  // namespace chasm::filters
