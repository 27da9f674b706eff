#include "pipeline/study/case_images.hpp"

#include <fmt/format.h>

#include <regex>

#include "habitat/odd_values.hpp"
#include "io/formats.hpp"
#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/corrections/corrections.hpp"
#include "pipeline/study/headers.hpp"
#include "pipeline/study/label_image.hpp"
#include "pipeline/study/series_intake.hpp"
#include "pipeline/study/units.hpp"

namespace chasm::pipeline {
namespace {

/// Passes the file's findings on.
template <class T>
habitat::Image view_of(const io::Placed<T>& file, const ImageView& values,
                       const std::filesystem::path& path, const Doubts& accepted,
                       const habitat::Context& context) {
    Problems problems;
    for (const io::Finding& finding : file.findings.all) {
        const std::string text = fmt::format("{}: {}", path.string(), finding.text);
        problems.attempt([&] {
            finding.doubt ? context.doubt(*finding.doubt, accepted, text) : context.warn(text);
        });
    }
    problems.throw_if_any<Error>();
    habitat::Image image(values, file.grid);
    image.has_geometry = file.has_geometry;
    image.name = path.string();
    return image;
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
    CaseReader(const io::Image& first, HeldImages* held, const Doubts& accepted,
               const habitat::Context& context)
        : first_(first), held_(held), accepted_(accepted), context_(context) {}

    /// From now on, channels go through a ChannelIntake. The mask is read first, if it can be
    /// without the image, to tell which voxels are needed. Its errors wait for their turn.
    void take_in(const Config& config, const Case& subject) {
        is_for_features_ = true;
        try {
            if (!subject.mask.empty() && held_ == nullptr) {
                early_mask_ = read_mask(subject, subject.mask, subject.labels, {});
            }
        } catch (const Error&) {
            mask_failure_ = std::current_exception();
        }
        needed_ = [this, &config](const Grid& grid) {
            if (std::ranges::any_of(config.corrections, &Corrections::need_whole_image) ||
                !is_same_grid(grid, early_mask_.grid) || early_mask_.notes.other_grid ||
                (voxel_count(first_.grid.size) > 0 && !is_same_grid(grid, first_.grid))) {
                return Box{{}, grid.size};
            }
            const Box region = bounding_box(early_mask_.values);
            return grown(region, habitat::source_margin(grid, region, config.method));
        };
    }
    /// Of each channel's values, for features.
    std::vector<std::string> digests;

    habitat::Image image(Source source, const std::string& role, const Corrections& wanted,
                         ImageFile& file) {
        source.choice.suv = wanted.converts_pet();
        const bool is_series = source.choice.all_volumes;
        std::optional<habitat::Image> view = find(source.path, role, is_series);
        if (view && ((source.choice.volume && !is_series) || !source.choice.series.empty())) {
            throw UsageError(
                role +
                R"(: "series" and "volume" choose from files; for an image in memory, remove them)");
        }
        io::Image& header = file;
        Sha256 hash;
        Sha256* digest = is_for_features_ ? &hash : nullptr;
        if (view) {
            header = {view->grid, {}, view->has_geometry};
            header.notes.stored_type = view->values.type();
            for (const ImageView& volume :
                 is_series ? view->series.volumes : std::vector{view->values}) {
                if (digest != nullptr) {
                    add_values(hash, volume);
                }
            }
        } else {
            ChannelIntake of_image(file.voxels, digest, needed_, context_);
            SeriesIntake of_series(file.volumes, digest, needed_, context_);
            header = is_series ? io::read_image(source.path, source.choice, of_series)
                               : io::read_image(source.path, source.choice, of_image);
            view = view_of(file, (is_series ? file.volumes.at(0) : file.voxels).view(), source.path,
                           accepted_, context_);
            std::ranges::transform(file.volumes, std::back_inserter(view->series.volumes),
                                   &io::Voxels::view);
        }
        if (digest != nullptr) {
            digests.push_back(hash.finish());
        }
        if (is_series) {
            finish_series(source, file, *view);
        }
        return *view;
    }

    habitat::Image labels(const std::filesystem::path& path, ImageFile& file) {
        if (const std::optional<habitat::Image> view = find(path, "the labels")) {
            return *view;
        }
        static_cast<io::Image&>(file) = io::read_labels(path, first_.grid, file.voxels);
        return view_of(file, file.voxels.view(), path, accepted_, context_);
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
            return view_of(file, file.values, path, accepted_, context_);
        }
        if (labels.empty() && is_plain_mask(view->values)) {
            return *view;
        }
        file = in_context(view->name, [&] {
            return io::mask_from({view->grid, {}, view->has_geometry}, view->values, labels);
        });
        return view_of(file, file.values, view->name, accepted_, context_);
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

    /// Gives it its times, and for values the chosen volume or else the mean.
    static void finish_series(const Source& source, ImageFile& file, habitat::Image& view) {
        habitat::Series& series = view.series;
        series.times_s = source.times_s.empty() ? file.notes.times_s : source.times_s;
        series.baseline = source.baseline;
        if (const std::optional<int> volume = source.choice.volume) {
            const auto count = static_cast<double>(series.volumes.size());
            view.values = series.volumes.at(
                in_context(view.name, [&] { return io::chosen_volume({"", volume}, count); }));
        } else {
            view.values = (file.voxels = mean_over_time(series.volumes)).view();
        }
    }

    std::optional<habitat::Image> find(const std::filesystem::path& path, const std::string& role,
                                       bool is_series = false) const {
        std::optional<habitat::Image> view =
            held_ == nullptr ? std::nullopt
                             : in_context(role, [&] { return held_->find(path, is_series); });
        if (view) {
            view->name = role;
        }
        return view;
    }

    const io::Image& first_;
    HeldImages* held_;
    const Doubts& accepted_;
    const habitat::Context& context_;
    bool is_for_features_ = false;
    ChannelIntake::Choice needed_ = [](const Grid& grid) { return Box{{}, grid.size}; };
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

/// The remedy of a mask's Error names "label".
[[noreturn]] void refuse_reference(const Error& error) {
    throw Error(
        std::regex_replace(error.what(), std::regex(R"x("label")x"), R"("reference_label")"));
}

/// Reads the masks and the labels, and places them on the channels in `views`.
void place_case(CaseImages& images, habitat::Case views, CaseReader& reader, const Config& config,
                const Case& subject, const habitat::Context& context) {
    std::vector<FileView> files;
    files.reserve(subject.images.size());
    // The mask is checked even where a further channel cannot be read.
    const bool all_read = views.channels.size() == subject.images.size();
    views.channels.resize(subject.images.size(), views.channels.front());
    for (std::size_t channel = 0; channel < (all_read ? views.channels.size() : 1); ++channel) {
        files.push_back({images.channels[channel].notes, views.channels[channel],
                         config.corrections.at(channel).motion != Motion::none});
    }
    io::MaskImage mask;
    if (!subject.mask.empty()) {
        files.push_back(
            {mask.notes, views.mask.emplace(reader.mask(subject, subject.mask, subject.labels,
                                                        "the mask", mask))});
    }
    if (!subject.habitats.empty()) {
        ImageFile& file = images.habitats_file;
        habitat::Image& labels = images.habitats.emplace(reader.labels(subject.habitats, file));
        if (std::optional<io::Voxels> numbered = numbered_from_one(labels.values)) {
            labels.values = (file.voxels = std::move(*numbered)).view();
            context.warn(labels.name + numbered_from_zero);
        }
        files.push_back({file.notes, labels});
    }
    io::MaskImage reference;
    if (!subject.reference_mask.empty() && config.method.uses(habitat::Baseline::reference)) {
        try {
            views.reference = reader.mask(subject, subject.reference_mask, subject.reference_labels,
                                          "the reference mask", reference);
        } catch (const UsageError&) {
            throw;
        } catch (const Error& error) {
            refuse_reference(error);
        }
        files.push_back({reference.notes, *views.reference});
    }
    match_headers(files, subject.accepted, context);
    if (images.held) {
        images.held->arrange(images_of(views, images.habitats), context);
    }
    if (const std::string key = key_in_mm(config.method);
        !key.empty() && !views.channels.front().has_spacing()) {
        context.doubt(Doubt::no_spacing, subject.accepted,
                      fmt::format("{}: it has no spacing, which {} needs; save it as NIfTI with "
                                  "its voxel size, or give an array spacing=",
                                  views.channels.front().name, key));
    }
    views.mask = views.mask ? views.mask : images.habitats;
    images.placed = habitat::place(views, config.method, context);
}

/// Of all that decides the case's features.
std::string digest_of_case(const habitat::PlacedCase& placed,
                           const std::vector<std::string>& channels, const Case& subject,
                           const Config& config) {
    Sha256 hash;
    const auto add = [&](const auto&... values) {
        (hash.add(std::as_bytes(std::span(&values, 1))), ...);
    };
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
        const Grid& grid = placed.channels[channel].grid;
        hash.add_text(channels[channel]);

        hash.add_text(Json{grid.spacing, grid.origin, grid.direction}.dump());
        add(grid.size, placed.channels[channel].has_geometry,
            placed.channels[channel].stored_type.value_or(VoxelType{}));
        if (const Source& source = subject.images[channel]; source.choice.all_volumes) {
            hash.add(std::as_bytes(std::span(placed.channels[channel].series.times_s)));
            add(source.baseline, source.choice.volume.value_or(-1));
        }
    }
    add(placed.region_box, placed.reference_box, placed.lost_share, placed.to_drawn);
    for (const Mask* mask : {&placed.region, &placed.reference, &placed.drawn}) {
        hash.add(std::as_bytes(mask->values()));
    }
    for (const std::optional<double>& mm : placed.resample_mm && !config.method.resample_mm
                                               ? *placed.resample_mm
                                               : std::array<std::optional<double>, 3>{}) {
        add(mm.value_or(0));
    }
    for (const std::array<double, 3>& corner :
         placed.seen_by_filters.value_or(std::array<std::array<double, 3>, 2>{})) {
        add(corner);
    }
    return hash.finish();
}

}  // namespace

CaseImages read_case(const Config& config, const Case& subject, const habitat::Context& context,
                     bool for_features) {
    const io::WhileReading watch([&] { context.check(); });
    CaseImages images{std::vector<ImageFile>(subject.images.size()), {}};
    images.held = config.cohort.held ? config.cohort.held(subject) : nullptr;
    CaseReader reader(images.channels.front(), images.held.get(), subject.accepted, context);
    if (for_features) {
        reader.take_in(config, subject);
    }
    habitat::Case views{.id = subject.id, .channels = {}, .accepted = subject.accepted};
    bool has_first = false;
    Problems problems;
    for (std::size_t channel = 0; channel < subject.images.size(); ++channel) {
        const Source& source = subject.images[channel];
        problems.attempt([&] {
            views.channels.push_back(
                reader.image(source, source.channel.empty() ? "the image" : source.channel,
                             config.corrections.at(channel), images.channels[channel]));
            has_first = has_first || channel == 0;
        });
    }
    problems.attempt([&] {
        if (subject.mask.empty() && subject.habitats.empty() && config.cohort.has_masks) {
            context.doubt(
                Doubt::no_mask, subject.accepted,
                R"(it has no mask though other cases do, so its whole image would be the region; give it a "mask", or leave the case out)");
        }
        // Contours cannot be filled without the image, but a missing mask is worth telling now.
        has_first ? place_case(images, views, reader, config, subject, context)
                  : reader.require(subject.mask);
    });
    problems.throw_if_any<Error>();
    check_suv(images, config, subject, context);
    const std::vector<std::string>& units = images.units = units_of(images, subject, config.method);
    for (std::size_t channel = 0; channel < units.size(); ++channel) {
        images.placed.channels[channel].usual_bin_width =
            units[channel] == "SUV" ? habitat::suv_bin_width : 0;
        if (config.method.as_pyradiomics()) {
            images.placed.channels[channel].stored_type =
                images.channels[channel].notes.stored_type;
        }
    }
    if (for_features) {
        images.digest = digest_of_case(images.placed, reader.digests, subject, config);
        images.scan = reader.digests.front();
        images.kinds = habitat::kinds_of(images.placed, config.method);
    }
    return images;
}

std::string key_in_mm(const habitat::Settings& method) {
    const bool has_windows = std::ranges::any_of(method.channels, [](const habitat::Channel& own) {
        return !own.texture.windows_mm.empty();
    });
    const bool has_filter = std::ranges::any_of(method.channels, [](const habitat::Channel& own) {
        return std::ranges::any_of(own.steps, &habitat::ChannelStep::needs_spacing) ||
               std::ranges::any_of(own.described_filters,
                                   [](const auto& each) { return each.filter.needs_spacing(); });
    });
    for (const auto& [is_set, key] :
         {std::pair{method.resample_mm.has_value(), "preprocess.resample_mm"},
          {has_windows, "haralick.window_mm"},
          {has_filter, "a filter in mm"},
          {method.scaling.smooth_mm > 0, "scaling.smooth_mm"},
          {method.supervoxels && method.supervoxels->size_mm, "supervoxels.size_mm"},
          {!method.rings_mm.empty(), "rings_mm"}}) {
        if (is_set) {
            return key;
        }
    }
    return "";
}

CaseImages load_case(const Config& config, const Case& subject, const habitat::Context& context) {
    CaseImages images = read_case(config, subject, context);
    Estimates fresh;
    correct(images, config, subject, fresh, context);
    return images;
}

void note_facts(const CaseImages& images, CaseStatus& status) {
    const Case& subject = *status.subject;
    status.facts = {images.digest, images.scan, images.kinds,
                    !subject.mask.empty() || !subject.habitats.empty()};
    Remembered& remembered = status.remembered;
    remembered.forms = images.channels.front().notes.forms;
    remembered.identifies = std::ranges::any_of(
        images.channels, [](const ImageFile& file) { return file.notes.identifies; });
    remembered.dicom_pet.clear();
    remembered.series = images.channels.front().notes.acquisition.series;
    remembered.acquisitions.clear();
    for (int channel = 0; channel < std::ssize(images.channels); ++channel) {
        const io::HeaderNotes& notes = images.channels[channel].notes;
        status.facts.channels[channel].modality = modality_of(subject.images[channel], notes);
        status.facts.channels[channel].unit = images.units[channel];
        if (!notes.acquisition.cells.empty()) {
            remembered.acquisitions.resize(images.channels.size());
            remembered.acquisitions[channel] = notes.acquisition.cells;
        }
        if (notes.modality == "PT") {
            remembered.dicom_pet.push_back(channel);
        }
    }
}

habitat::PlacedCase owning(CaseImages&& images) {
    const auto owner = std::make_shared<CaseImages>(std::move(images));
    habitat::PlacedCase placed = std::move(owner->placed);
    placed.owner = owner;
    return placed;
}

}  // namespace chasm::pipeline
