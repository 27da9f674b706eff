#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "core/error.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"

namespace chasm::io {
namespace {

[[noreturn]] void refuse(const std::string& layout) {
    throw Error(
        fmt::format("it is a TIFF with {}, which chasm does not read; save it as a plain gray "
                    "TIFF, or as NIfTI",
                    layout));
}

template <class T>
T field(TIFF* file, std::uint32_t tag, T otherwise) {
    TIFFGetField(file, tag, &otherwise);
    return otherwise;
}

template <class T>
double whole_bytes(const unsigned char* row, std::size_t index, int /*bits*/) {
    T value{};
    std::memcpy(&value, row + index * sizeof(T), sizeof(T));
    return static_cast<double>(value);
}

double packed_bits(const unsigned char* row, std::size_t index, int bits) {
    unsigned value = 0;
    for (std::size_t bit = index * bits; bit < (index + 1) * bits; ++bit) {
        value = 2 * value + ((row[bit / 8] >> (7 - bit % 8)) & 1);
    }
    return value;
}

auto sample_reader(int format, int bits) {
    const bool is_signed = format == SAMPLEFORMAT_INT;
    if (format == SAMPLEFORMAT_IEEEFP && (bits == 32 || bits == 64)) {
        return bits == 32 ? whole_bytes<float> : whole_bytes<double>;
    }
    switch (is_signed || format == SAMPLEFORMAT_UINT ? bits : 0) {
        case 8:
            return is_signed ? whole_bytes<std::int8_t> : whole_bytes<std::uint8_t>;
        case 16:
            return is_signed ? whole_bytes<std::int16_t> : whole_bytes<std::uint16_t>;
        case 32:
            return is_signed ? whole_bytes<std::int32_t> : whole_bytes<std::uint32_t>;
        case 64:
            return is_signed ? whole_bytes<std::int64_t> : whole_bytes<std::uint64_t>;
        default:
            if (format != SAMPLEFORMAT_UINT || bits > 16) {
                refuse(fmt::format("{}-bit values of sample format {}", bits, format));
            }
            return packed_bits;
    }
}

/// The current page's samples, pixel by pixel. A strip is a tile as wide as the page.
std::vector<double> read_samples(TIFF* file, Index3 size, std::size_t samples) {
    const int bits = field<std::uint16_t>(file, TIFFTAG_BITSPERSAMPLE, 1);
    const auto sample_at =
        sample_reader(field<std::uint16_t>(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT), bits);
    const bool tiled = TIFFIsTiled(file) != 0;
    const std::size_t width = size.x;
    const std::size_t height = size.y;
    const std::size_t across = tiled ? field<std::uint32_t>(file, TIFFTAG_TILEWIDTH, 1) : width;
    const std::size_t down =
        field<std::uint32_t>(file, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, size.y);
    const std::size_t planes =
        field<std::uint16_t>(file, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE ? samples : 1;
    const std::size_t together = samples / planes;
    const std::size_t row_bytes = (across * together * bits + 7) / 8;
    const tmsize_t capacity = tiled ? TIFFTileSize(file) : TIFFStripSize(file);
    const auto bytes = std::make_unique_for_overwrite<unsigned char[]>(capacity);
    std::vector<double> values(width * height * samples);
    std::uint32_t block = 0;
    const auto read_block = [&](std::size_t plane, std::size_t top, std::size_t left) {
        const std::size_t rows = std::min(down, height - top);
        if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                file, block++, bytes.get(), capacity) < static_cast<tmsize_t>(rows * row_bytes)) {
            throw truncated();
        }
        for (std::size_t y = 0; y < rows; ++y) {
            for (std::size_t at = 0; at < std::min(across, width - left) * together; ++at) {
                values[((top + y) * width + left) * samples + at * planes + plane] =
                    sample_at(&bytes[y * row_bytes], at, bits);
            }
        }
    };
    for (std::size_t plane = 0; plane < planes; ++plane) {
        for (std::size_t top = 0; top < height; top += down) {
            for (std::size_t left = 0; left < width; left += across) {
                read_block(plane, top, left);
            }
        }
    }
    return values;
}

std::vector<double> palette_colors(TIFF* file, const std::vector<double>& indices,
                                   std::size_t stride) {
    std::uint16_t* red = nullptr;
    std::uint16_t* green = nullptr;
    std::uint16_t* blue = nullptr;
    if (field<std::uint16_t>(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT) != SAMPLEFORMAT_UINT ||
        TIFFGetField(file, TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
        refuse("a palette that does not fit its pixels");
    }
    std::vector<double> colors;
    for (std::size_t at = 0; at < indices.size(); at += stride) {
        for (const std::uint16_t* part : {red, green, blue}) {
            colors.push_back(part[static_cast<std::size_t>(indices[at])] >> 8);
        }
    }
    return colors;
}

Grid page_grid(TIFF* file) {
    return grid_of_size({1.0 * field<std::uint32_t>(file, TIFFTAG_IMAGEWIDTH, 0),
                         1.0 * field<std::uint32_t>(file, TIFFTAG_IMAGELENGTH, 0), 1});
}

Image read_page(TIFF* file, Palette palette) {
    int model = field<std::uint16_t>(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (model == PHOTOMETRIC_YCBCR &&
        field<std::uint16_t>(file, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG) {
        TIFFSetField(file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        model = PHOTOMETRIC_RGB;
    }
    const std::size_t samples = field<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL, 1);
    if (model > PHOTOMETRIC_PALETTE || (model == PHOTOMETRIC_RGB ? samples < 3 : samples > 2)) {
        refuse("channels other than gray or RGB");
    }
    if (field<std::uint16_t>(file, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT) !=
        ORIENTATION_TOPLEFT) {
        refuse("rows that do not start at the top left");
    }
    const Grid grid = page_grid(file);
    const std::vector<double> stored = read_samples(file, grid.size, samples);
    Image page{grid, Volume<double>(grid.size), false};
    if (model == PHOTOMETRIC_RGB) {
        take_luminance(stored.data(), samples, page);
    } else if (model == PHOTOMETRIC_PALETTE && palette == Palette::colors) {
        take_luminance(palette_colors(file, stored, samples).data(), 3, page);
    } else {
        for (std::size_t pixel = 0; pixel < page.values.values().size(); ++pixel) {
            page.values.values()[pixel] = stored[pixel * samples];
        }
    }
    return page;
}

/// Thumbnails and transparency masks are no slices.
std::vector<toff_t> slice_pages(TIFF* file) {
    std::vector<toff_t> pages;
    while (true) {
        if ((field<std::uint32_t>(file, TIFFTAG_SUBFILETYPE, 0) &
             (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
            pages.push_back(TIFFCurrentDirOffset(file));
        }
        if (TIFFLastDirectory(file) != 0) {
            return pages;
        }
        if (TIFFReadDirectory(file) == 0) {
            throw truncated();
        }
    }
}

/// What follows `key` in a description, up to the end of the line or a quote.
std::string described(const std::string& description, const std::string& key) {
    const std::size_t at = description.find(key);
    const std::size_t start = at + key.size();
    return at == std::string::npos
               ? ""
               : description.substr(start, description.find_first_of("\n\"", start) - start);
}

/// ImageJ stores channels within slices within time points, and each such stack is a volume.
std::vector<toff_t> pages_of_volume(TIFF* file, const ImageChoice& choice) {
    const std::string description = field<const char*>(file, TIFFTAG_IMAGEDESCRIPTION, "");
    const auto count = [&](const std::string& key) -> std::size_t {
        return std::clamp(std::strtol(described(description, key).c_str(), nullptr, 10), 1L,
                          1L << 30);
    };
    const std::vector<toff_t> pages = slice_pages(file);
    const bool plain = !description.starts_with("ImageJ");
    const std::size_t channels = plain ? 1 : count("\nchannels=");
    const std::size_t times = plain ? 1 : count("\nframes=");
    if (count(" SizeC=\"") * count(" SizeT=\"") > 1 && pages.size() > count(" SizeZ=\"")) {
        refuse("several OME channels or time points");
    }
    if (pages.empty() || pages.size() % (channels * times) != 0 ||
        (!plain && pages.size() != count("\nimages="))) {
        refuse("other pages than its description names");
    }
    const std::size_t volume = chosen_volume(choice, static_cast<double>(channels * times));
    std::vector<toff_t> chosen(pages.size() / (channels * times));
    for (std::size_t slice = 0; slice < chosen.size(); ++slice) {
        chosen[slice] =
            pages[(volume / channels * chosen.size() + slice) * channels + volume % channels];
    }
    return chosen;
}

/// By OME's or ImageJ's description, or else by the resolution tags. Returns whether that
/// covers the distance between slices.
bool calibrate(TIFF* file, Image& image) {
    const std::string description = field<const char*>(file, TIFFTAG_IMAGEDESCRIPTION, "");
    const std::string own_unit =
        description.starts_with("ImageJ") ? described(description, "\nunit=") : "";
    const int stated_unit = field<std::uint16_t>(file, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    for (int axis = 0; axis < 3; ++axis) {
        const std::string ome_key = std::string(" PhysicalSize") + "XYZ"[axis];
        const double resolution =
            field<float>(file, axis == 0 ? TIFFTAG_XRESOLUTION : TIFFTAG_YRESOLUTION, 1);
        double length = 1;
        std::string unit;
        if (const auto stated = parse_number(described(description, ome_key + "=\""))) {
            length = *stated;
            unit = described(description, ome_key + "Unit=\"");
            unit = unit.empty() ? "um" : unit;
        } else if (!own_unit.empty()) {
            length = axis == 2
                         ? std::abs(parse_number(described(description, "\nspacing=")).value_or(1))
                         : 1 / resolution;
            unit = described(description, std::string("\n") + "xyz"[axis] + "unit=");
            unit = unit.empty() ? own_unit : unit;
        } else if (const bool for_screens =
                       resolution == 1 ||
                       (stated_unit == RESUNIT_INCH && (resolution == 72 || resolution == 96));
                   axis < 2 && stated_unit != RESUNIT_NONE && !for_screens) {
            length = 1 / resolution;
            unit = stated_unit == RESUNIT_INCH ? "inch" : "cm";
        }
        // Resolutions have single precision, and a spacing of 1 must stay 1.
        if (const double mm = length * millimetres_in(unit, image.findings);
            mm >= 1e-9 && mm <= 1e9) {
            image.grid.spacing.at(axis) = std::stod(fmt::format("{:.6g}", mm));
        }
    }
    return !own_unit.empty() || !described(description, " PhysicalSizeZ=\"").empty();
}

}  // namespace

std::optional<Image> read_tiff(const std::filesystem::path& path, const ImageChoice& choice,
                               Palette palette) {
    if (const std::string mark = opening_of(path, 2); mark != "II" && mark != "MM") {
        return std::nullopt;
    }
    // Its warnings are about private tags.
    TIFFSetWarningHandler(nullptr);
    const std::unique_ptr<TIFF, void (*)(TIFF*)> file(TIFFOpen(path.string().c_str(), "r"),
                                                      TIFFClose);
    if (!file) {
        throw truncated();
    }
    Image image{{}, {}, false};
    const bool has_depth = calibrate(file.get(), image);
    const std::vector<toff_t> pages = pages_of_volume(file.get(), choice);
    TIFFSetSubDirectory(file.get(), pages.front());
    const Index3 size = page_grid(file.get()).size;
    const Grid grid = grid_of_size({1.0 * size.x, 1.0 * size.y, static_cast<double>(pages.size())});
    check_plausible_size(path, static_cast<double>(voxel_count(grid.size)), true);
    image.grid.size = grid.size;
    if (grid.size.z > 1 && image.grid.spacing[0] != 1 && !has_depth) {
        image.findings.doubt(Doubt::no_spacing,
                             "it states no distance between its slices; give that spacing in "
                             "ImageJ, under Image > Properties, or save it as NIfTI");
    }
    image.values = Volume<double>(grid.size);
    for (int slice = 0; slice < grid.size.z; ++slice) {
        TIFFSetSubDirectory(file.get(), pages[slice]);
        if (page_grid(file.get()).size != size) {
            refuse("pages of different sizes");
        }
        const Image page = read_page(file.get(), palette);
        std::ranges::copy(page.values.values(), &image.values[{0, 0, slice}]);
        image.findings.add(page.findings);
    }
    return image;
}

}  // namespace chasm::io
