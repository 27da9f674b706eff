// Stored studies and seeded draws depend on these bytes, down to the way that numbers are spelled.

#include "habitat/digest.hpp"

#include <nlohmann/json.hpp>

namespace chasm::habitat {

void CaseDigest::add_grid(const Grid& grid, bool has_geometry) {
    hash_.add_text(nlohmann::json{grid.size.x, grid.size.y, grid.size.z, grid.spacing, grid.origin,
                                  grid.direction, has_geometry}
                       .dump());
}

void CaseDigest::add_values(const ImageView& values) {
    std::array<double, 2048> part;
    for (const Box& chunk : raster_chunks(values.box(), part.size())) {
        values.copy(chunk, part.data(), chunk.size);
        hash_.add(std::as_bytes(std::span(part).first(voxel_count(chunk.size))));
    }
}

std::string CaseDigest::finish(const PlacedCase& placed) {
    hash_.add(std::as_bytes(std::span(&placed.region_box, 1)));
    hash_.add(std::as_bytes(placed.region.values()));
    if (!placed.reference.values().empty()) {
        hash_.add(std::as_bytes(std::span(&placed.reference_box, 1)));
        hash_.add(std::as_bytes(placed.reference.values()));
    }
    if (placed.lost_share > 0) {
        hash_.add(std::as_bytes(std::span(&placed.lost_share, 1)));
    }
    if (!placed.drawn.values().empty()) {
        hash_.add(std::as_bytes(std::span(&placed.to_drawn, 1)));
        hash_.add(std::as_bytes(placed.drawn.values()));
    }
    for (const Image& image : placed.channels) {
        if (image.motion) {
            hash_.add(std::as_bytes(std::span(&*image.motion, 1)));
        }
    }
    return hash_.finish();
}

std::string PlacedCase::digest() const {
    CaseDigest digest;
    for (const Image& image : channels) {
        digest.add_grid(image.grid, image.has_geometry);
        digest.add_values(image.values);
    }
    return digest.finish(*this);
}

}  // namespace chasm::habitat
