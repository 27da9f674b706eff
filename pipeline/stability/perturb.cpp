#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "habitat/features.hpp"
#include "pipeline/stability/contours.hpp"
#include "pipeline/stability/repeat.hpp"

namespace chasm::pipeline {
namespace {

/// A channel's values, or one of the volumes of its series.
struct Layer {
    std::size_t channel;
    /// 0 for the values, and volumes from 1.
    std::size_t number;
    Volume<double> values;
    bool is_whole;

    Random own(Random random) const {
        return number == 0 ? random.stream(channel) : random.stream(channel).stream(number);
    }
    ImageView& view_in(std::vector<habitat::Image>& images) const {
        return number == 0 ? images[channel].values : images[channel].series.volumes[number - 1];
    }
};

using Images = std::vector<Layer>;

void replace_with_noise(Images& images, const Original& original, const habitat::Settings& settings,
                        Random random) {
    for (Layer& layer : images) {
        const std::size_t channel = layer.channel;
        Volume<double>& image = layer.values;
        const Original::Channel& part = original.channels[channel];
        const bool whole = layer.is_whole;
        const Index3 reach = settings.channels[channel]
                                 .texture.widest_on(original.placed.channels[channel].grid)
                                 .reach();
        const Box box = clipped(grown(part.box, reach + Index3{2, 2, 2}), image.size());
        const Volume<double> noise =
            stationary_noise(part.noise[layer.number], box.size, layer.own(random));
        for_each_voxel(noise.box(), [&](Index3 at) {
            if (double& value = image[box.start + at]; std::isfinite(value)) {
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
habitat::PlacedCase half_of(Images& images, const Original& original,
                            const habitat::Settings& settings, int half) {
    const habitat::PlacedCase& placed = original.placed;
    const Index3 size = placed.channels.front().grid.size;
    const int across = original.channels.front().across;
    if (size[across] < 2) {
        throw Error("it has only one slice");
    }
    const Mask region = every_second<std::uint8_t>(size, across, half, [&](Index3 at) {
        at = at - placed.region_box.start;
        return is_inside(at, placed.region.size()) ? placed.region[at] : std::uint8_t{0};
    });
    habitat::Case views{original.id, placed.channels, habitat::Image(ImageView(region))};
    views.accepted = placed.accepted;
    // Any will do, since the whole case's has given the rescalings.
    views.reference = placed.reference.values().empty() ? std::nullopt : views.mask;
    for (Layer& layer : images) {
        const std::size_t channel = layer.channel;
        Volume<double>& image = layer.values;
        const Original::Channel& part = original.channels[channel];
        Grid grid = placed.channels[channel].grid;
        if (const int axis = part.across; grid.size[axis] > 1) {
            const int own =
                static_cast<int>((std::lround(part.to_image.offset.at(axis)) + half) & 1);
            image =
                every_second<double>(grid.size, axis, own, [&](Index3 at) { return image[at]; });
            grid = part_of(grid, {own * Index3{axis == 0, axis == 1, axis == 2}, image.size()});
            grid.spacing.at(axis) *= 2;
        }
        views.channels[channel].grid = grid;
        layer.view_in(views.channels) = image;
    }
    habitat::PlacedCase result = habitat::place(views, settings);
    result.rescalings = placed.rescalings;
    return result;
}

void add_noise_and_shift(Images& images, const Original& original,
                         const habitat::Settings& settings, const Perturbation& wanted,
                         Random random, int threads) {
    const Index3 reach =
        first_textured(settings).texture.widest_on(original.placed.channels.front().grid).reach();
    filters::IndexMap shift;
    for (int axis = 0; axis < 3; ++axis) {
        shift.offset.at(axis) = reach[axis] > 0 ? wanted.shift * (2 * random.uniform(axis) - 1) : 0;
    }
    for (Layer& layer : images) {
        const std::size_t channel = layer.channel;
        Volume<double>& image = layer.values;
        const Original::Channel& part = original.channels[channel];
        filters::IndexMap moved;
        moved.offset = filters::IndexMap{part.to_image.matrix}(shift.offset);
        const Volume<double> values =
            filters::resample(image, moved, image.box(), filters::Interpolation::bspline, threads);
        const bool whole = layer.is_whole;
        // An image that fits the limit on levels must still fit it.
        const auto [least, most] = std::ranges::minmax(image.values());
        const double room =
            whole && most - least <= 65535 ? std::floor((65535 - (most - least)) / 2) : INFINITY;
        const double low = least - room;
        const double high = most + room;
        double deviation = wanted.noise.empty() ? 0 : wanted.noise.at(channel);
        if (std::isnan(deviation)) {
            // Rounding would take less away again.
            deviation = std::max(part.noise[layer.number].deviation / 10, whole ? 0.5 : 0);
        }
        const Random noise = layer.own(random);
        for (std::size_t at = 0; at < image.values().size(); ++at) {
            double& value = image.values()[at];
            value = std::isnan(values.values()[at]) ? value : values.values()[at];
            value += deviation > 0 ? deviation * noise.quick_bell(at) : 0;
            value = whole ? std::clamp(std::floor(value + 0.5), low, high) : value;
        }
    }
}

}  // namespace

habitat::PlacedCase perturbed(const Original& original, const habitat::Settings& settings,
                              const Perturbation& wanted, std::size_t place,
                              const habitat::Context& context) {
    const Random random = Random(wanted.seed).stream(original.id);
    if (wanted.contour_mm > 0) {
        habitat::PlacedCase placed = original.placed;
        context.hold(32 * voxel_count(placed.region.size()));
        move_contour(placed, static_cast<ContourChange>((wanted.contour_turn + place) % 3),
                     wanted.contour_mm, random);
        return placed;
    }
    const auto images = std::make_shared<Images>();
    for (std::size_t channel = 0; const habitat::Image& image : original.placed.channels) {
        context.hold((24 + 8 * std::ssize(image.series.volumes)) * voxel_count(image.grid.size));
        images->push_back({channel, 0, image.values.cropped(image.values.box()), image.is_whole()});
        for (std::size_t number = 0; const ImageView& volume : image.series.volumes) {
            images->push_back(
                {channel, ++number, volume.cropped(volume.box()), volume.all_whole()});
        }
        ++channel;
    }
    if (!wanted.noise.empty() || wanted.shift > 0) {
        add_noise_and_shift(*images, original, settings, wanted, random, context.threads());
    }
    if (wanted.pure_noise) {
        replace_with_noise(*images, original, settings, random);
    }
    habitat::PlacedCase placed =
        wanted.half ? half_of(*images, original, settings, *wanted.half) : original.placed;
    for (const Layer& layer : *images) {
        layer.view_in(placed.channels) = layer.values;
    }
    placed.owner = images;
    return placed;
}

}  // namespace chasm::pipeline
