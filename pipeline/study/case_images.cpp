#include "pipeline/study/case_images.hpp"

#include <fmt/format.h>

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

}  // namespace

CaseImages load_case(const Config& config, const Case& subject, const habitat::Context& context) {
    CaseImages images{std::vector<io::Image>(subject.images.size()), {}};
    habitat::Case views{subject.id, {}};
    Problems problems;
    for (std::size_t channel = 0; channel < subject.images.size(); ++channel) {
        const Source& source = subject.images[channel];
        problems.attempt([&] {
            images.channels[channel] = io::read_image(source.path, source.choice);
            views.channels.push_back(view_of(images.channels[channel], source.path, context));
        });
    }
    if (subject.mask.empty() && std::ranges::any_of(config.cohort.cases, [](const Case& other) {
            return !other.mask.empty();
        })) {
        context.warn("it has no mask though other cases do, so its whole image is the region");
    }
    problems.attempt([&] {
        const io::Image& first = images.channels.front();
        if (first.values.values().empty()) {
            // Contours cannot be filled without the image, but a missing mask is worth telling now.
            if (!subject.mask.empty()) {
                io::source_files(subject.mask);
            }
            return;
        }
        io::MaskImage mask;
        if (!subject.mask.empty()) {
            mask = io::read_mask(subject.mask, subject.labels, first.grid);
            views.mask = view_of(mask, subject.mask, context);
        }
        // The mask is checked even where a further channel cannot be read.
        views.channels.resize(subject.images.size(), views.channels.front());
        images.placed = habitat::place(views, config.method, context);
    });
    problems.throw_if_any<Error>();
    return images;
}

habitat::PreparedCase prepare_case(CaseImages&& images, const Config& config,
                                   const habitat::Context& context) {
    CaseImages own = std::move(images);
    return habitat::prepare(std::move(own.placed), config.method, context);
}

}  // namespace chasm::pipeline
