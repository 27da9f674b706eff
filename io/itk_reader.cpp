#include <fmt/format.h>
#include <itkBMPImageIO.h>
#include <itkJPEGImageIO.h>
#include <itkMetaDataObject.h>
#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>
#include <itkPNGImageIO.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include <utility>
#include "core/error.hpp"
#include "io/formats.hpp"
#include "io/library_messages.hpp"
#include "io/nrrd_volumes.hpp"
#include "io/picture_checks.hpp"
#include "io/text.hpp"

namespace chasm::io {
namespace {

struct Format {
    itk::ImageIOBase::Pointer reader;
    bool has_geometry;
    bool compressed = true;
    /// Of a NRRD file; empty for others.
    std::string header = {};
};

/// For each axis of the patient. ITK takes a NRRD's lengths as millimetres, whatever it says.
std::array<double, 3> nrrd_units(const std::string& header, Findings& findings) {
    const std::size_t start =
        std::min({header.find("\nspace units:"), header.find("\nunits:"), header.size()});
    std::istringstream line(header.substr(start, header.find('\n', start + 1) - start));
    std::vector<std::string> names;
    for (std::string name; line.ignore(INT32_MAX, '"') && std::getline(line, name, '"');) {
        // A list of volumes has no unit, or one of time.
        if (!name.empty() && name != "s" && name != "ms") {
            names.push_back(name);
        }
    }
    names.resize(3, names.empty() ? "" : names.back());
    std::array<double, 3> units{};
    for (int axis = 0; axis < 3; ++axis) {
        units.at(axis) = axis > 0 && names[axis] == names[axis - 1]
                             ? units.at(axis - 1)
                             : millimetres_in(names[axis], findings);
    }
    return units;
}

/// By content where a format has a mark, since ITK's own tests mind the extension's case.
Format find_format(const std::filesystem::path& path) {
    const std::string opening = opening_of(path, 1 << 16);
    const std::string name = lower_case(path.filename().string());
    const auto says = [&](const char* text) { return opening.find(text) != std::string::npos; };
    if (opening.starts_with("NRRD")) {
        if (says("\nencoding: bz")) {
            throw Error(
                "it is a bzip2 NRRD, which ITK cannot read; convert it with: teem-unu save -f nrrd "
                "-e gzip -i IN -o OUT");
        }
        return {itk::NrrdImageIO::New().GetPointer(), true, says("\nencoding: gz"),
                opening.substr(0, opening.find("\n\n"))};
    }
    if (name.ends_with(".mha") || name.ends_with(".mhd")) {
        return {itk::MetaImageIO::New().GetPointer(), true,
                lower_case(opening).find("compresseddata = t") != std::string::npos};
    }
    if (opening.starts_with("\x89PNG")) {
        return {itk::PNGImageIO::New().GetPointer(), false};
    }
    if (opening.starts_with("\xff\xd8")) {
        check_jpeg(path);
        return {itk::JPEGImageIO::New().GetPointer(), false};
    }
    if (opening.starts_with("BM")) {
        check_bitmap(path);
        return {itk::BMPImageIO::New().GetPointer(), false};
    }
    if (const auto analyze = itk::NiftiImageIO::New();
        analyze->CanReadFile(path.string().c_str())) {
        analyze->SetLegacyAnalyze75Mode(itk::NiftiImageIOEnums::Analyze75Flavor::AnalyzeITK4);
        return {analyze.GetPointer(), true, name.ends_with(".gz")};
    }
    throw Error(
        "it is not a readable DICOM, NIfTI, NRRD, MetaImage, Analyze, PNG, TIFF, PGM, BMP or JPEG "
        "file; convert it to one of these");
}

Grid read_grid(const itk::ImageIOBase& reader, bool has_geometry,
               const std::array<double, 3>& units) {
    const unsigned axes = std::min(reader.GetNumberOfDimensions(), 3U);
    const auto length = [&](unsigned axis) {
        return axis < axes ? static_cast<double>(reader.GetDimensions(axis)) : 1;
    };
    Grid grid = grid_of_size({length(0), length(1), length(2)});
    std::array<std::array<double, 3>, 3> steps{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (unsigned axis = 0; axis < axes && has_geometry; ++axis) {
        grid.origin.at(axis) = reader.GetOrigin(axis) * units.at(axis);
        for (unsigned row = 0; row < axes; ++row) {
            steps.at(axis).at(row) =
                reader.GetDirection(axis)[row] * reader.GetSpacing(axis) * units.at(row);
        }
    }
    set_axes(grid, steps);
    return grid;
}

/// Where the chosen values lie among the stored ones.
struct Selection {
    /// For each volume.
    std::vector<std::size_t> firsts;
    std::size_t stride;
    bool color;
};

template <class T>
void read_values(itk::ImageIOBase& reader, const Selection& selection, Image& image,
                 VoxelSink* sink) {
    image.notes.stored_type = voxel_type_of<T>();
    // Left untouched, so that a header's false claim costs no memory.
    const auto stored = std::make_unique_for_overwrite<T[]>(reader.GetImageSizeInComponents());
    reader.Read(stored.get());
    const std::int64_t count = voxel_count(image.grid.size);
    const auto convert = [&](const T* volume, std::int64_t first, std::span<double> values) {
        for (std::size_t at = 0; at < values.size(); ++at) {
            values[at] = static_cast<double>(volume[(first + at) * selection.stride]);
        }
    };
    if (const T* only = &stored[selection.firsts.front()]; selection.color || sink == nullptr) {
        image.values = Volume<double>(image.grid.size);
        selection.color ? take_luminance(only, selection.stride, image)
                        : convert(only, 0, image.values.values());
        return;
    }
    std::vector<double> values;
    for (const std::size_t start : selection.firsts) {
        sink->begin(image.grid, image.has_geometry);
        for (std::int64_t first = 0; first < count; first += std::ssize(values)) {
            values.resize(std::min<std::int64_t>(1 << 16, count - first));
            convert(&stored[start], first, values);
            sink->write(first, std::span<const double>(values));
        }
    }
}

auto reader_for(itk::IOComponentEnum type) {
    using enum itk::IOComponentEnum;
    constexpr std::array<
        std::pair<itk::IOComponentEnum,
                  void (*)(itk::ImageIOBase&, const Selection&, Image&, VoxelSink*)>,
        12>
        readers{{{UCHAR, read_values<std::uint8_t>},
                 {CHAR, read_values<std::int8_t>},
                 {USHORT, read_values<std::uint16_t>},
                 {SHORT, read_values<std::int16_t>},
                 {UINT, read_values<std::uint32_t>},
                 {INT, read_values<std::int32_t>},
                 {ULONG, read_values<std::uint64_t>},
                 {LONG, read_values<std::int64_t>},
                 {ULONGLONG, read_values<std::uint64_t>},
                 {LONGLONG, read_values<std::int64_t>},
                 {FLOAT, read_values<float>},
                 {DOUBLE, read_values<double>}}};
    for (const auto& [known, reader] : readers) {
        if (known == type) {
            return reader;
        }
    }
    throw Error("its voxel type is unknown; save it with integer or floating-point voxels");
}

Image read_voxels(const std::filesystem::path& path, const ImageChoice& choice, Palette palette,
                  VoxelSink* sink) {
    const auto [reader, has_geometry, compressed, header] = find_format(path);
    const std::unique_ptr<system::ScratchFile> marked = with_volumes_as_list(path);
    reader->SetFileName((marked ? marked->path() : path).string());
    reader->SetExpandRGBPalette(palette == Palette::colors);
    reader->ReadImageInformation();
    Image image{{}, {}, has_geometry};
    image.grid = read_grid(*reader, has_geometry, nrrd_units(header, image.findings));
    image.notes.bare = !header.empty() && header.find("\nspace") == std::string::npos;
    const auto read = reader_for(reader->GetComponentType());
    image.notes.is_volume = reader->GetNumberOfDimensions() > 2;
    itk::ImageIORegion whole(reader->GetNumberOfDimensions());
    double stacks = 1;
    for (unsigned axis = 0; axis < reader->GetNumberOfDimensions(); ++axis) {
        whole.SetSize(axis, reader->GetDimensions(axis));
        stacks *= axis >= 3 ? static_cast<double>(reader->GetDimensions(axis)) : 1;
    }
    reader->SetIORegion(whole);
    // Volumes follow one another, or are interleaved as the components of each voxel.
    const std::size_t components = reader->GetNumberOfComponents();
    const bool picture = !has_geometry || reader->GetPixelType() == itk::IOPixelEnum::RGB ||
                         reader->GetPixelType() == itk::IOPixelEnum::RGBA;
    const std::size_t layers = picture ? 1 : components;
    const double volumes = stacks * static_cast<double>(layers);
    if (picture || sink == nullptr) {
        chosen_volume(choice, volumes);
    }
    const auto [first, end] = chosen_volumes(choice, volumes);
    const std::size_t stack_values = voxel_count(image.grid.size) * components;
    check_plausible_size(path, stacks * static_cast<double>(stack_values), compressed);
    if (choice.header_only) {
        return image;
    }
    Selection selection{{}, components, picture && components >= 3};
    for (std::size_t volume = first; std::cmp_less(volume, end); ++volume) {
        selection.firsts.push_back(volume / layers * stack_values + volume % layers);
    }
    read(*reader, selection, image, sink);
    return image;
}

template <class Work>
auto with_our_errors(const Work& work) try {
    return work();
} catch (const itk::ExceptionObject& error) {
    throw Error(unreadable_because(error.GetDescription()));
}

}  // namespace

Image read_with_itk(const std::filesystem::path& path, const ImageChoice& choice, Palette palette,
                    VoxelSink* sink) {
    return with_our_errors([&] { return read_voxels(path, choice, palette, sink); });
}

std::vector<Part> slicer_segments(const std::filesystem::path& path) {
    std::vector<Part> segments;
    if (std::filesystem::is_directory(path) || !opening_of(path, 4).starts_with("NRRD")) {
        return segments;
    }
    const itk::ImageIOBase::Pointer reader = find_format(path).reader;
    reader->SetFileName(path.string());
    with_our_errors([&] { reader->ReadImageInformation(); });
    for (int index = 0;; ++index) {
        const auto field = [&](const char* key, std::string otherwise) {
            itk::ExposeMetaData(reader->GetMetaDataDictionary(),
                                fmt::format("Segment{}_{}", index, key), otherwise);
            return otherwise;
        };
        if (field("Name", field("ID", "")).empty()) {
            return segments;
        }
        // Older files give each segment a layer of its own, with the value 1.
        segments.push_back(
            {std::stod(field("LabelValue", "1")), field("Name", ""),
             std::stoi(field("Layer",
                             reader->GetNumberOfComponents() > 1 ? std::to_string(index) : "0"))});
    }
}

}  // namespace chasm::io
