#include "texture/surface.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

namespace chasm::texture {
namespace {

/// From the midpoint of one of the cube's edges to that of another.
struct Segment {
    Index3 from;
    Index3 to;
};

/// Each stretch of inside corners along a face's rim is cut off alone. Both cubes of a face do so
/// alike, which closes the surface.
std::vector<Segment> segments_on_faces(unsigned corners) {
    constexpr std::array<Index3, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    const auto is_in = [&](Index3 at) {
        return (corners >> linear_index(at, {2, 2, 2}) & 1U) != 0;
    };
    std::vector<Segment> segments;
    for (int face = 0; face < 6; ++face) {
        const int far = face % 2;
        const Index3 start = far * axes[face / 2];
        const Index3 first = axes[(face / 2 + 2 - far) % 3];
        const Index3 second = axes[(face / 2 + 1 + far) % 3];
        const std::array rim{start, start + first, start + first + second, start + second};
        for (int before = 0; before < 4; ++before) {
            if (!is_in(rim[before]) && is_in(rim[(before + 1) % 4])) {
                int after = before + 1;
                while (is_in(rim[after % 4])) {
                    ++after;
                }
                segments.push_back(
                    {rim[before] + rim[(before + 1) % 4], rim[(after - 1) % 4] + rim[after % 4]});
            }
        }
    }
    return segments;
}

double area_of(std::span<const Triangle> triangles) {
    double sum = 0;
    for (const auto& [first, second, third] : triangles) {
        const Index3 a = second - first;
        const Index3 b = third - first;
        const Index3 normal{a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
        sum += std::sqrt(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z);
    }
    return sum;
}

bool lie_on_one_face(Index3 first, Index3 second) {
    return std::ranges::any_of(std::array{0, 1, 2}, [&](int axis) {
        return first[axis] == second[axis] && first[axis] != 1;
    });
}

/// Triangles that span a loop through the cube's inside; nothing if there are none. Those of the
/// greatest area are the classic ones, which IBSI's reference values need.
std::optional<std::vector<Triangle>> spanning(std::span<const Index3> loop) {
    if (loop.size() == 2) {
        return std::vector<Triangle>{};
    }
    const auto span_part = [](std::span<const Index3> part) {
        return part.size() > 2 && lie_on_one_face(part.front(), part.back()) ? std::nullopt
                                                                             : spanning(part);
    };
    std::optional<std::vector<Triangle>> best;
    for (std::size_t apex = 1; apex + 1 < loop.size(); ++apex) {
        auto own = span_part(loop.first(apex + 1));
        if (const auto rest = span_part(loop.subspan(apex)); own && rest) {
            own->insert(own->end(), rest->begin(), rest->end());
            own->push_back({loop.front(), loop[apex], loop.back()});
            best = !best || area_of(*own) > area_of(*best) + 1e-9 ? own : best;
        }
    }
    return best;
}

/// From the one vertex of seven that shares a face only with its two neighbors, as they do.
std::vector<Triangle> fan_of_seven(std::vector<Index3> loop) {
    while (!lie_on_one_face(loop[1], loop[6]) || std::any_of(&loop[2], &loop[6], [&](Index3 other) {
        return lie_on_one_face(loop[0], other);
    })) {
        std::ranges::rotate(loop, loop.begin() + 1);
    }
    std::vector<Triangle> fan;
    for (std::size_t apex = 1; apex < 6; ++apex) {
        fan.push_back({loop[0], loop[apex], loop[apex + 1]});
    }
    return fan;
}

std::vector<Triangle> triangulate(unsigned corners, bool as_pyradiomics) {
    // Its volumes and areas show that it takes half of the cubes as their opposites, inside out.
    if (as_pyradiomics && (corners & 1U << 6) != 0) {
        std::vector<Triangle> opposite = triangulate(255 - corners, true);
        std::ranges::for_each(opposite, std::ranges::reverse);
        return opposite;
    }
    std::vector<Triangle> triangles;
    for (std::vector<Segment> left = segments_on_faces(corners); !left.empty();) {
        std::vector<Index3> loop;
        for (auto next = left.begin(); next != left.end();
             next = std::ranges::find(left, loop.back(), &Segment::from)) {
            loop.push_back(next->to);
            left.erase(next);
        }
        std::ranges::copy(
            as_pyradiomics && loop.size() == 7 ? fan_of_seven(loop) : spanning(loop).value(),
            std::back_inserter(triangles));
    }
    return triangles;
}

}  // namespace

const std::vector<Triangle>& triangles_in_cube(unsigned corners, bool as_pyradiomics) {
    static const auto table = [] {
        std::array<std::vector<Triangle>, 512> all;
        for (unsigned own = 0; own < all.size(); ++own) {
            all[own] = triangulate(own % 256, own >= 256);
        }
        return all;
    }();
    return table[corners + (as_pyradiomics ? 256 : 0)];
}

}  // namespace chasm::texture
