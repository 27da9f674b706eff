#include "pipeline/compare/label_images.hpp"

#include <fmt/format.h>

#include <deque>
#include <set>

#include "habitat/pool.hpp"
#include "pipeline/corrections/registration.hpp"
#include "pipeline/study/case_images.hpp"
#include "pipeline/study/label_image.hpp"

namespace chasm::pipeline {
namespace {

/// Which of a label image's values are habitats.
class LabelValues {
public:
    explicit LabelValues(const habitat::Image& image) {
        std::set<double> values;
        for (const Box& chunk : raster_chunks(image.values.region_box(), 1 << 13)) {
            for (const Volume<double> part = image.values.cropped(chunk);
                 const double value : part.values()) {
                if (ImageView::in_region(value) && values.insert(value).second &&
                    (value != std::floor(value) || value < 0 || value > 1e9 ||
                     values.size() > 255)) {
                    throw Error(fmt::format(
                        "{}: it has {}, so it looks like a scan and not like labels; number the "
                        "habitats 1, 2, 3 and so on, and give scans with --images",
                        image.name,
                        values.size() > 255 ? "over 255 values"
                                            : fmt::format("the value {:g}", value)));
                }
            }
        }
        if (values.empty()) {
            throw Error(image.name + ": it is empty; give a label image with a region");
        }
        // chasm marks voxels without a habitat so, but in a picture they are gray levels.
        std::erase_if(values, [](double value) { return value == 254 || value == 255; });
        has_marks_ = !values.empty() &&
                     *values.rbegin() <= std::max(10.0, 2.0 * static_cast<double>(values.size()));
    }

    std::int32_t operator()(double value) const {
        return ImageView::in_region(value) && !(has_marks_ && value >= 254)
                   ? static_cast<std::int32_t>(value)
                   : 0;
    }

private:
    bool has_marks_ = false;
};

/// Keeps the files that its views are of.
class GivenImages {
public:
    explicit GivenImages(const habitat::Context& context) : context_(context) {}

