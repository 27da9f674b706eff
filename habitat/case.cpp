#include "habitat/case.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "habitat/as_pyradiomics.hpp"
#include "habitat/kinetics.hpp"

namespace chasm::habitat {
namespace {

bool has_right_angles(const std::array<double, 9>& axes) {
    bool right = true;
    for_each_voxel({{}, {3, 3, 1}}, [&](Index3 pair) {
        double product = 0;
        for (int row = 0; row < 9; row += 3) {
            product += axes.at(row + pair.x) * axes.at(row + pair.y);
        }
        right = right && std::abs(product - (pair.x == pair.y ? 1 : 0)) < 0.05;
    });
    return right;
}

void name_and_check(Image& image, const std::string& usual_name) {
    image.name = image.name.empty() ? usual_name : image.name;
    const Grid& grid = image.grid;
    const auto is_length = [](double mm) { return mm > 0 && std::isfinite(mm); };
    if (grid.size != image.values.size() || std::min({grid.size.x, grid.size.y, grid.size.z}) < 1 ||
        !std::ranges::all_of(grid.spacing, is_length) ||
        !std::isfinite(grid.origin[0] + grid.origin[1] + grid.origin[2]) ||
        !has_right_angles(grid.direction)) {
        throw UsageError(
            fmt::format("{}: its grid ({}) is unusable; give it the size of its values, spacings "
                        "above 0, and unit axes at right angles",
                        image.name, grid_text(grid)));
    }
}

double share_outside(const ImageView& mask, const Box& box, const filters::IndexMap& to_image,
                     Index3 size) {
    bool covered = true;
    for_each_voxel({{}, {2, 2, 2}}, [&](Index3 side) {
        const Index3 last = box.size - Index3{1, 1, 1};
        covered = covered && filters::covers(
                                 size, to_image(box.start + Index3{side.x * last.x, side.y * last.y,
                                                                   side.z * last.z}));
    });
    if (covered) {
        return 0;
    }
    std::int64_t inside = 0;
    std::int64_t outside = 0;
    for (const Box& chunk : raster_chunks(box, 1 << 16)) {
        const Mask part = mask.region_in(chunk);
        for_each_voxel(part.box(), [&](Index3 at) {
            if (part[at] != 0) {
                ++(filters::covers(size, to_image(chunk.start + at)) ? inside : outside);
            }
        });
    }
    return static_cast<double>(outside) / static_cast<double>(inside + outside);
}

struct PlacedMask {
    Box box;
    Mask region;
    double lost_share;
};

PlacedMask place_mask(const Image& mask, const Image& image, filters::Interpolation method,
                      const Doubts& accepted, const Context& context) {
    const filters::IndexMap to_mask = map_onto(image, mask);
    const Box occupied = mask.values.region_box();
    if (voxel_count(occupied.size) == 0) {
        throw Error("it is empty; give a mask with a region, or none");
    }
    const Box box = filters::mapped_box(occupied, to_mask.inverse(), image.grid.size);
    const Mask placed =
        filters::resample_region(mask.values, to_mask, box, method, context.threads());
    const Box found = voxel_count(box.size) > 0 ? bounding_box(placed) : Box{};
    const double lost = share_outside(mask.values, occupied, to_mask.inverse(), image.grid.size);
    const std::string grids =
        fmt::format("(mask: {}; image: {})", grid_text(mask.grid), grid_text(image.grid));
    if (voxel_count(found.size) == 0) {
        const bool unplaced =
            mask.grid.spacing == Grid{}.spacing && mask.grid.origin == Grid{}.origin;
        throw Error(fmt::format(
            "its region {} {}; check that it belongs to this image{}",
            lost == 1 ? "lies wholly outside the image" : "covers no voxel of the image", grids,
            unplaced ? ", and if it was saved from a bare array without a header, copy the image's "
                       "header to it"
                     : ""));
    }
    if (!to_mask.lossless()) {
        context.warn(fmt::format(
            "{}: it is on another grid than the image, and is resampled {}; check the overlay",
            mask.name, grids));
    }
    if (lost > 0) {
        const std::string text = fmt::format(
            "{:.3g}% of its region lies outside the image, and is lost; check that it belongs to "
            "this image, and give the whole scan",
            100 * lost);
        context.warn(mask.name + ": " +
                     (lost > most_uncovered_share
                          ? warning_if_accepted(Doubt::region_outside, accepted, text)
                          : text));
    }
    const Box around =
        clipped(grown({box.start + found.start, found.size}, {1, 1, 1}), image.grid.size);
    return {around,
            filters::resample(placed, {}, {around.start - box.start, around.size},
                              filters::Interpolation::nearest, context.threads()),
            lost};
}

/// Where an image's voxels lie in the first channel's space. Its axes may be sheared.
Grid moved_back(Grid grid, const filters::IndexMap& motion) {
    const filters::IndexMap axes =
        filters::IndexMap{grid.direction, grid.origin}.then(motion.inverse());
    grid.direction = axes.matrix;
    grid.origin = axes.offset;
    return grid;
}

}  // namespace

std::string grid_text(const Grid& grid) {
    return fmt::format("{} x {} x {} voxels of {:.6g} mm from ({:.6g}), direction [{:.3g}]",
                       grid.size.x, grid.size.y, grid.size.z, fmt::join(grid.spacing, " x "),
                       fmt::join(grid.origin, ", "), fmt::join(grid.direction, " "));
}

filters::IndexMap map_onto(const Image& from, const Image& to) {
    if (to.motion) {
        return filters::map_between(from.grid, moved_back(to.grid, *to.motion));
    }
    if (from.has_geometry && to.has_geometry) {
        return filters::map_between(from.grid, to.grid);
    }
    if (from.grid.size != to.grid.size) {
        throw Error(
            fmt::format("it ({}) and the image ({}) differ in size, and one has no geometry to "
                        "match them by; give them one size",
                        grid_text(to.grid), grid_text(from.grid)));
    }
    return {};
}

PlacedCase place(Case subject, const Settings& settings, const Context& context) {
    if (subject.channels.empty() || subject.channels.size() != settings.image_count()) {
        throw UsageError(
            fmt::format("it has {} images, but the settings have {} channels; give one for each",
                        subject.channels.size(), settings.image_count()));
    }
    context.check();
    for (std::size_t channel = 0; channel < subject.channels.size(); ++channel) {
        const std::string& name = settings.channels[channel].name;
        name_and_check(subject.channels[channel], name.empty() ? "the image" : name);
    }
    const Box whole = subject.channels.front().values.box();
    PlacedCase placed{std::move(subject.channels), whole, {}, std::move(subject.owner)};
    placed.accepted = subject.accepted;
    // An array without a spacing cannot be brought to a model's.
    const Image& first = placed.channels.front();
    placed.resample_mm =
        first.has_spacing() ? settings.resampling_for(first.grid) : settings.resample_mm;
    if (placed.resample_mm && !settings.resample_mm && !settings.common_grid.is_exact) {
        context.warn(fmt::format(
            "its spacing of {:.3g} mm is not that of the model's training cases, so it "
            "is resampled to theirs; interpolation changes texture, so compare it with care",
            fmt::join(first.grid.spacing, " x ")));
    }
    const auto on_first = [&](Image& mask, const std::string& usual_name) {
        name_and_check(mask, usual_name);
        return in_context(mask.name, [&] {
            return place_mask(mask, placed.channels.front(), settings.mask_interpolation,
                              placed.accepted, context);
        });
    };
    if (subject.mask) {
        PlacedMask own = on_first(*subject.mask, "the mask");
        placed.region_box = own.box;
        placed.region = std::move(own.region);
        placed.lost_share = own.lost_share;
        if (settings.as_pyradiomics()) {
            place_as_pyradiomics(placed, *subject.mask, settings);
        }
        // PyRadiomics' grid also starts at the corner of a mask that is only cropped.
        if (const filters::IndexMap to_mask = map_onto(placed.channels.front(), *subject.mask);
            placed.resample_mm &&
            (!to_mask.lossless() ||
             (settings.as_pyradiomics() && to_mask.offset != filters::IndexMap{}.offset))) {
            Box box = clipped(grown(subject.mask->values.region_box(), {1, 1, 1}),
                              subject.mask->grid.size);
            // The working grid is then aligned with the mask's first corner.
            box = settings.alignment == filters::Alignment::corner ? Box{{}, box.start + box.size}
                                                                   : box;
            placed.drawn = subject.mask->values.region_in(box);
            placed.to_drawn = to_mask.into(box);
        }
    } else {
        placed.region = Mask(whole.size, 1);
    }
    if (settings.uses(Baseline::reference)) {
        if (!subject.reference) {
            throw Error(
                R"(preprocess.normalize_over is "reference", but it has no "reference_mask"; give it one)");
        }
        PlacedMask own = on_first(*subject.reference, "the reference mask");
        placed.reference_box = own.box;
        placed.reference = std::move(own.region);
    }
    settle_series(placed, settings);
    return placed;
}

}  // namespace chasm::habitat
