#include "pipeline/study/case_images.hpp"

#include <fmt/format.h>
#include "io/text.hpp"

namespace chasm::pipeline {
namespace {

/// Passes the file's warnings on.
template <class T>
habitat::Image view_of(const io::Placed<T>& file, const std::filesystem::path& path,
                       const habitat::Context& context) {
    for (const std::string& warning : file.warnings) {
        context.warn(fmt::format("{}: {}", path.string(), warning));
    }
    habitat::Image image(file.values, file.grid);
    image.has_geometry = file.has_geometry;
    image.name = path.string();
    return image;
}

/// What the headers of the first channel and of another file say about matching them. The UIDs stay
/// out of the message.
template <class T>
void compare_headers(const io::Image& first, const io::Placed<T>& other, habitat::Image& view,
                     const habitat::Context& context) {
    if (const std::string& own = other.notes.frame_of_reference;
        !own.empty() && !first.notes.frame_of_reference.empty() &&
        own != first.notes.frame_of_reference) {
        context.warn(fmt::format(
            "{}: {}, so it may belong to another scan; check the overlay, and register the images "
            "if they do not match",
            view.name,
            other.has_geometry
                ? "its DICOM frame of reference (Frame of Reference UID) is not the first image's"
                : "it refers to another DICOM image than the first"));
    }
    if (!first.has_geometry || first.grid.size != other.grid.size) {
        return;
    }
    const filters::IndexMap map = filters::map_between(first.grid, other.grid);
    const bool moves =
        map.matrix != filters::IndexMap{}.matrix || map.offset != filters::IndexMap{}.offset;
    // What nibabel and SimpleITK write for an array that was given no geometry.
    const bool unit_grid = other.has_geometry && other.grid.origin == Grid{}.origin &&
                           other.grid.spacing == Grid{}.spacing && !map.lossless() &&
                           (map.matrix != filters::IndexMap{}.matrix ||
                            std::hypot(map.offset[0], map.offset[1], map.offset[2]) > 2);
    if (moves && (first.notes.bare != other.notes.bare || unit_grid)) {
        view.has_geometry = false;
        context.warn(
            fmt::format("{}: {} header has no geometry, so the two are paired by index; check "
                        "the overlay, or copy the other's header to it",
                        view.name, other.notes.bare || unit_grid ? "its" : "the image's"));
    }
}

void warn_about_padding(const habitat::PlacedCase& subject, const habitat::Image& channel,
                        std::array<double, 2> padding, const habitat::Context& context) {
    if (padding[0] > padding[1]) {
        return;
    }
    const filters::IndexMap map = in_context(
        channel.name, [&] { return habitat::map_onto(subject.channels.front(), channel); });
    std::int64_t padded = 0;
    for (const Box& chunk : raster_chunks(subject.region.box(), 1 << 18)) {
        const Volume<double> values = filters::resample(
            channel.values, map, {subject.region_box.start + chunk.start, chunk.size},
            filters::Interpolation::nearest, context.threads());
        for_each_voxel(values.box(), [&](Index3 at) {
            padded += subject.region[chunk.start + at] != 0 && values[at] >= padding[0] &&
                              values[at] <= padding[1]
                          ? 1
                          : 0;
        });
    }
    if (padded > 0) {
        context.warn(
            fmt::format("{}: {} voxels of the region have its PixelPaddingValue, {:g}, and are no "
                        "tissue; leave them out with a mask, or with preprocess.range",
                        channel.name, padded, padding[1]));
    }
}

}  // namespace

CaseImages load_case(const Config& config, const Case& subject, const habitat::Context& context) {
    CaseImages images{std::vector<io::Image>(subject.images.size()), {}};
    const io::Image& first = images.channels.front();
    habitat::Case views{subject.id, {}};
    Problems problems;
    for (std::size_t channel = 0; channel < subject.images.size(); ++channel) {
        const Source& source = subject.images[channel];
        problems.attempt([&] {
            const io::Image& image = images.channels[channel] =
                io::read_image(source.path, source.choice);
            compare_headers(first, image,
                            views.channels.emplace_back(view_of(image, source.path, context)),
                            context);
        });
    }
    if (subject.mask.empty() && config.cohort.has_masks) {
        context.warn("it has no mask though other cases do, so its whole image is the region");
    }
    problems.attempt([&] {
        if (first.values.values().empty()) {
            // Contours cannot be filled without the image, but a missing mask is worth telling now.
            if (!subject.mask.empty()) {
                io::source_files(subject.mask);
            }
            return;
        }
        io::MaskImage mask;
        if (!subject.mask.empty()) {
            mask = io::read_mask(subject.mask, subject.labels, first.grid,
                                 subject.images.front().choice.volume);
            compare_headers(first, mask, views.mask.emplace(view_of(mask, subject.mask, context)),
                            context);
        }
        // The mask is checked even where a further channel cannot be read.
        views.channels.resize(subject.images.size(), views.channels.front());
        images.placed = habitat::place(views, config.method, context);
    });
    problems.throw_if_any<Error>();
    for (std::size_t channel = 0; channel < images.channels.size(); ++channel) {
        warn_about_padding(images.placed, images.placed.channels[channel],
                           images.channels[channel].notes.padding, context);
    }
    return images;
}

std::vector<std::string> units_of(const CaseImages& images, const Case& subject) {
    std::vector<std::string> units;
    for (const Source& source : subject.images) {
        const io::Image& image = images.channels.at(units.size());
        std::string words = " " +
                            io::lower_case(source.channel.empty() ? source.path.filename().string()
                                                                  : source.channel) +
                            " ";
        std::ranges::replace_if(
            words, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
        const auto has = [&](const char* word) { return words.find(word) != std::string::npos; };
        // Activity in Bq/ml runs into the thousands, and a normalized CT stays near 1.
        const auto reaches = [&](double size) {
            return std::ranges::any_of(image.values.values(),
                                       [=](double value) { return std::abs(value) >= size; });
        };
        if (!image.notes.unit.empty()) {
            units.push_back(image.notes.unit);
        } else if (has(" suv") || (has(" pet ") && !reaches(200))) {
            units.emplace_back("SUV");
        } else {
            units.emplace_back(has(" ct ") && !has(" pet ") && reaches(20) ? "HU" : "");
        }
    }
    return units;
}

habitat::PreparedCase prepare_case(CaseImages&& images, const Config& config,
                                   const habitat::Context& context) {
    CaseImages own = std::move(images);
    return habitat::prepare(std::move(own.placed), config.method, context);
}

}  // namespace chasm::pipeline
