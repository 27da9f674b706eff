// The picture on a resampled case's own grid, as habitat/extract.hpp declares it.

#include "habitat/extract.hpp"
#include "habitat/pool.hpp"

namespace chasm::habitat {
namespace {

InputPicture input_picture(const PlacedCase& subject, const Settings& settings,
                           const Context& context) {
    Settings unresampled{.channels = {}, .pyradiomics = settings.pyradiomics};
    for (const Channel& own : settings.channels) {
        unresampled.channels.push_back({.name = own.name,
                                        .features = {"intensity"},
                                        .preprocess = own.preprocess,
                                        .derivation = own.derivation,
                                        .steps = own.steps});
    }

    // The working grid has the warnings that matter.
    Silent silent(context.observer);
    PreparedCase prepared;
    try {
        prepared = prepare(subject, unresampled, context.with(&silent));
    } catch (const Error&) {
        // A narrow `range` can hold interpolated values and none of the image's own.
        return {};
    }
    InputPicture picture{prepared.box, {}};
    for (const PreparedChannel& channel : prepared.channels) {
        Volume<float>& values = picture.channels.emplace_back(prepared.box.size, NAN);
        for (const Mosaic::Part& part : prepared.mosaic.parts()) {
            for_each_voxel(part.box, [&](Index3 at) {
                values[at] = static_cast<float>(channel.values[at + part.shift()]);
            });
        }
    }
    return picture;
}

}  // namespace

std::int64_t input_picture_values(const PlacedCase& subject, const Settings& settings) {
    const Grid& grid = subject.channels.front().grid;
    if (!settings.surroundings || !subject.resample_mm ||
        filters::respace(grid, *subject.resample_mm, settings.alignment).to_source.lossless()) {
        return 0;
    }
    const Box around = clipped(grown(subject.region_box, picture_margin(grid)), grid.size);
    const std::int64_t values = voxel_count(around.size) * std::ssize(settings.channels);
    return values <= InputPicture::most_values ? values : 0;
}

void extract(PlacedCase subject, const Settings& settings, const Context& context,
             FeatureSink& sink, Directions directions) {
    if (input_picture_values(subject, settings) > 0) {
        sink.write_input_picture(input_picture(subject, settings, context));
    }
    PreparedCase prepared = prepare(std::move(subject), settings, context);
    extract(std::move(prepared), settings, context, sink, directions);
}

}  // namespace chasm::habitat
