#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "io/image_file.hpp"

namespace chasm::io {

using HeaderFields = std::map<std::string, std::string>;

/// What a header gets beyond the grid. Each is for one format.
struct HeaderExtras {
    NiftiForms nifti = {};
    HeaderFields nrrd = {};
};

/// Throws UsageError unless write_image() knows the extension.
void check_image_name(const std::filesystem::path& path);

/// Writes an image atomically, as .nii, .nii.gz, .nrrd, .mha, .tif or (one slice of bytes) .png.
/// It exists for uint8, int16, int32 and float.
template <class T>
void write_image(const std::filesystem::path& path, const Grid& grid, std::span<const T> values,
                 const HeaderExtras& extras = {});

/// Writes red, green and blue bytes as a PNG file.
void write_color_png(const std::filesystem::path& path, int width, int height,
                     std::span<const std::uint8_t> colors);

}  // namespace chasm::io
