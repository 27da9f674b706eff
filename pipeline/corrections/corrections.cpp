#include "pipeline/corrections/corrections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/corrections/bias.hpp"
#include "pipeline/corrections/registration.hpp"

namespace chasm::pipeline {
namespace {

/// Returns whether it had to be fitted.
bool remove_bias(CaseImages& images, std::size_t channel, const habitat::Preprocess& wanted,
                 BiasField& field) {
    habitat::Image& image = images.placed.channels[channel];
    const bool fits = !fits_grid(field, image.grid);
    if (fits) {
        field = estimate_bias(images.placed, channel);
    }
    io::Voxels& voxels = images.channels[channel].voxels;
    voxels = without_bias(image, field, wanted.round != false && image.values.all_whole());
    image.values = voxels.view();
    return fits;
}

/// Returns whether it had to be fitted.
bool move_onto_first(CaseImages& images, std::size_t channel, const std::string& name,
                     Motion motion, Estimates& known, const habitat::Context& context) {
    habitat::Image& image = images.placed.channels[channel];
    if (const habitat::Image& first = images.placed.channels.front();
        !first.has_geometry || !image.has_geometry) {
        // Throws unless they can be paired by index.
        in_context(image.name, [&] { habitat::map_onto(first, image); });
        images.channels[channel].grid = image.grid = first.grid;
    }
    const bool fits = !known.registrations.contains(name);
    if (fits) {
        known.registrations[name] = in_context(image.name, [&] {
            return register_channel(images.placed, channel, motion == Motion::affine, context);
        });
    }
    const Registration& found = known.registrations.at(name);
    image.motion = {found.matrix, found.offset};
    if (!found.doubt.empty()) {
        context.doubt(Doubt::registration_failed, images.placed.accepted,
                      fmt::format("{}: {}", image.name, found.doubt));
    } else if (found.shift_mm > usual_shift_mm) {
        context.warn(
            fmt::format("{}: its registration shifts it by {:.1f} mm, which is much for scans of "
                        "one session; check the overlay",
                        image.name, found.shift_mm));
    }
    return fits;
}

}  // namespace

std::string estimates_key(const Config& config, const std::string& digest) {
    std::vector<std::string> parts{digest, correction_revisions(config)};
    for (std::size_t channel = 0; channel < config.corrections.size(); ++channel) {
        const Corrections& own = config.corrections[channel];
        const habitat::Channel& keys = config.method.channels[channel];
        parts.push_back(fmt::format("{} {} {} {}", keys.name, own.bias, name_of(own.motion),
                                    own.bias && keys.preprocess.round == false));
    }
    return parts[1].empty() ? "" : digest_of(parts);
}

std::string correct(CaseImages& images, const Config& config, const Case& subject,
                    Estimates& earlier, const habitat::Context& context) {
    const std::string key = estimates_key(config, images.digest);
    // A copy, so that a failure leaves no part of the fits under the key of all.
    Estimates known = earlier.key == key ? earlier : Estimates{key};
    std::vector<std::string> fitted;
    // A channel is registered first, so that N4 leaves the region out where it really lies.
    for (std::size_t channel = 0; channel < images.channels.size() && !known.key.empty();
         ++channel) {
        const Corrections& wanted = config.corrections[channel];
        const habitat::Channel& keys = config.method.channels[channel];
        const habitat::Image& image = images.placed.channels[channel];
        context.check();
        if (const std::string& modality = images.channels[channel].notes.modality;
            wanted.bias &&
            (!images.units[channel].empty() || modality == "CT" || modality == "PT")) {
            context.doubt(
                Doubt::bias_correction_not_mr, subject.accepted,
                fmt::format("{}: bias correction is for MR, and would distort its values{}{}; set "
                            "preprocess.bias_correction under the MR channels alone",
                            image.name, images.units[channel].empty() ? "" : " in ",
                            images.units[channel]));
        }
        if (wanted.motion != Motion::none &&
            move_onto_first(images, channel, keys.name, wanted.motion, known, context)) {
            const Registration& found = known.registrations.at(keys.name);
            fitted.push_back(fmt::format("{} moved by {:.1f} mm and {:.1f} degrees", keys.name,
                                         found.shift_mm, found.turn_degrees));
        }
        if (wanted.bias && in_context(image.name, [&] {
                return remove_bias(images, channel, keys.preprocess, known.bias_fields[keys.name]);
            })) {
            fitted.push_back(keys.name.empty() ? "the bias field"
                                               : "the bias field of " + keys.name);
        }
    }
    earlier = std::move(known);
    return fmt::format("{}", fmt::join(fitted, ", "));
}

}  // namespace chasm::pipeline
