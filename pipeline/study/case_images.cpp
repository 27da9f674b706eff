#include "pipeline/study/case_images.hpp"

#include <fmt/format.h>

#include "io/text.hpp"
#include "pipeline/corrections/corrections.hpp"
#include "pipeline/study/channel_intake.hpp"

namespace chasm::pipeline {
namespace {

/// Passes the file's warnings on.
template <class T>
habitat::Image view_of(const io::Placed<T>& file, const ImageView& values,
                       const std::filesystem::path& path, const habitat::Context& context) {
    for (const std::string& warning : file.warnings) {
        context.warn(fmt::format("{}: {}", path.string(), warning));
    }
    habitat::Image image(values, file.grid);
    image.has_geometry = file.has_geometry;
    image.name = path.string();
    return image;
}

bool shifts_voxels(const filters::IndexMap& map) {
    return map.matrix != filters::IndexMap{}.matrix || map.offset != filters::IndexMap{}.offset;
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
    // What nibabel and SimpleITK write for an array that was given no geometry.
    const bool unit_grid = other.has_geometry && other.grid.origin == Grid{}.origin &&
                           other.grid.spacing == Grid{}.spacing && !map.lossless() &&
                           (map.matrix != filters::IndexMap{}.matrix ||
                            std::hypot(map.offset[0], map.offset[1], map.offset[2]) > 2);
    if (shifts_voxels(map) && (first.notes.bare != other.notes.bare || unit_grid)) {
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

/// Whether it has one label on enough voxels, so that it is its own region.
bool is_plain_mask(const ImageView& mask) {
    double label = 0;
    std::int64_t voxels = 0;
    for (const Box& chunk : raster_chunks(mask.region_box(), 1 << 13)) {
        for (const Volume<double> part = mask.cropped(chunk); const double value : part.values()) {
            if (value != 0 && voxels++ > 0 && value != label) {
                return false;
            }
            label = value != 0 ? value : label;
        }
    }
    return voxels > 1 && std::isfinite(label);
}

/// Gives a view of each of a case's images, from its file or from the caller's memory.
class CaseReader {
public:
    CaseReader(const io::Image& first, HeldImages* held, const habitat::Context& context)
        : first_(first), held_(held), context_(context) {}

    /// From now on, channels go through a ChannelIntake. The mask is read first, if it can be
    /// without the image, to tell which slices are needed. Its errors wait for their turn.
    void take_in(const Config& config, const Case& subject) {
        digest_.emplace();
        try {
            if (!subject.mask.empty()) {
                early_mask_ = read_mask(subject, subject.mask, subject.labels, {});
            }
        } catch (const Error&) {
            mask_failure_ = std::current_exception();
        }
        slices_ = [this, &config](const Grid& grid) {
            const auto is_same = [&](const Grid& other) {
                return other.size == grid.size && !shifts_voxels(filters::map_between(grid, other));
            };
            if (config.perturbation.changes_images() ||
                std::ranges::count(config.corrections, Corrections{}) <
                    std::ssize(config.corrections) ||
                !is_same(early_mask_.grid) ||
                (voxel_count(first_.grid.size) > 0 && !is_same(first_.grid))) {
                return std::pair(0, grid.size.z);
            }
            const Box region = bounding_box(early_mask_.values);
            const int margin = habitat::source_margin(grid, config.method).z;
            return std::pair(region.start.z - margin, region.start.z + region.size.z + margin);
        };
    }
    std::string digest(const habitat::PlacedCase& placed) {
        return digest_ ? digest_->finish(placed) : "";
    }

    habitat::Image image(Source source, const std::string& role, const Corrections& wanted,
                         ImageFile& file, bool is_channel = true) {
        source.choice.suv = wanted.suv;
        std::optional<habitat::Image> view = find(source.path, role);
        if (view && (source.choice.volume || !source.choice.series.empty())) {
            throw UsageError(
                role +
                R"(: "series" and "volume" choose from files; for an image in memory, remove them)");
        }
        io::Image& header = file;
        if (view) {
            header = {view->grid, {}, view->has_geometry};
            return compared(file, *view);
        }
        if (digest_ && is_channel) {
            ChannelIntake intake(file.voxels, *digest_, slices_);
            header = io::read_image(source.path, source.choice, intake);
        } else {
            header = io::read_image(source.path, source.choice, file.voxels);
        }
        if (wanted.motion != Motion::none) {
            // Registering is the remedy for another frame.
            file.notes.frame_of_reference.clear();
        }
        return compared(file, view_of(file, file.voxels.view(), source.path, context_));
    }

    /// The case's own comes first.
    habitat::Image mask(const Case& subject, const std::filesystem::path& path,
                        const std::vector<io::Label>& labels, const std::string& role,
                        io::MaskImage& file) {
        std::optional<habitat::Image> view = find(path, role);
        if (mask_failure_) {
            std::rethrow_exception(mask_failure_);
        }
        if (!view) {
            file = early_mask_.values.values().empty()
                       ? read_mask(subject, path, labels, first_.grid)
                       : std::exchange(early_mask_, {});
            return compared(file, view_of(file, file.values, path, context_));
        }
        if (labels.empty() && is_plain_mask(view->values)) {
            return compared(io::Image{view->grid, {}, view->has_geometry}, *view);
        }
        file = in_context(view->name, [&] {
            return io::mask_from({view->grid, {}, view->has_geometry}, view->values, labels);
        });
        return compared(file, view_of(file, file.values, view->name, context_));
    }

    /// Throws Error for a file that is missing.
    void require(const std::filesystem::path& path) const {
        if (!path.empty() && !find(path, "")) {
            io::source_files(path);
        }
    }

private:
    static io::MaskImage read_mask(const Case& subject, const std::filesystem::path& path,
                                   const std::vector<io::Label>& labels, const Grid& image) {
        return io::read_mask(path, labels, image, subject.images.front().choice.volume);
    }

    std::optional<habitat::Image> find(const std::filesystem::path& path,
                                       const std::string& role) const {
        std::optional<habitat::Image> view =
            held_ == nullptr ? std::nullopt : in_context(role, [&] { return held_->find(path); });
        if (view) {
            view->name = role;
        }
        return view;
    }

    template <class T>
    habitat::Image compared(const io::Placed<T>& file, habitat::Image view) const {
        compare_headers(first_, file, view, context_);
        return view;
    }

    const io::Image& first_;
    HeldImages* held_;
    const habitat::Context& context_;
    std::optional<habitat::CaseDigest> digest_;
    ChannelIntake::Choice slices_;
    io::MaskImage early_mask_;
    std::exception_ptr mask_failure_;
};

std::vector<habitat::Image*> images_of(habitat::Case& views,
                                       std::optional<habitat::Image>& habitats) {
    std::vector<habitat::Image*> all;
    std::ranges::transform(views.channels, std::back_inserter(all),
                           [](habitat::Image& view) { return &view; });
    for (std::optional<habitat::Image>* view : {&views.mask, &habitats, &views.reference}) {
        if (*view) {
            all.push_back(&**view);
        }
    }
    return all;
}

CaseImages load_images(const Config& config, const Case& subject, const habitat::Context& context,
                       HeldImages* held, bool for_features) {
    CaseImages images{std::vector<ImageFile>(subject.images.size()), {}};
    const io::Image& first = images.channels.front();
    CaseReader reader(first, held, context);
    if (for_features) {
        reader.take_in(config, subject);
    }
    habitat::Case views{subject.id, {}};
    Problems problems;
    for (std::size_t channel = 0; channel < subject.images.size(); ++channel) {
        const Source& source = subject.images[channel];
        problems.attempt([&] {
            views.channels.push_back(
                reader.image(source, source.channel.empty() ? "the image" : source.channel,
                             config.corrections.at(channel), images.channels[channel]));
        });
    }
    if (subject.mask.empty() && subject.habitats.empty() && config.cohort.has_masks) {
        context.warn("it has no mask though other cases do, so its whole image is the region");
    }
    problems.attempt([&] {
        if (voxel_count(first.grid.size) == 0) {
            // Contours cannot be filled without the image, but a missing mask is worth telling now.
            reader.require(subject.mask);
            return;
        }
        io::MaskImage mask;
        if (!subject.mask.empty()) {
            views.mask = reader.mask(subject, subject.mask, subject.labels, "the mask", mask);
        }
        if (!subject.habitats.empty()) {
            in_context(R"("habitats" must be one label image, not a SEG or layers)", [&] {
                images.habitats = reader.image({"", subject.habitats}, "the labels", {},
                                               images.habitats_file, false);
            });
        }
        io::MaskImage reference;
        if (!subject.reference_mask.empty() && config.method.uses(habitat::Baseline::reference)) {
            views.reference = reader.mask(subject, subject.reference_mask, subject.reference_labels,
                                          "the reference mask", reference);
        }
        if (held != nullptr) {
            held->arrange(images_of(views, images.habitats));
        }
        views.mask = views.mask ? views.mask : images.habitats;
        // The mask is checked even where a further channel cannot be read.
        views.channels.resize(subject.images.size(), views.channels.front());
        images.placed = habitat::place(views, config.method, context);
    });
    problems.throw_if_any<Error>();
    for (std::size_t channel = 0; channel < images.channels.size(); ++channel) {
        warn_about_padding(images.placed, images.placed.channels[channel],
                           images.channels[channel].notes.padding, context);
    }
    check_suv(images, config, context);
    images.digest = reader.digest(images.placed);
    return images;
}

}  // namespace

CaseImages load_case(const Config& config, const Case& subject, const habitat::Context& context,
                     HeldImages* held, Estimates* known) {
    CaseImages images = load_images(config, subject, context, held, false);
    if (!correction_revisions(config).empty()) {
        Estimates fresh;
        images.digest = images.placed.digest();
        correct(images, config, subject, known != nullptr ? *known : fresh, context);
    }
    return images;
}

CaseImages load_uncorrected(const Config& config, const Case& subject, habitat::Context context) {
    context.observer = nullptr;
    return load_images(config, subject, context, nullptr, false);
}

CaseImages load_for_features(const Config& config, const Case& subject,
                             const habitat::Context& context) {
    CaseImages images = load_images(config, subject, context, nullptr, true);
    // The digest covers a channel's pairing by index, which is known only once it has passed.
    if (!std::ranges::equal(images.channels, images.placed.channels, {}, &io::Image::has_geometry,
                            &habitat::Image::has_geometry)) {
        images.digest = load_uncorrected(config, subject, context).placed.digest();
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
            const ImageView& view = images.placed.channels.at(units.size()).values;
            return std::ranges::any_of(raster_chunks(view.box(), 1 << 13), [&](const Box& chunk) {
                return std::ranges::any_of(view.cropped(chunk).values(),
                                           [=](double value) { return std::abs(value) >= size; });
            });
        };
        if (!image.notes.unit.empty()) {
            units.push_back(image.notes.unit);
        } else if (has(" suv") || (has(" pet ") && !reaches(ChannelIntake::telling_size))) {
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
