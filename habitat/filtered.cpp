#include "habitat/filtered.hpp"

#include "habitat/as_pyradiomics.hpp"
#include "habitat/describe.hpp"
#include "habitat/normalization.hpp"
#include "habitat/upright.hpp"

namespace chasm::habitat {
namespace {

/// For a part of a grid of that size. PyRadiomics keeps the file's axes.
Upright filter_axes(const filters::ImageFilter& filter, Grid grid, const Texture& texture,
                    Index3 size) {
    const bool keeps_all = filter.as_pyradiomics && filter.dimensions == 3;
    const windowing::WindowShape plane =
        keeps_all ? windowing::WindowShape::xy : texture.plane_on(grid);
    grid.size = size;
    grid.direction = filter.as_pyradiomics ? Grid{}.direction : grid.direction;
    return {grid, {.texture = {.shape = plane}}};
}

/// Around a box of a part of a grid of that size.
Index3 reach_of(const filters::ImageFilter& filter, const Grid& grid, const Texture& texture,
                Index3 size, const Box& box) {
    const Upright upright = filter_axes(filter, grid, texture, size);
    const Index3 own =
        filter_reach(filter, upright.grid().spacing, upright.grid().size, upright.of(box));
    std::array<int, 3> stored{};
    for (int axis = 0; axis < 3; ++axis) {
        stored.at(upright.stored_axis(axis)) = own[axis];
    }
    return {stored[0], stored[1], stored[2]};
}

/// Along x where a line has a value, then along y, and then along z.
void fill_from_nearest(Volume<double>& values) {
    const Index3 size = values.size();
    for (int axis = 0; axis < 3; ++axis) {
        const Index3 step{axis == 0, axis == 1, axis == 2};
        for_each_voxel({{}, size - (size[axis] - 1) * step}, [&](Index3 start) {
            const auto at = [&](int place) -> double& { return values[start + place * step]; };
            for (int last = -1, next = 0; next <= size[axis]; ++next) {
                const bool is_end = next == size[axis];
                if (!is_end && !std::isfinite(at(next))) {
                    continue;
                }
                for (int gap = last + 1; gap < next && (last >= 0 || !is_end); ++gap) {
                    at(gap) = at(is_end || (last >= 0 && gap - last <= next - gap) ? last : next);
                }
                last = next;
            }
        });
    }
}

Index3 rings_reach(const Grid& grid, const Settings& settings) {
    return settings.rings_mm.empty() ? Index3{}
                                     : picture_margin(grid, std::ranges::max(settings.rings_mm));
}

Box overlap(const Box& one, const Box& other) {
    const Box shared = clipped({one.start - other.start, one.size}, other.size);
    return {other.start + shared.start, shared.size};
}

/// Some values in a box of a PreparedCase's box.
struct Patch {
    Box box;
    Volume<double> values;
};

/// Over each lesion's box and its rings.
std::vector<Patch> filtered_patches(const PreparedCase& subject, const DescribedImage& image,
                                    const Settings& settings, const Context& context) {
    const Channel& channel = settings.channels[image.channel];
    const Volume<double>& all = subject.channels[image.channel].values;
    const filters::ImageFilter& filter = image.filter->filter;
    const Box seen{subject.seen_by_filters.start - subject.box.start, subject.seen_by_filters.size};
    const Spread spread =
        channel.preprocess.standardizes_region() ? spread_in(subject.region, all) : Spread{};
    std::vector<Patch> patches;
    for (const Mosaic::Part& part : subject.mosaic.parts()) {
        const Box core =
            bounding_box(subject.region.cropped({part.core.start + part.shift(), part.core.size}));
        if (voxel_count(core.size) == 0) {
            continue;
        }
        const Box usable = overlap(part.box, seen);
        const Box wanted = overlap(
            grown({part.core.start + core.start, core.size}, rings_reach(subject.grid, settings)),
            usable);
        const Index3 reach = reach_of(filter, subject.grid, channel.texture, seen.size,
                                      {wanted.start - seen.start, wanted.size});
        Box source = overlap(grown(wanted, reach), usable);
        // A copy of most of the values would take longer than passing over the rest.
        const bool takes_all = usable == all.box() && !subject.mosaic.moves() &&
                               spread.deviation == 0 &&
                               4 * voxel_count(source.size) > voxel_count(all.size());
        source = takes_all ? usable : source;
        Volume<double> values =
            takes_all ? Volume<double>() : all.cropped({source.start + part.shift(), source.size});
        for (double& value : spread.deviation > 0 ? values.values() : std::span<double>()) {
            value = (value - spread.mean) / spread.deviation;
        }
        patches.push_back({wanted, filter_values(takes_all ? all : values,
                                                 {wanted.start - source.start, wanted.size}, filter,
                                                 subject.grid, channel.texture, context)});
    }
    return patches;
}

}  // namespace

Volume<double> filter_values(const Volume<double>& stored_values, const Box& wanted,
                             filters::ImageFilter filter, const Grid& grid, const Texture& texture,
                             const Context& context) {
    if (std::min({grid.size.x, grid.size.y, grid.size.z}) == 1 && !filter.as_pyradiomics) {
        if (filter.dimensions == 3 && !(filter.band + filter.kernels).empty()) {
            throw Error(
                "it has one slice, but the filter " + filter.band + filter.kernels +
                R"( needs three axes; give the filter "dimensions": 2, or a band or kernels for two)");
        }
        filter.dimensions = 2;
    }
    const Upright upright = filter_axes(filter, grid, texture, stored_values.size());
    const bool is_turned = upright.stored_step(0) != Index3{1, 0, 0} ||
                           upright.stored_step(1) != Index3{0, 1, 0} ||
                           upright.stored_step(2) != Index3{0, 0, 1};
    const Box box = upright.of(wanted);
    const bool has_gaps = std::ranges::count_if(stored_values.values(), [](double value) {
                              return !std::isfinite(value);
                          }) > 0;
    context.require_memory(
        (is_turned || has_gaps ? 16 : 8) * voxel_count(stored_values.size()) +
            filter_bytes(filter, upright.grid().spacing, upright.grid().size, box),
        "filtering the image", "choose a filter that reaches less far");
    Volume<double> own(is_turned || has_gaps ? upright.grid().size : Index3{});
    for_each_voxel(own.box(), [&](Index3 at) { own[at] = stored_values[upright.stored(at)]; });
    const Volume<double> with_gaps = has_gaps ? own.cropped(box) : Volume<double>();
    if (has_gaps) {
        fill_from_nearest(own);
    }
    Volume<double> response = filter_image(is_turned || has_gaps ? own : stored_values, box, filter,
                                           upright.grid().spacing, context.execution,
                                           [&](double /*share*/) { context.check(); });
    for_each_voxel(with_gaps.box(), [&](Index3 at) {
        response[at] = std::isfinite(with_gaps[at]) ? response[at] : NAN;
    });
    if (!is_turned) {
        return response;
    }
    Volume<double> stored(wanted.size);
    for_each_voxel(stored.box(), [&](Index3 at) {
        stored[at] = response[upright.of(wanted.start + at) - box.start];
    });
    return stored;
}

void derive_by_filter(Channel& channel, std::size_t source, const filters::ImageFilter& filter) {
    validate(filter);
    channel.derivation = {
        {source}, [](const std::vector<Volume<double>>& own) { return own.front(); }, true};
    channel.steps = {{[filter, texture = channel.texture](const Grid& grid, const Box& box) {
                          return reach_of(filter, grid, texture, grid.size, box);
                      },
                      [filter, texture = channel.texture](
                          const Volume<double>& values, const Grid& grid, const Context& context) {
                          return filter_values(values, values.box(), filter, grid, texture,
                                               context);
                      },
                      filter.needs_spacing()}};
}

std::vector<DescribedImage> described_images(const Settings& settings) {
    std::vector<DescribedImage> images;
    auto next = static_cast<int>(settings.channels.size());
    for (std::size_t channel = 0; channel < settings.channels.size(); ++channel) {
        images.push_back({channel, nullptr, static_cast<int>(channel)});
        if (const auto& all = settings.channels[channel].described_filters;
            !all.empty() && !DescriptorLists(settings).of_images.empty()) {
            for (const DescribedFilter& own : all) {
                images.push_back({channel, &own, next++});
            }
        }
    }
    return images;
}

Index3 described_filters_reach(const Grid& grid, const Box& region, const Settings& settings) {
    const Index3 rings = rings_reach(grid, settings);
    Index3 reach;
    for (const DescribedImage& image : described_images(settings)) {
        if (image.filter != nullptr && settings.pyradiomics.pad_distance) {
            return (*settings.pyradiomics.pad_distance + 2) * Index3{1, 1, 1};
        }
        if (image.filter != nullptr) {
            reach = max_each(reach,
                             rings + reach_of(image.filter->filter, grid,
                                              settings.channels[image.channel].texture, grid.size,
                                              clipped(grown(region, rings), grid.size)));
        }
    }
    return reach;
}

Volume<double> described_values(const PreparedCase& subject, const DescribedImage& image,
                                const Box& box, const Settings& settings, const Context& context) {
    Volume<double> values(box.size);
    const auto take = [&](const Volume<double>& from, const Box& own, Index3 shift) {
        const Box shared = overlap(own, box);
        copy_box(from, {shared.start + shift, shared.size}, values, shared.start - box.start);
    };
    if (image.filter == nullptr) {
        for (const Mosaic::Part& part : subject.mosaic.parts()) {
            take(subject.channels[image.channel].values, part.core, part.shift());
        }
        return values;
    }
    for (const Patch& patch : filtered_patches(subject, image, settings, context)) {
        take(patch.values, patch.box, Index3{} - patch.box.start);
    }
    return values;
}

int further_pictures(const Settings& settings) {
    return static_cast<int>(described_images(settings).size() - settings.channels.size()) +
           (keeps_outline(settings) ? 1 : 0);
}

void write_further_pictures(const PreparedCase& subject, const Box& picture,
                            const Settings& settings, const Context& context, FeatureSink& sink) {
    auto number = static_cast<int>(settings.channels.size());
    const auto write = [&](const std::vector<Patch>& patches) {
        for (int z = 0; z < picture.size.z; ++z) {
            const Box slice{picture.start - subject.box.start + Index3{0, 0, z},
                            {picture.size.x, picture.size.y, 1}};
            Volume<float> values;
            for (const auto& [box, own] : patches) {
                const Box shared = overlap(box, slice);
                if (std::min({shared.size.x, shared.size.y, shared.size.z}) > 0 &&
                    values.values().empty()) {
                    values = Volume<float>(slice.size, NAN);
                }
                for_each_voxel(shared, [&, start = box.start, &from = own](Index3 at) {
                    values[at - slice.start] = static_cast<float>(from[at - start]);
                });
            }
            if (!values.values().empty()) {
                sink.write_picture_slice(number, z, values.values());
            }
        }
        ++number;
    };
    for (const DescribedImage& image : described_images(settings)) {
        if (image.filter != nullptr) {
            write(filtered_patches(subject, image, settings, context));
        }
    }
    if (keeps_outline(settings)) {
        const Mask outline = kept_outline(subject);
        const Box box = bounding_box(outline);
        write({{box, ImageView(outline).cropped(box)}});
    }
}

}  // namespace chasm::habitat
