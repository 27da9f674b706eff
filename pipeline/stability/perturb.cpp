#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "habitat/features.hpp"
#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {

void perturb(CaseImages& images, const Config& config, const Case& subject, int threads) {
    const Perturbation& wanted = config.perturbation;
    if (wanted.noise.empty() && wanted.shift == 0) {
        return;
    }
    const Random random = Random(wanted.seed).stream(subject.id);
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
        const filters::IndexMap to_image =
            habitat::map_onto(first, images.placed.channels[channel]);
        const Box box = clipped(
            grown(filters::mapped_box(images.placed.region_box, to_image, image.grid.size), margin),
            image.grid.size);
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
        const double deviation = wanted.noise.empty() ? 0 : wanted.noise.at(channel);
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

}  // namespace chasm::pipeline
