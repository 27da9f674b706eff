#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "io/dicom/readers.hpp"
#include "io/dicom/values.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {
namespace {

struct File {
    std::filesystem::path path;
    /// Its path within the folder.
    std::string place;
    Item header;

    /// For messages.
    std::string name() const { return in_quotes(place); }
};

struct Frame {
    const File* file;
    std::size_t index;
    Plane plane;
    double height = 0;

    Contrast contrast() const { return contrast_of(file->header, index); }

    std::string name() const {
        return fmt::format("{}{} at {:.6g} mm", file->name(),
                           frame_count(file->header) > 1 ? fmt::format(" frame {}", index + 1) : "",
                           height);
    }
};

template <class Work>
decltype(auto) about(const File& file, const std::filesystem::path& given, const Work& work) {
    if (file.path == given) {
        return work();
    }
    now_reading(file.place);
    return in_context(file.name(), work);
}

File file_in(const std::filesystem::path& given, const std::filesystem::path& source) {
    return {source,
            (source == given ? source.filename() : source.lexically_relative(given)).string(),
            {}};
}

/// A file without pixels is a stray one. If it is of the series' own class, or blank, it may be a
/// slice whose copy broke off.
void warn_about_stumps(const std::vector<File>& strays, const Item& slice, Findings& findings) {
    std::vector<std::string> names;
    for (const File& stray : strays) {
        const auto may_match = [&](Tag tag) {
            return stray.header.text(tag).empty() || stray.header.text(tag) == slice.text(tag);
        };
        if (may_match(Tag::sop_class) && may_match(Tag::series)) {
            names.push_back(stray.name());
        }
    }
    if (!names.empty()) {
        findings.warn(
            fmt::format("{}{} has no pixels, and is left out; if it is a slice, it is truncated, "
                        "so copy it again",
                        names.front(),
                        names.size() > 1 ? fmt::format(" (like {} more)", names.size() - 1) : ""));
    }
}

std::vector<File> files_of_series(const std::filesystem::path& path, const std::string& wanted,
                                  Findings& findings) {
    std::map<std::string, std::vector<File>> series;
    std::vector<File> strays;
    std::set<std::string> instances;
    int copies = 0;
    for (const std::filesystem::path& source : source_files(path)) {
        File file = file_in(path, source);
        if (!is_dicom_file(source)) {
            if (opening_of(source, 132).find_first_not_of('\0') == std::string::npos &&
                !source.filename().string().starts_with('.')) {
                strays.push_back(file);
            }
            continue;
        }
        FileHeader found = about(file, path, [&] { return read_header(source); });
        const Item& header = file.header = std::move(found.attributes);
        if (!found.has_pixels || header.word(Tag::rows) == 0 ||
            header.text(Tag::modality) == "SEG") {
            strays.push_back(std::move(file));
            continue;
        }
        // Careless anonymizers give all files one UID, so the position and number count too.
        const std::string identity =
            fmt::format("{} {} {} {}", header.text(Tag::series), header.text(Tag::sop_instance),
                        header.text(Tag::position), header.text(Tag::instance_number));
        if (!header.text(Tag::sop_instance).empty() && !instances.insert(identity).second) {
            ++copies;
        } else {
            series[header.text(Tag::series)].push_back(std::move(file));
        }
    }
    if (series.empty()) {
        throw Error(
            "it holds no DICOM image with pixels (an RTSTRUCT or SEG is a mask); name a folder of "
            "slices, or "
            "an image file, or copy it again if it is truncated");
    }
    if (wanted.empty() ? series.size() > 1 : !series.contains(wanted)) {
        std::vector<std::string> listed;
        listed.reserve(series.size());
        for (const auto& [uid, files] : series) {
            listed.push_back(fmt::format("{} ({}, {} files such as {})", in_quotes(uid),
                                         in_quotes(files.front().header.text(Tag::modality)),
                                         files.size(), files.front().name()));
        }
        throw Error(fmt::format(R"(it holds the series {}; choose one with "series")",
                                fmt::join(listed, ", ")));
    }
    if (copies > 0) {
        findings.warn(fmt::format("{} files repeat others, and are left out", copies));
    }
    std::vector<File>& files = wanted.empty() ? series.begin()->second : series[wanted];
    warn_about_stumps(strays, files.front().header, findings);
    return std::move(files);
}

/// Where the turns would mix contrasts, as when instance numbers are in no order, the contrasts
/// decide.
void keep_contrasts_apart(std::vector<std::vector<Frame>>& positions) {
    const auto first_mixed = [&] {
        return std::ranges::find_if(positions, [&](const std::vector<Frame>& stack) {
            return stack.size() > 1 && !std::ranges::equal(stack, positions.front(), {},
                                                           &Frame::contrast, &Frame::contrast);
        });
    };
    if (first_mixed() == positions.end()) {
        return;
    }
    for (std::vector<Frame>& stack : positions) {
        std::ranges::stable_sort(stack, {}, &Frame::contrast);
    }
    if (const auto mixed = first_mixed(); mixed != positions.end()) {
        throw Error(fmt::format(
            "the images with {} and with {} differ in b-values, echo times or types, so they form "
            "no volumes; put each volume in a folder of its own",
            mixed->front().name(), positions.front().front().name()));
    }
}

/// By position, and at each position by turn.
std::vector<std::vector<Frame>> frames_by_position(const std::vector<File>& files,
                                                   const std::filesystem::path& path) {
    std::vector<Frame> frames;
    for (const File& file : files) {
        about(file, path, [&] {
            for (std::size_t index = 0, count = frame_count(file.header); index < count; ++index) {
                frames.push_back({&file, index, Plane(file.header, index)});
            }
        });
    }
    Plane level = frames.front().plane;
    level.grid.origin = {};
    for (Frame& frame : frames) {
        frame.height = level.height_of(frame.plane);
        if (frames.size() > 1 && !frame.plane.has_position) {
            throw Error(
                fmt::format("{} has no position, so the slices cannot be ordered; name one file, "
                            "or convert them to NIfTI",
                            frame.file->name()));
        }
        if (!level.is_like(frame.plane)) {
            throw Error(
                fmt::format("{} differs from {} in size, pixel spacing or orientation, as a "
                            "localizer does; move it out of the folder",
                            frame.name(), frames.front().name()));
        }
    }
    std::ranges::stable_sort(frames, {}, &Frame::height);
    std::vector<std::vector<Frame>> positions;
    for (const Frame& frame : frames) {
        if (positions.empty() ||
            frame.height - positions.back().front().height > 1e-2 * level.grid.spacing[0]) {
            positions.emplace_back();
        }
        positions.back().push_back(frame);
    }
    const bool past_midnight = std::ranges::any_of(
        files, [](const File& file) { return file.header.text(Tag::acquisition_time) >= "22"; });
    for (std::vector<Frame>& stack : positions) {
        const auto place = [=](const Frame& frame) {
            return std::pair(turn_of(frame.file->header, frame.index, past_midnight),
                             frame.contrast());
        };
        std::ranges::stable_sort(stack, {}, place);
        if (const auto tie = std::ranges::adjacent_find(stack, {}, place); tie != stack.end()) {
            throw Error(fmt::format(
                "{} and {} have the same b-value, time, acquisition, echo and instance number, so "
                "their volumes cannot be told apart; put each volume in a folder of its own",
                tie[0].name(), tie[1].name()));
        }
        if (stack.size() != positions.front().size()) {
            throw Error(
                fmt::format("there are {} images with {}, but {} with {}; restore the missing "
                            "files, or remove the extra ones",
                            stack.size(), stack.front().name(), positions.front().size(),
                            positions.front().front().name()));
        }
    }
    keep_contrasts_apart(positions);
    return positions;
}

[[noreturn]] void refuse_gaps(const std::vector<Frame>& slices) {
    std::vector<std::pair<double, std::size_t>> gaps;
    for (std::size_t slice = 1; slice < slices.size(); ++slice) {
        gaps.emplace_back(slices[slice].height - slices[slice - 1].height, slice);
    }
    std::ranges::sort(gaps);
    const double usual = gaps[(gaps.size() - 1) / 2].first;
    const auto [gap, slice] =
        gaps.back().first - usual >= usual - gaps.front().first ? gaps.back() : gaps.front();
    throw Error(
        fmt::format("the gap between {} and {} is {:.4g} mm where others are {:.4g}, so a slice is "
                    "missing or the spacing is uneven; restore the slice, or resample the series",
                    slices[slice - 1].name(), slices[slice].name(), gap, usual));
}

Grid grid_of(const std::vector<Frame>& slices) {
    const Frame& first = slices.front();
    Grid grid = first.plane.grid;
    grid.size =
        grid_of_size({1.0 * grid.size.x, 1.0 * grid.size.y, static_cast<double>(slices.size())})
            .size;
    if (slices.size() > 1) {
        grid.spacing[2] = (slices.back().height - first.height) / (grid.size.z - 1);
    }
    for (int slice = 0; slice < grid.size.z; ++slice) {
        if (!first.plane.is_under(slices[slice].plane)) {
            throw Error(
                fmt::format("{} is shifted sideways against {}, as by a gantry tilt; correct the "
                            "tilt, for example with dcm2niix",
                            slices[slice].name(), first.name()));
        }
        if (std::abs((slices[slice].height - first.height) / grid.spacing[2] - slice) > 0.1) {
            refuse_gaps(slices);
        }
    }
    return grid;
}

/// Where a type has several volumes, a user would count only those.
void doubt_image_types(const std::vector<Frame>& stack, Findings& findings) {
    std::map<std::string, std::vector<std::size_t>> volumes;
    for (std::size_t volume = 0; volume < stack.size(); ++volume) {
        volumes[stack[volume].contrast().second].push_back(volume);
    }
    if (volumes.size() > 1 && volumes.size() < stack.size()) {
        std::vector<std::string> listed;
        listed.reserve(volumes.size());
        for (const auto& [type, own] : volumes) {
            listed.push_back(
                fmt::format("{} in the volumes {}", in_quotes(type), fmt::join(own, ", ")));
        }
        findings.doubt(
            Doubt::mixed_image_types,
            fmt::format(
                R"(it mixes the image types {}; put the type that you mean in a folder of its own, or choose "volume" by this list)",
                fmt::join(listed, ", and ")));
    }
}

void note_identity(const Item& header, HeaderNotes& notes, Findings& findings) {
    const std::string patient = header.text(Tag::patient_id);
    if (!patient.empty() && !notes.patient.empty() && patient != notes.patient) {
        findings.doubt(Doubt::other_patient,
                       "its slices differ in their PatientID; give each patient a folder");
    }
    notes.patient = notes.patient.empty() ? patient : notes.patient;
    notes.identifies = notes.identifies || header.text(Tag::burned_in_text) == "YES" ||
                       header.text(Tag::recognizable) == "YES";
}

void stack_slices(const std::vector<File>& files, const std::vector<std::vector<Frame>>& positions,
                  std::size_t volume, const std::filesystem::path& path, const ImageChoice& choice,
                  std::map<const File*, Pixels>& decoded, Image& image, VoxelSink& sink) {
    std::vector<Frame> slices;
    std::map<const File*, std::size_t> last_slice_in;
    for (const std::vector<Frame>& stack : positions) {
        last_slice_in[stack[volume].file] = slices.size();
        slices.push_back(stack[volume]);
    }
    image.grid = grid_of(slices);
    image.notes.is_volume = true;
    image.notes.acquisition = acquisition_of(slices.front().file->header, slices.front().index);
    image.has_geometry = slices.front().plane.has_position;
    // A projection has no frame of reference, and its segmentation refers to the image itself.
    image.notes.frame_of_reference =
        files.front().header.text(image.has_geometry ? Tag::frame_of_reference : Tag::sop_instance);
    std::vector<const Item*> headers(files.size());
    std::ranges::transform(files, headers.begin(), [](const File& file) { return &file.header; });
    const SuvScale suv(choice.suv_facts, headers);
    if (const Item& first = files.front().header;
        image.has_geometry && !first.has(Tag::imager_pixel_spacing) &&
        !first.group(Sequence::pixel_measures, 0).has(Tag::pixel_spacing)) {
        image.findings.doubt(Doubt::no_spacing, "it has no PixelSpacing; export it again");
    }
    image.notes.is_adc = slices.front().contrast().second.find("ADC") != std::string::npos;
    for (std::size_t slice = 0; slice < (choice.header_only ? 1 : slices.size()); ++slice) {
        const File& file = *slices[slice].file;
        if (image.has_geometry &&
            file.header.text(Tag::frame_of_reference) != image.notes.frame_of_reference) {
            image.findings.doubt(
                Doubt::other_frame,
                "its slices differ in their frame of reference; give each scan a folder");
        }
        note_identity(file.header, image.notes, image.findings);
        const Image frame = about(file, path, [&] {
            if (!decoded.contains(&file)) {
                decoded[&file] = read_pixels(file.path, file.header);
            }
            return frame_values(file.header, decoded[&file], slices[slice].index,
                                choice.suv ? &suv : nullptr);
        });
        // A file of many frames may hold the next volume too.
        if (last_slice_in[&file] == slice &&
            (!choice.all_volumes || volume + 1 == positions[slice].size() ||
             positions[slice][volume + 1].file != &file)) {
            decoded.erase(&file);
        }
        if (slice == 0) {
            sink.begin(image.grid, image.has_geometry);
        }
        sink.write(linear_index({0, 0, static_cast<int>(slice)}, image.grid.size),
                   frame.values.values());
        image.notes.unit = frame.notes.unit;
        image.notes.modality = frame.notes.modality;
        image.findings.add(frame.findings);
    }
}

void stack_volumes(const std::vector<File>& files, const std::filesystem::path& path,
                   const ImageChoice& choice, Image& image, VoxelSink& sink) {
    const std::vector<std::vector<Frame>> positions = frames_by_position(files, path);
    doubt_image_types(positions.front(), image.findings);
    const std::vector<Frame>& stack = positions[positions.size() / 2];
    FrameOfEach volumes(stack.size());
    std::ranges::transform(stack, volumes.begin(), [](const Frame& own) {
        return std::pair(&own.file->header, own.index);
    });
    const auto [first, end] =
        chosen_volumes(choice, static_cast<double>(stack.size()), captions_of(volumes));
    if (choice.all_volumes) {
        if (std::ranges::count(stack, stack.front().contrast(), &Frame::contrast) <
            std::ssize(stack)) {
            throw Error(
                "its volumes differ in b-values, echo times, flip angles or image types, so they "
                "are no series in time; put those of the DCE in a folder of their own");
        }
        image.notes.times_s = times_of(volumes);
    }
    std::map<const File*, Pixels> decoded;
    for (std::int64_t volume = first; volume < (choice.header_only ? first + 1 : end); ++volume) {
        stack_slices(files, positions, volume, path, choice, decoded, image, sink);
    }
}

}  // namespace

