#include "pipeline/corrections/corrections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/text.hpp"
#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/corrections/bias.hpp"
#include "pipeline/corrections/registration.hpp"
#include "pipeline/study/channel_intake.hpp"

namespace chasm::pipeline {
namespace {

/// A bladder may be that hot, but not a thousandth of a scan.
bool is_too_large_for_suv(const ImageView& image) {
    std::int64_t large = 0;
    for (const Box& chunk : raster_chunks(image.box(), 1 << 16)) {
        large += std::ranges::count_if(image.cropped(chunk).values(), [](double value) {
            return std::abs(value) > ChannelIntake::telling_size;
        });
    }
    return 1000 * large > voxel_count(image.size());
}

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

void check_suv(const CaseImages& images, const Config& config, const habitat::Context& context) {
    const auto is_pet = [](const ImageFile& file) { return file.notes.modality == "PT"; };
    // Set for a whole study of several channels, it means whichever is PET.
    const bool for_all =
        config.corrections.size() > 1 && std::ranges::all_of(config.corrections, &Corrections::suv);
    bool found = std::ranges::any_of(images.channels, is_pet);
    for (std::size_t channel = 0; channel < images.channels.size(); ++channel) {
        const habitat::Image& image = images.placed.channels[channel];
        const std::string& modality = images.channels[channel].notes.modality;
        const std::string name = io::lower_case(config.method.channels[channel].name);
        const bool meant = !for_all || name.find("pet") != std::string::npos ||
                           name.find("suv") != std::string::npos;
        if (!config.corrections[channel].suv || !meant || is_pet(images.channels[channel])) {
            continue;
        }
        found = true;
        if (!modality.empty()) {
            throw Error(
                fmt::format("{}: for SUV, its Modality (0008,0060) is {:.16} and not PT; set "
                            "preprocess.suv for the PET channel alone",
                            image.name, modality));
        }
        if (is_too_large_for_suv(image.values)) {
            throw Error(image.name +
                        ": it is not DICOM, so it has no Units (0054,1001), dose or weight, and "
                        "its values are too large to be SUV already; give its DICOM series");
        }
        context.warn(image.name +
                     ": it is not DICOM, so preprocess.suv takes its values as SUV already");
    }
    if (for_all && !found) {
        context.warn(
            "none of its channels is DICOM PET, so preprocess.suv converts nothing; check that its "
            "PET is in SUV");
    }
}

std::string correct(CaseImages& images, const Config& config, const Case& subject,
                    Estimates& earlier, const habitat::Context& context) {
    const std::string key = estimates_key(config, images.digest);
    // A copy, so that a failure leaves no part of the fits under the key of all.
    Estimates known = earlier.key == key ? earlier : Estimates{key};
    std::vector<std::string> fitted;
    // The first channel comes first, so both images of a registration are free of bias.
    for (std::size_t channel = 0; channel < images.channels.size() && !known.key.empty();
         ++channel) {
        const Corrections& wanted = config.corrections[channel];
        const habitat::Channel& keys = config.method.channels[channel];
        habitat::Image& image = images.placed.channels[channel];
        context.check();
        if (const std::string unit = wanted.bias ? units_of(images, subject)[channel] : "";
            !unit.empty()) {
            context.warn(
                fmt::format("{}: bias correction is for MR, and will distort values in {}; set "
                            "preprocess.bias_correction under the MR channels alone",
                            image.name, unit));
        }
        if (wanted.bias && in_context(image.name, [&] {
                return remove_bias(images, channel, keys.preprocess, known.bias_fields[keys.name]);
            })) {
            fitted.push_back(keys.name.empty() ? "the bias field"
                                               : "the bias field of " + keys.name);
        }
        if (wanted.motion == Motion::none) {
            continue;
        }
        if (const habitat::Image& first = images.placed.channels.front();
            !first.has_geometry || !image.has_geometry) {
            // Throws unless they can be paired by index.
            in_context(image.name, [&] { habitat::map_onto(first, image); });
            images.channels[channel].grid = image.grid = first.grid;
        }
        if (!known.registrations.contains(keys.name)) {
            const Registration& found = known.registrations[keys.name] =
                in_context(image.name, [&] {
                    return register_channel(images.placed, channel,
                                            wanted.motion == Motion::affine);
                });
            fitted.push_back(fmt::format("{} moved by {:.1f} mm and {:.1f} degrees", keys.name,
                                         found.shift_mm, found.turn_degrees));
        }
        const Registration& registration = known.registrations.at(keys.name);
        image.motion = {registration.matrix, registration.offset};
        if (!registration.doubt.empty()) {
            context.warn(fmt::format("{}: {}", image.name, registration.doubt));
        }
    }
    earlier = std::move(known);
    return fmt::format("{}", fmt::join(fitted, ", "));
}

}  // namespace chasm::pipeline
