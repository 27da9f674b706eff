#include "pipeline/study/input_picture.hpp"

#include "habitat/prepare.hpp"

namespace chasm::pipeline {

std::int64_t input_picture_values(const habitat::PlacedCase& subject,
                                  const habitat::Settings& settings) {
    const Grid& grid = subject.channels.front().grid;
    if (!settings.resample_mm ||
        filters::respace(grid, *settings.resample_mm, settings.alignment).to_source.lossless()) {
        return 0;
    }
    const Box around = clipped(grown(subject.region_box, habitat::picture_margin(grid)), grid.size);
    const std::int64_t values = voxel_count(around.size) * std::ssize(settings.channels);
    return values <= InputPicture::most_values ? values : 0;
}

InputPicture input_picture(const habitat::PlacedCase& subject, const habitat::Settings& settings,
                           habitat::Context context) {
    if (input_picture_values(subject, settings) == 0) {
        return {};
    }
    habitat::Settings unresampled{.channels = {}};
    for (const habitat::Channel& own : settings.channels) {
        unresampled.channels.push_back({.name = own.name,
                                        .features = {"intensity"},
                                        .preprocess = own.preprocess,
                                        .derivation = own.derivation});
    }
    // The working grid has the warnings that matter.
    context.observer = nullptr;
    habitat::PreparedCase prepared;
    try {
        prepared = habitat::prepare(subject, unresampled, context);
    } catch (const Error&) {
        // A narrow `range` can hold interpolated values and none of the image's own.
        return {};
    }
    InputPicture picture{prepared.box, {}};
    for (const habitat::PreparedChannel& channel : prepared.channels) {
        Volume<float>& values = picture.channels.emplace_back(prepared.box.size, NAN);
        for (const Box& part : prepared.filled_parts()) {
            for_each_voxel(part,
                           [&](Index3 at) { values[at] = static_cast<float>(channel.values[at]); });
        }
    }
    return picture;
}

}  // namespace chasm::pipeline
