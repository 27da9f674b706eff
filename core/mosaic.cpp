#include "core/mosaic.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace chasm {
namespace {

/// Finding a voxel's part takes a search.
constexpr std::size_t most_parts = 3000;

int end_of(const Box& box, int axis) {
    return box.start[axis] + box.size[axis];
}

bool overlap_along(const Box& a, const Box& b, int axis) {
    return a.start[axis] < end_of(b, axis) && b.start[axis] < end_of(a, axis);
}

Box box_of_both(const Box& a, const Box& b) {
    const Index3 start = -1 * max_each(-1 * a.start, -1 * b.start);
    return {start, max_each(a.start + a.size, b.start + b.size) - start};
}

/// Keeps the boxes apart, by joining the new one with all that it meets.
template <class Meet>
void add_joining(std::vector<Box>& boxes, Box added, const Meet& meet) {
    for (std::size_t at = boxes.size(); at-- > 0;) {
        if (meet(added, boxes[at])) {
            added = box_of_both(added, boxes[at]);
            const bool is_known = added == boxes[at];
            boxes.erase(boxes.begin() + static_cast<std::ptrdiff_t>(at));
            at = is_known ? 0 : boxes.size();
        }
    }
    boxes.push_back(added);
}

/// Sets the parts' places along z, where empty slices drop out. Returns how many are left.
int close_slices(std::vector<Mosaic::Part>& parts) {
    std::ranges::stable_sort(parts, {}, [](const Mosaic::Part& own) { return own.box.start.z; });
    int dropped = 0;
    int end = 0;
    for (Mosaic::Part& part : parts) {
        dropped += std::max(part.box.start.z - end, 0);
        part.place.z = part.box.start.z - dropped;
        end = std::max(end, end_of(part.box, 2));
    }
    return end - dropped;
}

/// The first place along x that is free of the earlier parts in its slices.
int free_place(std::span<const Mosaic::Part> earlier, const Box& box) {
    std::vector<std::pair<int, int>> taken;
    for (const Mosaic::Part& other : earlier) {
        if (overlap_along(other.box, box, 2)) {
            taken.emplace_back(other.place.x, other.place.x + other.box.size.x);
        }
    }
    std::ranges::sort(taken);
    int place = 0;
    for (const auto& [start, end] : taken) {
        place = place + box.size.x > start ? std::max(place, end) : place;
    }
    return place;
}

template <class Holds>
const Mosaic::Part& find_part(const std::vector<Mosaic::Part>& parts, std::size_t& hint,
                              const Holds& holds) {
    for (std::size_t tries = 0; !holds(parts[hint]); hint = (hint + 1) % parts.size()) {
        expect(++tries < parts.size(), "the voxel lies in the mosaic");
    }
    return parts[hint];
}

}  // namespace

Mosaic::Mosaic(Index3 source, RegionRuns region, Index3 margin, Index3 context) : Mosaic(source) {
    const Index3 further = max_each(context - margin, {});
    const auto crosses = [&](const Box& core, int side) {
        return side < 0 ? core.start.x < 0 : end_of(core, 0) > source.x;
    };
    const auto meet = [&](const Box& a, const Box& b) {
        // A slice has room for one part on either edge across x.
        return overlap_along(grown(a, 2 * further), b, 2) &&
               ((crosses(a, -1) && crosses(b, -1)) || (crosses(a, 1) && crosses(b, 1)) ||
                (overlap_along(a, b, 0) && overlap_along(a, b, 1) && overlap_along(a, b, 2)));
    };
    std::vector<Box> cores;
    for (const Box& run : std::exchange(region.runs_, {})) {
        add_joining(cores, grown(run, margin), meet);
        if (voxel_count(source) < least_voxels || cores.size() > most_parts) {
            return;
        }
    }
    std::vector<Part> parts;
    Index3 size;
    for (const Box& core : cores) {
        parts.push_back({core, clipped(grown(core, further), source), {}});
        size.y = std::max(size.y, parts.back().box.size.y);
    }
    size.z = close_slices(parts);
    std::ranges::stable_sort(parts, {}, [&](const Part& own) {
        return crosses(own.core, -1) ? -1 : (crosses(own.core, 1) ? 1 : 0);
    });
    int inner_width = 0;
    for (std::size_t at = 0; at < parts.size(); ++at) {
        Part& part = parts[at];
        const bool is_last = crosses(part.core, 1);
        part.place.x = is_last ? inner_width : free_place(std::span(parts).first(at), part.box);
        part.place.y = end_of(part.box, 1) == source.y ? size.y - part.box.size.y : 0;
        size.x = std::max(size.x, part.place.x + part.box.size.x);
        inner_width = is_last ? inner_width : size.x;
    }
    for (Part& part : parts) {
        part.place.x = crosses(part.core, 1) ? size.x - part.box.size.x : part.place.x;
        if (crosses(part.core, -1) && part.place.x != 0) {
            return;
        }
        part.core = clipped(part.core, source);
    }
    if (parts.size() > 1 && 2 * voxel_count(size) <= voxel_count(source)) {
        std::ranges::stable_sort(parts, {}, [](const Part& own) { return own.core.start.z; });
        size_ = size;
        parts_ = std::move(parts);
    }
}

Mosaic Mosaic::of(const Mask& region, Index3 margin, Index3 context) {
    RegionRuns runs;
    if (voxel_count(region.size()) >= least_voxels &&
        2 * count_region(region, region.box()) < voxel_count(region.size())) {
        for_each_in(region, region.box(), [&](Index3 at, std::int64_t /*index*/) { runs.add(at); });
    }
    return {region.size(), std::move(runs), margin, context};
}

Index3 Mosaic::place_of(Index3 source, std::size_t& hint) const {
    return source + find_part(parts_, hint, [=](const Part& own) {
                        return is_inside(source - own.core.start, own.core.size);
                    }).shift();
}

Index3 Mosaic::source_of(Index3 place, std::size_t& hint) const {
    return place - find_part(parts_, hint, [=](const Part& own) {
                       return is_inside(place - own.place, own.box.size);
                   }).shift();
}

}  // namespace chasm
