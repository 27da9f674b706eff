#include "windowing/gather.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"

namespace chasm::windowing {
namespace {

Index3 to_image_axes(Index3 at, WindowShape shape) {
    return shape == WindowShape::yz ? Index3{at.z, at.x, at.y} : to_window_axes(at, shape);
}

}  // namespace

LevelRange levels_in_use(const LevelImage& image, const Window& window) {
    LevelRange range{image.lowest, image.highest};
    if (window.padding == Padding::zero && !window.masked) {
        const Box reached = grown(bounding_box(image.region), window.reach());
        if (clipped(reached, image.region.size()) != reached) {
            range = {std::min(image.lowest, 0), std::max(image.highest, 0)};
        }
    }
    if (range.highest - range.lowest > max_level_span) {
        throw Error(fmt::format(
            "with zero padding, gray levels run from {} to {}, past the limit of 65,536 levels; "
            "choose another haralick.padding, or bin the levels",
            range.lowest, range.highest));
    }
    return range;
}

void gather_levels(const LevelImage& image, const Window& window, std::int32_t origin,
                   const Box& block, int pitch, std::int32_t* levels) {
    const Index3 size = to_window_axes(image.levels.size(), window.shape);
    const std::int64_t stride =
        linear_index(to_image_axes({1, 0, 0}, window.shape), image.levels.size());
    const bool masked = window.masked;
    const bool mirrors = windowing::mirrors(window);
    const std::int32_t beyond = level_beyond(window, origin);
    const int first = block.start.x;
    const int inside_begin = std::clamp(-first, 0, block.size.x);
    const int inside_end = std::clamp(size.x - first, inside_begin, block.size.x);

    for_each_voxel(
        {{0, block.start.y, block.start.z}, {1, block.size.y, block.size.z}}, [&](Index3 at) {
            std::int32_t* line = levels;
            levels += pitch;
            if (!mirrors && !is_inside(at, size)) {
                std::fill_n(line, block.size.x, beyond);
                return;
            }
            const Index3 source =
                to_image_axes({0, reflect(at.y, size.y), reflect(at.z, size.z)}, window.shape);
            const std::int32_t* source_levels = &image.levels[source];
            const std::uint8_t* source_region = &image.region[source];
            const auto level_at = [=](int x) {
                const std::int32_t level = source_levels[x * stride];
                const bool joins = level != no_level && (!masked || source_region[x * stride] != 0);
                return joins ? level - origin : no_level;
            };
            const auto pad = [&](int begin, int end) {
                for (int x = begin; x < end; ++x) {
                    line[x] = mirrors ? level_at(reflect(first + x, size.x)) : beyond;
                }
            };
            pad(0, inside_begin);
            for (int x = inside_begin; x < inside_end; ++x) {
                line[x] = level_at(first + x);
            }
            pad(inside_end, block.size.x);
        });
}

void gather_values(const MapSource& source, const Window& window, const Box& block, int pitch,
                   double* values) {
    const Index3 size = to_window_axes(source.region.size(), window.shape);
    const std::int64_t stride =
        linear_index(to_image_axes({1, 0, 0}, window.shape), source.values.size());
    const bool mirrors = windowing::mirrors(window);
    for_each_voxel(
        {{0, block.start.y, block.start.z}, {1, block.size.y, block.size.z}}, [&](Index3 at) {
            const double* line =
                &source.values[source.start +
                               to_image_axes({0, reflect(at.y, size.y), reflect(at.z, size.z)},
                                             window.shape)];
            const bool inside = is_inside(at, size);
            for (int x = 0; x < block.size.x; ++x) {
                const int from = block.start.x + x;
                const bool own = from >= 0 && from < size.x;
                // Adding 0 turns -0 into 0, which sorting could not tell apart.
                values[x] = mirrors || (inside && own)
                                ? std::clamp(line[(own ? from : reflect(from, size.x)) * stride],
                                             -1e18, 1e18) +
                                      0.0
                                : 0;
            }
            values += pitch;
        });
}

std::int32_t gather_rows(const Mask& region, WindowShape shape, const Box& box,
                         std::int32_t* rows) {
    const Index3 size = to_window_axes(box.size, shape);
    const std::int64_t stride = linear_index(to_window_axes(Index3{1, 0, 0}, shape), size);
    std::int32_t count = 0;
    for_each_voxel({{}, {1, box.size.y, box.size.z}}, [&](Index3 at) {
        const std::uint8_t* inside = &region[box.start + at];
        std::int32_t* line = rows + linear_index(to_window_axes(at, shape), size);
        std::int32_t next = count;
        for (int x = 0, width = box.size.x; x < width; ++x) {
            line[x * stride] = inside[x] != 0 ? next : no_row;
            next += inside[x];
        }
        count = next;
    });
    return count;
}

}  // namespace chasm::windowing