    /// `lattice` is for contours, and may be empty.
    std::pair<habitat::Image, const io::HeaderNotes*> open(const GivenImage& given,
                                                           std::optional<Grid> lattice) {
        ImageFile& file = files_.emplace_back();
        const auto* path = std::get_if<std::filesystem::path>(&given);
        if (path != nullptr) {
            static_cast<io::Image&>(file) = lattice ? io::read_labels(*path, *lattice, file.voxels)
                                                    : io::read_image(*path, {}, file.voxels);
        }
        habitat::Image image = path != nullptr ? habitat::Image(file.voxels.view(), file.grid)
                                               : std::get<habitat::Image>(given);
        if (path != nullptr) {
            image.has_geometry = file.has_geometry;
            image.name = path->string();
        }
        for (const io::Finding& finding : file.findings.all) {
            // Overlap is counted in voxels, so a spacing does not matter.
            if (finding.doubt && finding.doubt != Doubt::no_spacing) {
                throw Error(fmt::format("{}: {}", image.name, finding.text));
            }
            context_.warn(fmt::format("{}: {}", image.name, finding.text));
        }
        if (std::optional<io::Voxels> numbered =
                lattice ? numbered_from_one(image.values) : std::nullopt) {
            image.values = (file.voxels = std::move(*numbered)).view();
            context_.warn(image.name + numbered_from_zero);
        }
        return {image, &file.notes};
    }

private:
    const habitat::Context& context_;
    std::deque<ImageFile> files_;
};

/// Empty for contours, and for a file whose error is told when its turn comes.
Grid lattice_of(const GivenImage& labels) try {
    const auto* path = std::get_if<std::filesystem::path>(&labels);
    io::Voxels unused;
    return path == nullptr ? std::get<habitat::Image>(labels).grid
                           : io::read_labels(*path, {}, unused).grid;
} catch (const Error&) {
    return {};
}

/// Labels without a geometry take that of the image that they were made on.
void place_on(habitat::Image& labels, const habitat::Image& image) {
    if (!labels.has_geometry || !image.has_geometry) {
        in_context(labels.name, [&] { map_onto(image, labels); });
        labels.grid = image.grid;
        labels.has_geometry = image.has_geometry;
    }
}

/// Around the first labels.
Registration register_scans(const habitat::Image& labels, const habitat::Image& first,
                            const habitat::Image& second, const habitat::Context& context) {
    if (!first.has_geometry || !second.has_geometry) {
        throw UsageError(
            "registration needs scans with a voxel size; give files or images with geometry, or "
            "arrays with spacing=");
    }
    habitat::Silent silent(context.observer);
    const habitat::Settings two{.channels = {{.name = "a"}, {.name = "b"}}};
    const Registration found =
        register_channel(habitat::place({"", {first, second}, labels}, two, context.with(&silent)),
                         1, false, context);
    if (!found.doubt.empty()) {
        throw Error(
            fmt::format("{}: {}; check that both scans show the lesion, or register them "
                        "with another tool first",
                        second.name, found.doubt.substr(0, found.doubt.find(';'))));
    }
    return found;
}

}  // namespace

LabelPair pair_labels(const habitat::Image& first, const habitat::Image& second) {
    const LabelValues of_first(first);
    const LabelValues of_second(second);
    const filters::IndexMap to_second =
        in_context(second.name, [&] { return map_onto(first, second); });
    LabelPair pair{first.grid, Volume<std::int32_t>(first.grid.size),
                   Volume<std::int32_t>(first.grid.size)};
    for_each_voxel(first.values.region_box(),
                   [&](Index3 at) { pair.first[at] = of_first(first.values[at]); });
    const Box occupied = second.values.region_box();
    const filters::IndexMap to_first = to_second.inverse();
    const Box under = filters::mapped_box(occupied, to_first, first.grid.size);
    for (const Box& chunk :
         voxel_count(under.size) > 0 ? raster_chunks(under, 1 << 18) : std::vector<Box>{}) {
        const Volume<double> near =
            filters::resample(second.values, to_second, chunk, filters::Interpolation::nearest, 1);
        for_each_voxel(near.box(),
                       [&](Index3 at) { pair.second[chunk.start + at] = of_second(near[at]); });
    }
    // A SEG's grid ends with its segments, so the other's may lie beyond it.
    for_each_voxel(occupied, [&](Index3 at) {
        if (const int label =
                filters::covers(first.grid.size, to_first(at)) ? 0 : of_second(second.values[at]);
            label != 0) {
            ++pair.beyond[label];
        }
    });
    const double ratio = first.has_geometry && second.has_geometry
                             ? voxel_volume(second.grid) / voxel_volume(first.grid)
                             : 1;
    for (auto& [label, voxels] : pair.beyond) {
        voxels = std::llround(ratio * static_cast<double>(voxels));
    }
    return pair;
}

ComparedLabels compare_labels(const std::array<GivenImage, 2>& labels,
                              const std::vector<GivenImage>& scans, bool same_model,
                              const habitat::Context& context) {
    const io::WhileReading watch([&] { context.check(); });
    GivenImages files(context);
    std::vector<habitat::Image> images;
    std::ranges::transform(scans, std::back_inserter(images), [&](const GivenImage& scan) {
        return files.open(scan, std::nullopt).first;
    });
    // Without scans, contours are filled on the lattice of the other labels.
    auto [first, first_notes] =
        files.open(labels[0], images.empty() ? lattice_of(labels[1]) : images[0].grid);
    auto [second, second_notes] =
        files.open(labels[1], images.empty() ? first.grid : images[1].grid);
    ComparedLabels compared;
    if (images.empty()) {
        if (const std::string& own = second_notes->frame_of_reference;
            !own.empty() && !first_notes->frame_of_reference.empty() &&
            own != first_notes->frame_of_reference) {
            throw Error(second.name +
                        ": its DICOM frame of reference is not the first one's, so their places do "
                        "not correspond; give both scans with --images, to register them");
        }
    } else {
        place_on(first, images[0]);
        place_on(second, images[1]);
        const Registration found = register_scans(first, images[0], images[1], context);
        second.motion = {found.matrix, found.offset};
        compared.figures["registration"] = {{"shift_mm", found.shift_mm},
                                            {"turn_degrees", found.turn_degrees}};
    }
    compared.pair = pair_labels(first, second);
    compared.forms = first_notes->forms;
    const Transitions transitions(compared.pair);
    if (transitions.shared_voxels() == 0) {
        throw Error(fmt::format(
            "{} and {} have no labelled voxel in common; check that they are of one lesion, and if "
            "the patient has moved, give both scans with --images",
            first.name, second.name));
    }
    compared.matching = same_model ? transitions.as_they_are() : transitions.by_overlap();
    compared.figures.update(transitions.figures(compared.matching));
    if (const double dice = compared.figures["region_dice"]; dice < 0.5) {
        context.warn(fmt::format(
            "the two regions overlap little (Dice {:.2f}), and the ARI is of that part alone{}",
            dice,
            images.empty() ? "; if the patient has moved, give both scans with --images" : ""));
    }
    return compared;
}

}  // namespace chasm::pipeline
