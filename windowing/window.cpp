#include "windowing/window.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <tuple>

#include "core/error.hpp"

namespace chasm::windowing {
namespace {

void validate_step(Index3 step, const Window& window) {
    const std::string name = fmt::format("the step [{}, {}, {}]", step.x, step.y, step.z);
    if (step == Index3{}) {
        throw UsageError(name + " pairs a voxel with itself; remove it from \"directions\"");
    }
    const Index3 reach = window.reach();
    for (int axis = 0; axis < 3; ++axis) {
        if (step[axis] != 0 && reach[axis] == 0) {
            throw UsageError(name +
                             R"( leaves the window's plane; set "plane", or "dimensions": 3)");
        }
        if (std::abs(std::int64_t{step[axis]}) * window.distance >= window.side) {
            throw UsageError(fmt::format(
                R"(at distance {}, {} does not fit in window {}; lower "distance" or raise "window")",
                window.distance, name, window.side));
        }
    }
}

}  // namespace

Index3 step_at_angle(int degrees, WindowShape shape) {
    expect(degrees >= 0 && degrees < 360 && degrees % 45 == 0, "angles are multiples of 45");
    constexpr std::array<int, 8> cosines{1, 1, 0, -1, -1, -1, 0, 1};
    const int across = cosines.at(degrees / 45);
    const int down = cosines.at((degrees / 45 + 2) % 8);
    switch (shape) {
        case WindowShape::xz:
            return {across, 0, down};
        case WindowShape::yz:
            return {0, across, down};
        default:
            return {across, down, 0};
    }
}

std::vector<Index3> all_steps(WindowShape shape) {
    std::vector<Index3> steps;
    for (const int degrees : {0, 45, 90, 135}) {
        steps.push_back(step_at_angle(degrees, shape));
    }
    if (shape == WindowShape::cube) {
        for_each_voxel({{-1, -1, 1}, {3, 3, 1}}, [&](Index3 step) { steps.push_back(step); });
    }
    return steps;
}

std::vector<Index3> offsets_at(const std::vector<int>& distances, WindowShape shape) {
    const Index3 reach =
        Window{.side = 2 * std::ranges::max(distances) + 1, .shape = shape}.reach();
    std::vector<Index3> offsets;
    for_each_voxel(grown({{}, {1, 1, 1}}, reach), [&](Index3 at) {
        const int longest = std::max({std::abs(at.x), std::abs(at.y), std::abs(at.z)});
        if (std::tuple(at.z, at.y, at.x) > std::tuple(0, 0, 0) &&
            std::ranges::count(distances, longest) > 0) {
            offsets.push_back(at);
        }
    });
    return offsets;
}

WindowShape slice_plane(const Grid& grid) {
    constexpr std::array across{WindowShape::yz, WindowShape::xz, WindowShape::xy};
    for (const int axis : {2, 1, 0}) {
        if (grid.size[axis] == 1) {
            return across.at(axis);
        }
    }
    for (const int axis : {thick_axis(grid), grid.was_thick}) {
        if (axis >= 0) {
            return across.at(axis);
        }
    }
    return across.at(std::ranges::max(
        {2, 1, 0}, {}, [&](int axis) { return std::abs(grid.direction.at(6 + axis)); }));
}

Index3 Window::reach() const {
    const int half = side / 2;
    return {shape == WindowShape::yz ? 0 : half, shape == WindowShape::xz ? 0 : half,
            shape == WindowShape::xy ? 0 : half};
}

void validate(const Window& window) {
    const bool cube = window.shape == WindowShape::cube;
    const int limit = cube ? max_window_3d : max_window_2d;
    if (window.side < 3 || window.side > limit || window.side % 2 == 0) {
        throw UsageError(
            fmt::format("\"window\" is {}; use an odd number from 3 to {}, the limit in {}",
                        window.side, limit, cube ? "3D" : "2D"));
    }
    if (window.distance < 1) {
        throw UsageError("\"distance\" must be 1 or more");
    }
    if (window.steps.empty()) {
        throw UsageError("\"directions\" must name at least one direction");
    }
    for (const Index3 step : window.steps) {
        validate_step(step, window);
    }
    if (std::ranges::any_of(window.offsets, [&](int at) { return at < 1 || at >= window.side; })) {
        throw UsageError(fmt::format(
            R"("offsets" must be from 1 to {} to fit in window {}; lower them, or raise "window")",
            window.side - 1, window.side));
    }
    const std::int64_t offsets =
        window.offsets.empty() ? 0 : std::ssize(offsets_at(window.offsets, window.shape));
    if (offsets > max_offsets) {
        throw UsageError(fmt::format(
            R"("offsets" gives {} of them, past the limit of {}; lower it)", offsets, max_offsets));
    }
    if (const std::int64_t most =
            max_merged_places / voxel_count(2 * window.reach() + Index3{1, 1, 1});
        window.merged && std::max(std::ssize(window.steps), offsets) > most) {
        throw UsageError(fmt::format(
            R"(window {} can merge at most {} directions; name fewer, or lower "window")",
            window.side, most));
    }
}

}  // namespace chasm::windowing
