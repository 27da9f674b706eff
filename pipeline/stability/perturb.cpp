#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "habitat/features.hpp"
#include "habitat/upright.hpp"
#include "pipeline/stability/matched_noise.hpp"
#include "pipeline/stability/repeat.hpp"

namespace chasm::pipeline {

namespace {

int axis_across_slices(const Grid& grid, const habitat::Settings& settings) {
    return habitat::Upright(grid, habitat::first_textured(settings)).stored_axis(2);
}

/// One channel, as the first channel's region and slices lie in it.
struct ChannelPart {
    const habitat::PlacedCase& placed;
    filters::IndexMap to_image;
    /// Around the region.
    Box box;
    /// Its axis across the first channel's slices.
    int across = 0;

    ChannelPart(const CaseImages& images, std::size_t channel, const habitat::Settings& settings)
        : placed(images.placed),
          to_image(habitat::map_onto(placed.channels.front(), placed.channels[channel])),
          box(filters::mapped_box(placed.region_box, to_image,
                                  images.channels[channel].grid.size)) {
        const int first_across = axis_across_slices(placed.channels.front().grid, settings);
        for (int axis = 0; axis < 3; ++axis) {
            if (std::abs(to_image.matrix.at(3 * axis + first_across)) >
                std::abs(to_image.matrix.at(3 * across + first_across))) {
                across = axis;
            }
        }
    }

