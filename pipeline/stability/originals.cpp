#include "pipeline/stability/originals.hpp"

#include "habitat/excerpt.hpp"
#include "habitat/features.hpp"
#include "habitat/upright.hpp"
#include "pipeline/corrections/corrections.hpp"
#include "pipeline/stability/contours.hpp"

namespace chasm::pipeline {
namespace {

Original::Channel channel_of(const habitat::PlacedCase& placed, const habitat::Image& image,
                             const habitat::Settings& settings, int threads) {
    const habitat::Image& first = placed.channels.front();
    const filters::IndexMap to_image = habitat::map_onto(first, image);
    Original::Channel own{to_image,
                          filters::mapped_box(placed.region_box, to_image, image.grid.size)};
    const int first_across = habitat::Upright(first.grid, first_textured(settings)).stored_axis(2);
    own.across = std::ranges::max({0, 1, 2}, {}, [&](int axis) {
        return std::abs(to_image.matrix.at(3 * axis + first_across));
    });
    const Mask region = filters::resample(placed.region, to_image.inverse().into(placed.region_box),
                                          own.box, filters::Interpolation::nearest, threads);
    own.noise.push_back(estimate_noise(image.values.cropped(own.box), region, own.across));
    for (const ImageView& volume : image.series.volumes) {
        own.noise.push_back(estimate_noise(volume.cropped(own.box), region, own.across));
    }
    return own;
}

}  // namespace

std::shared_ptr<const Original> Originals::of(std::size_t place, const Config& config,
                                              const CaseStatus& status,
                                              const habitat::Settings& settings,
                                              const habitat::Context& context) {
    if (kept_.at(place)) {
        return kept_[place];
    }
    // The study has judged its cases as they are.
    Case subject = *status.subject;
    std::ranges::transform(all_doubts(), std::inserter(subject.accepted, subject.accepted.end()),
                           &DoubtFacts::doubt);
    CaseImages images = read_case(config, subject, context);
    // It has also fitted their corrections, which come before any perturbation.
    images.digest = status.facts.content;
    Estimates known = status.remembered.estimates;
    correct(images, config, subject, known, context);
    habitat::PlacedCase whole = owning(std::move(images));
    if (config.stability.contour_mm > 0) {
        make_room_for_contour(whole, config.stability.contour_mm);
    }
    const auto original = std::make_shared<Original>(
        subject.id, habitat::excerpt_of(std::move(whole), settings, context));
    const habitat::PlacedCase& placed = original->placed;
    std::int64_t bytes = voxel_count(placed.region.size()) + voxel_count(placed.drawn.size()) +
                         voxel_count(placed.reference.size());
    for (const habitat::Image& image : placed.channels) {
        original->channels.push_back(channel_of(placed, image, settings, context.threads()));
        bytes += 8 * voxel_count(image.grid.size) * (1 + std::ssize(image.series.volumes));
    }
    if (room_.fetch_sub(bytes) >= bytes) {
        kept_[place] = original;
    } else {
        room_ += bytes;
    }
    return original;
}

}  // namespace chasm::pipeline
