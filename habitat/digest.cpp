#include <nlohmann/json.hpp>

#include "core/sha256.hpp"
#include "habitat/case.hpp"

namespace chasm::habitat {

// Stored studies and seeded draws depend on these bytes, down to the way that numbers are spelled.
std::string PlacedCase::digest() const {
    Sha256 hash;
    for (const Image& image : channels) {
        const Grid& grid = image.grid;
        hash.add_text(nlohmann::json{grid.size.x, grid.size.y, grid.size.z, grid.spacing,
                                     grid.origin, grid.direction, image.has_geometry}
                          .dump());
        for (const Box& chunk : raster_chunks(image.values.box(), 1 << 13)) {
            hash.add(std::as_bytes(image.values.cropped(chunk).values()));
        }
    }
    hash.add(std::as_bytes(std::span(&region_box, 1)));
    hash.add(std::as_bytes(region.values()));
    return hash.finish();
}

}  // namespace chasm::habitat
