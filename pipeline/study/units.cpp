#include "pipeline/study/units.hpp"

#include <fmt/format.h>

#include <regex>

#include "io/text.hpp"
#include "pipeline/study/channel_intake.hpp"

namespace chasm::pipeline {
namespace {

/// A header's word counts for more than a name.
constexpr double most_stated_suv = 1000;

/// The channel's name, or an only file's.
std::string telling_name(const Source& source) {
    return io::lower_case(source.channel.empty() ? source.path.filename().string()
                                                 : source.channel);
}

bool has_word(const Source& source, const std::string& start) {
    std::string words = " " + telling_name(source) + " ";
    std::ranges::replace_if(words, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
    return words.find(" " + start) != std::string::npos;
}

/// "pt" also stands for a patient, as in pt01.nii, and so counts only at the end.
bool has_pet_word(const Source& source) {
    static const std::regex ending(R"((.*[^a-z])?pt(\.[a-z.]+)?)");
    const std::string name = telling_name(source);
    return has_word(source, "pet ") || ((has_word(source, "fdg ") || has_word(source, "psma ") ||
                                         (name.size() < 256 && std::regex_match(name, ending))) &&
                                        !has_word(source, "ct ") && !has_word(source, "mr") &&
                                        !has_word(source, "t ") && !has_word(source, "adc "));
}

bool is_named_pet(const Source& source) {
    return has_word(source, "suv") || (has_pet_word(source) && !has_word(source, "ct "));
}

/// As modality_of() gives it.
std::string modality_named(const std::string& name) {
    const Source source{name, {}};
    if (is_named_pet(source)) {
        return "PT";
    }
    if (has_word(source, "ct ") || has_word(source, "cect ")) {
        return has_word(source, "pet ") ? "" : "CT";
    }
    if (has_word(source, "adc")) {
        return "ADC";
    }
    static const std::regex sequence(
        R"((^|[^a-z0-9])(t[12](w|wi|c|ce|gd|n|f|fs|pre|post)?|flair|dwi|dce|stir|swi|mprage)($|[^a-z0-9])|(^|[^a-z])mri?($|[^a-z]))");
    const std::string lower = io::lower_case(name);
    return lower.size() < 256 && std::regex_search(lower, sequence) ? "MR" : "";
}

bool is_named_map(const std::string& name) {
    return std::ranges::any_of(
        std::array{"map", "ktrans", "kep", "cbv", "cbf"},
        [&](const char* word) { return io::lower_case(name).find(word) != std::string::npos; });
}

bool reaches(const ImageView& view, double size) {
    return std::ranges::any_of(raster_chunks(view.box(), 1 << 13), [&](const Box& chunk) {
        return std::ranges::any_of(view.cropped(chunk).values(),
                                   [=](double value) { return std::abs(value) >= size; });
    });
}

bool is_too_large_for_suv(const ImageView& image, const Box& box, int one_in,
                          double size = ChannelIntake::telling_size) {
    std::int64_t large = 0;
    for (const Box& chunk : raster_chunks(box, 1 << 16)) {
        large += std::ranges::count_if(image.cropped(chunk).values(),
                                       [=](double value) { return std::abs(value) > size; });
    }
    return one_in * large > voxel_count(box.size);
}

bool is_pet(const ImageFile& file) {
    return file.notes.modality == "PT";
}

/// For a channel that is said to be PET, and is not DICOM PET.
void require_suv(const habitat::Image& image, const std::string& modality,
                 const habitat::Context& context) {
    if (!modality.empty()) {
        throw Error(
            fmt::format("{}: for SUV, its Modality (0008,0060) is {} and not PT; set "
                        "preprocess.suv for the PET channel alone",
                        image.name, io::in_quotes(modality)));
    }
    // A bladder may be that hot, but not a thousandth of a scan.
    if (is_too_large_for_suv(image.values, image.values.box(), 1000)) {
        throw Error(image.name +
                    ": it is not DICOM, so it has no Units (0054,1001), dose or weight, and "
                    "its values are too large to be SUV already; give its DICOM series");
    }
    context.warn(image.name +
                 ": it is not DICOM, so preprocess.suv takes its values as SUV already");
}

bool is_too_large_in_region(const habitat::PlacedCase& placed, const habitat::Image& image,
                            double size) {
    const Box box = filters::mapped_box(
        placed.region_box,
        in_context(image.name, [&] { return habitat::map_onto(placed.channels.front(), image); }),
        image.grid.size);
    return voxel_count(box.size) > 0 && is_too_large_for_suv(image.values, box, 10, size);
}

}  // namespace

std::vector<std::string> units_of(const CaseImages& images, const Case& subject,
                                  const habitat::Settings& settings) {
    std::vector<std::string> units;
    for (const Source& source : subject.images) {
        const io::HeaderNotes& notes = images.channels.at(units.size()).notes;
        const ImageView& view = images.placed.channels.at(units.size()).values;
        const auto is_said = [&](habitat::Modality modality) {
            return settings.channels.at(units.size()).modality == modality &&
                   modality_of(source, notes).empty();
        };
        const bool is_ct = is_said(habitat::Modality::ct) ||
                           (has_word(source, "ct ") && !has_word(source, "pet "));
        // Activity in Bq/ml runs into the thousands, and a normalized CT stays near 1.
        if (!notes.modality.empty()) {
            units.push_back(notes.unit);
        } else if (has_word(source, "suv") ||
                   ((has_pet_word(source) || is_said(habitat::Modality::pet)) &&
                    !reaches(view, ChannelIntake::telling_size))) {
            units.emplace_back("SUV");
        } else {
            units.emplace_back(is_ct && reaches(view, 20) ? "HU" : "");
        }
    }
    return units;
}

std::string modality_of(const Source& source, const io::HeaderNotes& notes) {
    std::string named = modality_named(source.channel).empty()
                            ? modality_named(source.path.filename().string())
                            : modality_named(source.channel);
    if (notes.modality == "MR" && (notes.is_adc || named == "ADC")) {
        return "ADC";
    }
    // A map that is computed from MR, such as of T1 times, has a unit.
    if ((notes.modality == "MR" || (notes.modality.empty() && named == "MR")) &&
        (is_named_map(source.channel) || is_named_map(source.path.filename().string()))) {
        return "";
    }
    if (std::ranges::count(std::array{"CT", "MR", "PT", "NM", "US", "MG", "CR", "DX"},
                           notes.modality) > 0) {
        return notes.modality;
    }
    if (notes.unit == "HU" || notes.unit == "SUV") {
        return notes.unit == "HU" ? "CT" : "PT";
    }
    return named;
}

void check_suv(const CaseImages& images, const Config& config, const Case& subject,
               const habitat::Context& context) {
    // Set for a whole study of several channels, it means whichever is PET.
    const bool for_all = config.corrections.size() > 1 &&
                         std::ranges::count(config.corrections, true, &Corrections::suv) ==
                             std::ssize(config.corrections);
    bool found = std::ranges::any_of(images.channels, is_pet);
    bool has_facts = false;
    for (std::size_t channel = 0; channel < images.channels.size(); ++channel) {
        const habitat::Image& image = images.placed.channels[channel];
        const Source& source = subject.images[channel];
        const std::string& modality = images.channels[channel].notes.modality;
        const std::string name = io::lower_case(source.channel);
        const std::optional<bool> wanted = config.corrections[channel].suv;
        has_facts = has_facts || (wanted != false && !source.choice.suv_facts.empty());
        if (is_pet(images.channels[channel])) {
            if (wanted != false && !subject.accepted.contains(Doubt::suv_dose) &&
                !subject.accepted.contains(Doubt::suv_timing) &&
                is_too_large_in_region(images.placed, image, most_stated_suv)) {
                context.doubt(Doubt::not_suv, subject.accepted,
                              image.name +
                                  ": its values are too large for SUV, so its header's Units "
                                  "(0054,1001) or scale are wrong; export it again in Bq/ml");
            }
            continue;
        }
        if (wanted == true && (!for_all || name.find("pet") != std::string::npos ||
                               name.find("suv") != std::string::npos)) {
            found = true;
            require_suv(image, modality, context);
        } else if (!wanted && modality.empty() &&
                   config.method.channels[channel].modality.value_or(
                       is_named_pet(source) ? habitat::Modality::pet : habitat::Modality::other) ==
                       habitat::Modality::pet &&
                   is_too_large_in_region(images.placed, image, ChannelIntake::telling_size)) {
            context.doubt(Doubt::not_suv, subject.accepted,
                          image.name +
                              ": it is named as PET, but its values are too large for SUV, so they "
                              "do not compare between patients; give its DICOM series or its SUV, "
                              "or set preprocess.suv to false");
        }
    }
    if ((for_all || has_facts) && !found) {
        context.warn(
            "none of its channels is DICOM PET, so preprocess.suv converts nothing; check that its "
            "PET is in SUV");
    }
}

}  // namespace chasm::pipeline