Image read_series(const std::filesystem::path& path, const ImageChoice& choice, VoxelSink& sink) {
    Image image;
    const std::vector<File> files = files_of_series(path, choice.series, image.findings);
    explained_by(image.findings, [&] { stack_volumes(files, path, choice, image, sink); });
    return image;
}

std::optional<MaskImage> read_segmentation(const std::filesystem::path& path,
                                           const std::vector<Label>& labels, const Grid& image) {
    std::vector<File> found;
    for (const std::filesystem::path& source : source_files(path)) {
        File file = file_in(path, source);
        if (is_dicom_file(source)) {
            file.header = about(file, path, [&] { return read_header(source).attributes; });
        }
        if (const std::string modality = file.header.text(Tag::modality);
            modality == "SEG" || modality == "RTSTRUCT") {
            found.push_back(std::move(file));
        }
    }
    if (found.empty()) {
        return std::nullopt;
    }
    if (found.size() > 1) {
        throw Error(fmt::format("it holds {} segmentations, such as {} and {}; name one file",
                                found.size(), found[0].name(), found[1].name()));
    }
    const File& file = found.front();
    MaskImage mask = about(file, path, [&] {
        return file.header.text(Tag::modality) == "RTSTRUCT"
                   ? fill_structures(file.header, labels, image)
                   : stack_segments(file.header,
                                    read_pixels(file.path, file.header, Palette::indices).bytes,
                                    labels, image);
    });
    mask.notes.modality = file.header.text(Tag::modality);
    mask.notes.patient = file.header.text(Tag::patient_id);
    return mask;
}

}  // namespace chasm::io::dicom
