#include "io/image_writer.hpp"

#include <fmt/format.h>
#include <itkMetaDataObject.h>
#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>
#include <itkPNGImageIO.h>
#include <itkTIFFImageIO.h>

#include <algorithm>
#include <fstream>

#include "core/error.hpp"
#include "io/atomic_file.hpp"
#include "io/formats.hpp"
#include "io/gzip.hpp"
#include "io/library_messages.hpp"
#include "system/terminal.hpp"

namespace chasm::io {
namespace {

itk::ImageIOBase::Pointer writer_for(const std::filesystem::path& path) {
    const std::string name = path.filename().string();
    if (name.ends_with(".nii") || name.ends_with(".nii.gz")) {
        return itk::NiftiImageIO::New().GetPointer();
    }
    if (name.ends_with(".nrrd")) {
        return itk::NrrdImageIO::New().GetPointer();
    }
    if (name.ends_with(".mha")) {
        return itk::MetaImageIO::New().GetPointer();
    }
    if (name.ends_with(".png")) {
        return itk::PNGImageIO::New().GetPointer();
    }
    if (name.ends_with(".tif") || name.ends_with(".tiff")) {
        return itk::TIFFImageIO::New().GetPointer();
    }
    throw UsageError(fmt::format(
        "cannot tell the format for {}; end it in .nii.gz, .nii, .nrrd, .mha, .tif or .png",
        path.string()));
}

void set_grid(itk::ImageIOBase& writer, const Grid& grid, int axes) {
    writer.SetNumberOfDimensions(axes);
    itk::ImageIORegion whole(axes);
    for (int axis = 0; axis < axes; ++axis) {
        std::vector direction{grid.direction.at(axis), grid.direction.at(3 + axis),
                              grid.direction.at(6 + axis)};
        direction.resize(axes);
        writer.SetDimensions(axis, grid.size[axis]);
        writer.SetSpacing(axis, grid.spacing.at(axis));
        writer.SetOrigin(axis, grid.origin.at(axis));
        writer.SetDirection(axis, direction);
        whole.SetSize(axis, grid.size[axis]);
    }
    writer.SetIORegion(whole);
}

void write_with(itk::ImageIOBase& writer, const AtomicFile& file, const void* values) {
    writer.SetFileName(file.temporary().string());
    const system::SilencedStderr silenced;
    try {
        writer.Write(values);
    } catch (const itk::ExceptionObject& error) {
        throw Error(
            fmt::format("cannot write {}: {}; check the folder's permissions and free space",
                        file.path().string(), tidy_library_message(error.GetDescription())));
    }
}

/// ITK gives the header alone, since it packs slowly and does not report a full disk.
void write_nifti(itk::ImageIOBase& writer, const std::filesystem::path& path, const Grid& grid,
                 std::span<const std::byte> bytes, const NiftiForms& forms) {
    if (std::max({grid.size.x, grid.size.y, grid.size.z}) > INT16_MAX) {
        throw Error(fmt::format(
            "cannot write {}: NIfTI holds at most 32,767 voxels along an axis; crop the image",
            path.string()));
    }
    const bool packed = path.extension() == ".gz";
    AtomicFile file(path);
    const AtomicFile sample(packed ? path.parent_path() / path.stem() : path);
    set_grid(writer, {{1, 1, 1}, grid.spacing, grid.origin, grid.direction}, 3);
    write_with(writer, sample, bytes.data());
    constexpr std::size_t header_bytes = 352;
    const int cause = errno;
    std::string header = opening_of(sample.temporary(), header_bytes);
    if (header.size() < header_bytes) {
        errno = cause;
        throw_write_error(path);
    }
    amend_nifti_header(header, grid.size, forms);
    std::ofstream stream(file.temporary(), std::ios::binary);
    if (packed) {
        // A background of 0 is a run of bytes, and one of NaN is not.
        write_gzip(stream, {std::as_bytes(std::span(header)), bytes},
                   bytes.front() == bytes[writer.GetComponentSize() - 1]);
    } else {
        (stream << header).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    }
    stream.close();
    if (!stream) {
        throw_write_error(path);
    }
    file.commit();
}

void write(itk::ImageIOBase& writer, const std::filesystem::path& path, const Grid& grid,
           std::span<const std::byte> bytes, const NiftiForms& forms = {}) {
    if (dynamic_cast<itk::NiftiImageIO*>(&writer) != nullptr) {
        write_nifti(writer, path, grid, bytes, forms);
        return;
    }
    const bool png = path.extension() == ".png";
    if (png && (grid.size.z > 1 || writer.GetComponentSize() > 1)) {
        throw UsageError(fmt::format(
            "cannot write {}: PNG holds one slice of bytes; end the name in .nii.gz or .tif",
            path.string()));
    }
    AtomicFile file(path);
    set_grid(writer, grid,
             png || (grid.size.z == 1 && path.extension().string().starts_with(".tif")) ? 2 : 3);
    writer.SetUseCompression(path.extension() == ".nrrd" || png);
    write_with(writer, file, bytes.data());
    // ITK does not report a full disk, so what it wrote is read back.
    if (const int cause = errno; !reads_back(file.temporary(), std::ssize(bytes))) {
        errno = cause;
        throw_write_error(path);
    }
    file.commit();
}

}  // namespace

void check_image_name(const std::filesystem::path& path) {
    writer_for(path);
}

template <class T>
void write_image(const std::filesystem::path& path, const Grid& grid, std::span<const T> values,
                 const HeaderExtras& extras) {
    expect(std::ssize(values) == voxel_count(grid.size), "there is a value for each voxel");
    const itk::ImageIOBase::Pointer writer = writer_for(path);
    writer->SetPixelTypeInfo(values.data());
    for (const auto& [key, value] : extras.nrrd) {
        itk::EncapsulateMetaData(writer->GetMetaDataDictionary(), key, value);
    }
    write(*writer, path, grid, std::as_bytes(values), extras.nifti);
}

template void write_image(const std::filesystem::path&, const Grid&, std::span<const std::uint8_t>,
                          const HeaderExtras&);
template void write_image(const std::filesystem::path&, const Grid&, std::span<const std::int16_t>,
                          const HeaderExtras&);
template void write_image(const std::filesystem::path&, const Grid&, std::span<const std::int32_t>,
                          const HeaderExtras&);
template void write_image(const std::filesystem::path&, const Grid&, std::span<const float>,
                          const HeaderExtras&);

void write_color_png(const std::filesystem::path& path, int width, int height,
                     std::span<const std::uint8_t> colors) {
    const itk::ImageIOBase::Pointer writer = writer_for(path);
    writer->SetPixelTypeInfo(colors.data());
    writer->SetPixelType(itk::IOPixelEnum::RGB);
    writer->SetNumberOfComponents(3);
    write(*writer, path, {{width, height, 1}}, std::as_bytes(colors));
}

}  // namespace chasm::io