    NoiseModel noise_in(const io::Image& image, int threads) const {
        const filters::IndexMap to_region = to_image.inverse().into(placed.region_box);
        return estimate_noise(image.values.cropped(box),
                              filters::resample(placed.region, to_region, box,
                                                filters::Interpolation::nearest, threads),
                              across);
    }
};

void replace_with_noise(CaseImages& images, const Config& config, Random random, int threads) {
    for (std::size_t channel = 0; channel < images.channels.size(); ++channel) {
        io::Image& image = images.channels[channel];
        const ChannelPart part(images, channel, config.method);
        const NoiseModel model = part.noise_in(image, threads);
        const bool whole = ImageView(image.values).all_whole();
        const Index3 reach = config.method.channels[channel].texture.widest_on(image.grid).reach();
        const Box box = clipped(grown(part.box, reach + Index3{2, 2, 2}), image.grid.size);
        const Volume<double> noise = stationary_noise(model, box.size, random.stream(channel));
        for_each_voxel(noise.box(), [&](Index3 at) {
            if (double& value = image.values[box.start + at]; std::isfinite(value)) {
                value = whole ? std::floor(noise[at] + 0.5) : noise[at];
            }
        });
    }
}

/// As many of either half, so that both have one size. `value_at` takes a place in the whole.
template <class T, class Value>
Volume<T> every_second(Index3 size, int axis, int half, const Value& value_at) {
    const auto halved = [&](int along) { return along == axis ? size[along] / 2 : size[along]; };
    Volume<T> part({halved(0), halved(1), halved(2)});
    for_each_voxel(part.box(), [&](Index3 at) {
        const auto place = [&](int along) {
            return along == axis ? 2 * at[along] + half : at[along];
        };
        part[at] = value_at(Index3{place(0), place(1), place(2)});
    });
    return part;
}

/// Each channel keeps half of its own slices, so that no noise is in both halves.
void keep_half(CaseImages& images, const Config& config, int half, const Case& subject) {
    const habitat::PlacedCase& placed = images.placed;

    const Index3 size = placed.channels.front().grid.size;
    const int across = axis_across_slices(placed.channels.front().grid, config.method);
    if (size[across] < 2) {
        throw Error("it has only one slice");
    }
    const auto halved = [&](const Mask& mask, const Box& box) {
        return every_second<std::uint8_t>(size, across, half, [&](Index3 at) {
            return is_inside(at - box.start, mask.size()) ? mask[at - box.start] : std::uint8_t{0};
        });
    };
    const Mask region = halved(placed.region, placed.region_box);
    habitat::Case views{subject.id, placed.channels, habitat::Image(ImageView(region))};
    views.accepted = placed.accepted;
    Mask reference;
    if (!placed.reference.values().empty()) {
        reference = halved(placed.reference, placed.reference_box);
        views.reference = habitat::Image(ImageView(reference));
    }
    for (std::size_t channel = 0; channel < images.channels.size(); ++channel) {
        io::Image& image = images.channels[channel];
        const ChannelPart part(images, channel, config.method);
        if (const int axis = part.across; image.grid.size[axis] > 1) {
            const int own =
                static_cast<int>((std::lround(part.to_image.offset.at(axis)) + half) & 1);
            image.values = every_second<double>(image.grid.size, axis, own,
                                                [&](Index3 at) { return image.values[at]; });
            image.grid = part_of(image.grid,
                                 {{axis == 0 ? own : 0, axis == 1 ? own : 0, axis == 2 ? own : 0},
                                  image.values.size()});
            image.grid.spacing.at(axis) *= 2;
            views.channels[channel].values = ImageView(image.values);
            views.channels[channel].grid = image.grid;
        }
    }
    images.placed = habitat::place(views, config.method);
}

void add_noise_and_shift(CaseImages& images, const Config& config, const Perturbation& wanted,
                         Random random, int threads) {
    const habitat::Image& first = images.placed.channels.front();
    const Index3 reach =
        habitat::first_textured(config.method).texture.widest_on(first.grid).reach();
    filters::IndexMap shift;
    for (int axis = 0; axis < 3; ++axis) {
        shift.offset.at(axis) = reach[axis] > 0 ? wanted.shift * (2 * random.uniform(axis) - 1) : 0;
    }
    // Wider than any window or filter reaches.
    constexpr Index3 margin{128, 128, 128};
    for (std::size_t channel = 0; channel < images.channels.size(); ++channel) {
        io::Image& image = images.channels[channel];
        const ChannelPart part(images, channel, config.method);
        const filters::IndexMap& to_image = part.to_image;
        const Box box = clipped(grown(part.box, margin), image.grid.size);
        const filters::IndexMap moved =
            wanted.shift > 0 ? to_image.inverse().then(shift).then(to_image) : filters::IndexMap{};
        const Volume<double> values =
            filters::resample(image.values, moved, box, filters::Interpolation::bspline, threads);
        const bool whole = ImageView(image.values).all_whole();
        // An image that fits the limit on levels must still fit it.
        const auto [least, most] = std::ranges::minmax(image.values.values());
        const double room =
            whole && most - least <= 65535 ? std::floor((65535 - (most - least)) / 2) : INFINITY;
        const double low = least - room;
        const double high = most + room;
        double deviation = wanted.noise.empty() ? 0 : wanted.noise.at(channel);
        if (std::isnan(deviation)) {
            // Rounding would take less away again.
            deviation = std::max(part.noise_in(image, threads).deviation / 10, whole ? 0.5 : 0);
        }
        const Random noise = random.stream(channel);
        for_each_voxel(values.box(), [&](Index3 at) {
            double& value = image.values[box.start + at];
            value = std::isnan(values[at]) ? value : values[at];
            value += deviation > 0
                         ? deviation * noise.bell(linear_index(box.start + at, image.grid.size))
                         : 0;
            value = whole ? std::clamp(std::floor(value + 0.5), low, high) : value;
        });
    }
}

}  // namespace

void perturb(CaseImages& images, const Config& config, const Perturbation& wanted,
             const Case& subject, int threads) {
    const Random random = Random(wanted.seed).stream(subject.id);
    for (std::size_t at = 0; at < images.channels.size(); ++at) {
        ImageView& view = images.placed.channels[at].values;
        view = images.channels[at].values = view.cropped(view.box());
        images.channels[at].voxels = {};
        images.channels[at].grid = images.placed.channels[at].grid;
    }
    if (!wanted.noise.empty() || wanted.shift > 0) {
        add_noise_and_shift(images, config, wanted, random, threads);
    }
    if (wanted.pure_noise) {
        replace_with_noise(images, config, random, threads);
    }
    if (wanted.half) {
        keep_half(images, config, *wanted.half, subject);
    }
}

}  // namespace chasm::pipeline
