#pragma once

#include "core/random.hpp"
#include "habitat/habitat.hpp"

namespace chasm::test {

/// A CT that grows rougher from left to right, a fractional PET on a coarser grid, and a ball.
struct Patient {
    explicit Patient(int number) : id("p" + std::to_string(number)) {
        const Random random(number);
        for_each_voxel(ct.box(), [&](Index3 at) {
            const double noise = random.bell(linear_index(at, ct.size()));
            const Index3 off = at - Index3{14, 11, 2};
            ct[at] = static_cast<std::int32_t>(noise * (at.x < 14 ? 3 : 30));
            mask[at] = off.x * off.x + off.y * off.y + 9 * off.z * off.z < 60 + 9 * number ? 1 : 0;
            pet[{at.x / 2, at.y / 2, at.z}] = static_cast<float>(at.y + noise) / 8;
        });
    }

    habitat::Case ct_case() const { return {id, {{ct, grid}}, {{mask, grid}}}; }
    habitat::Case ct_and_pet() const { return {id, {{ct, grid}, {pet, pet_grid}}, {{mask, grid}}}; }

    std::string id;
    Grid grid{{28, 24, 5}, {1, 1, 3}, {-4, 2, 8}};
    Grid pet_grid{{14, 12, 5}, {2, 2, 3}, {-3.5, 2.5, 8}};
    Volume<std::int32_t> ct{grid.size};
    Volume<float> pet{pet_grid.size};
    Mask mask{grid.size};
};

template <class T>
std::vector<T> voxels_of(const Volume<T>& volume) {
    return {volume.values().begin(), volume.values().end()};
}

}  // namespace chasm::test
