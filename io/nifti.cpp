#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "io/formats.hpp"
#include "io/gzip.hpp"
#include "io/text.hpp"

namespace chasm::io {
namespace {

template <class T>
double value_at(const char* bytes, bool swapped) {
    std::array<char, sizeof(T)> copy{};
    std::memcpy(copy.data(), bytes, sizeof(T));
    if (swapped) {
        std::ranges::reverse(copy);
    }
    return static_cast<double>(std::bit_cast<T>(copy));
}

/// Either version's header. Fields are found by their offsets in NIfTI-1 and in NIfTI-2.
struct Header {
    std::array<char, 540> bytes{};
    bool second = false;
    bool swapped = false;

    template <class First, class Second>
    double field(std::size_t in_first, std::size_t in_second, std::size_t index = 0) const {
        return second ? value_at<Second>(&bytes.at(in_second + index * sizeof(Second)), swapped)
                      : value_at<First>(&bytes.at(in_first + index * sizeof(First)), swapped);
    }
    double real(std::size_t in_first, std::size_t in_second, std::size_t index = 0) const {
        return field<float, double>(in_first, in_second, index);
    }
    double dim(int axis) const {
        const auto stored = [&](int index) {
            return field<std::int16_t, std::int64_t>(40, 16, index);
        };
        return axis <= stored(0) ? stored(axis) : 1;
    }
    double pixdim(int axis) const { return real(76, 104, axis); }
    double form_code(int which) const { return field<std::int16_t, std::int32_t>(252, 344, which); }
    double units() const {
        return static_cast<int>(field<std::uint8_t, std::int32_t>(123, 500)) & 7;
    }
    double millimetres() const { return units() == 1 ? 1000 : (units() == 3 ? 0.001 : 1); }
    std::string_view magic() const { return {&bytes.at(second ? 4 : 344), 4}; }
    bool one_file() const { return magic() == std::string_view(second ? "n+2" : "n+1", 4); }
    /// Without a mark it is the header of Analyze, which NIfTI-1 extends.
    bool is_nifti() const {
        return one_file() || magic() == std::string_view(second ? "ni2" : "ni1", 4);
    }
    double data_offset() const {
        return std::max(field<float, std::int64_t>(108, 168),
                        one_file() ? (second ? 544.0 : 352.0) : 0);
    }
    double volumes() const {
        return std::max(dim(4), 1.0) * std::max(dim(5), 1.0) * std::max(dim(6), 1.0) *
               std::max(dim(7), 1.0);
    }
};

/// The steps along the three axes and then the origin, in RAS.
using Affine = std::array<std::array<double, 3>, 4>;

Affine qform_of(const Header& header) {
    const bool stored = header.form_code(0) > 0;
    const auto part = [&](int index) { return stored ? header.real(256, 352, index) : 0; };
    const double rest = 1 - (part(0) * part(0) + part(1) * part(1) + part(2) * part(2));
    const double a = rest < 1e-7 ? 0 : std::sqrt(rest);
    const double norm = rest < 1e-7 ? std::sqrt(1 - rest) : 1;
    const double b = part(0) / norm;
    const double c = part(1) / norm;
    const double d = part(2) / norm;
    Affine affine{{{a * a + b * b - c * c - d * d, 2 * (b * c + a * d), 2 * (b * d - a * c)},
                   {2 * (b * c - a * d), a * a + c * c - b * b - d * d, 2 * (c * d + a * b)},
                   {2 * (b * d + a * c), 2 * (c * d - a * b), a * a + d * d - b * b - c * c},
                   {part(3), part(4), part(5)}}};
    for (int axis = 0; axis < 3; ++axis) {
        const double length = header.pixdim(axis + 1) == 0 ? 1 : std::abs(header.pixdim(axis + 1));
        // Without either form the axes are taken as LPS, as ITK takes them.
        const bool flipped = stored ? axis == 2 && header.pixdim(0) < 0 : axis < 2;
        for (double& step : affine.at(axis)) {
            step *= flipped ? -length : length;
        }
    }
    return affine;
}

Affine sform_of(const Header& header) {
    Affine affine{};
    for (int entry = 0; entry < 12; ++entry) {
        affine.at(entry % 4).at(entry / 4) = header.real(280, 400, entry);
    }
    // Some writers give a single slice no third axis.
    if (header.dim(3) == 1 && affine[2] == std::array<double, 3>{}) {
        affine[2] = qform_of(header)[2];
    }
    return affine;
}

Grid placed(Grid grid, Affine affine, const Header& header) {
    const double millimetres = header.millimetres();
    for (auto& [x, y, z] : affine) {
        x = 0 - x * millimetres;
        y = 0 - y * millimetres;
        z *= millimetres;
    }
    grid.origin = affine[3];
    set_axes(grid, {affine[0], affine[1], affine[2]});
    return grid;
}

/// The unit, the two codes, four of pixdim, and then the qform's six numbers and the sform's
/// twelve.
NiftiForms forms_of(const Header& header) {
    NiftiForms forms{header.units(), header.form_code(0), header.form_code(1)};
    for (int index = 0; index < 22; ++index) {
        const double value = index < 4 ? header.pixdim(index) : header.real(256, 352, index - 4);
        forms.push_back(std::isfinite(value) ? value : 0);
    }
    return forms;
}

std::optional<Grid> placed_if_sound(const Grid& size, const Affine& affine,
                                    const Header& header) try {
    return placed(size, affine, header);
} catch (const Error&) {
    return std::nullopt;
}

void read_geometry(const Header& header, Image& image) {
    const Grid size = grid_of_size({header.dim(1), header.dim(2), header.dim(3)});
    const bool has_sform = header.form_code(1) > 0;
    const std::optional<Grid> by_qform =
        header.form_code(0) > 0 ? placed_if_sound(size, qform_of(header), header) : std::nullopt;
    image.notes.bare = !has_sform && header.form_code(0) <= 0;
    if (image.notes.bare || header.millimetres() != 1) {
        image.notes.forms = forms_of(header);
    }
    if (has_sform && by_qform && !placed_if_sound(size, sform_of(header), header)) {
        image.grid = *by_qform;
        image.notes.forms = forms_of(header);
        image.findings.doubt(
            Doubt::nifti_forms,
            "its sform is sheared or unusable, and so at odds with its qform; resample it onto a "
            "rectangular grid, as after a gantry tilt, or make the two equal");
        return;
    }
    image.grid = placed(size, has_sform ? sform_of(header) : qform_of(header), header);
    if (!has_sform || !by_qform) {
        return;
    }
    const Grid& other = *by_qform;
    double apart = 0;
    for_each_voxel({{}, {2, 2, 2}}, [&](Index3 side) {
        const Index3 corner{side.x * size.size.x, side.y * size.size.y, side.z * size.size.z};
        const auto at = voxel_position(image.grid, physical_point(other, corner));
        apart =
            std::max(apart, portable::length(at[0] - corner.x, at[1] - corner.y, at[2] - corner.z));
    });
    if (apart > 0.05) {
        image.notes.forms = forms_of(header);
    }
    if (apart > 0.5) {
        // As in ITK and 3D Slicer, an sform that is not the scanner's gives way.
        const bool scanner = header.form_code(1) == 1;
        image.notes.other_grid = scanner ? other : image.grid;
        image.grid = scanner ? image.grid : other;
    }
}

/// Writers leave a step of 1 where they know none, and converters that of the pulses, which is far
/// under a second.
std::vector<double> times_of(const Header& header) {
    const int unit = static_cast<int>(header.field<std::uint8_t, std::int32_t>(123, 500)) & 56;
    const double step = header.pixdim(4) * (unit == 8 ? 1 : (unit == 16 ? 1e-3 : 0));
    const bool is_known = step >= 1 && step < 1e5 && header.pixdim(4) != 1 &&
                          header.dim(4) == header.volumes() && header.volumes() <= 10000;
    std::vector<double> times(is_known ? static_cast<std::size_t>(header.volumes()) : 0);
    for (std::size_t volume = 0; volume < times.size(); ++volume) {
        times[volume] = step * static_cast<double>(volume);
    }
    return times;
}

bool is_scaled(const Header& header) {
    const double slope = header.real(112, 176);
    return std::isfinite(slope) && slope != 0 && (slope != 1 || header.real(116, 184) != 0);
}

void apply_scale(const Header& header, std::span<double> values) {
    const double slope = header.real(112, 176);
    const double intercept = header.real(116, 184);
    for (double& value : is_scaled(header) ? values : std::span<double>()) {
        value = value * slope + (std::isfinite(intercept) ? intercept : 0);
    }
}

/// Returns whether the file had that many.
template <class T>
bool pass_values(Unpacker& file, const Header& header, std::int64_t count, VoxelSink& sink) {
    constexpr std::int64_t most = 1 << 16;
    std::vector<T> stored;
    std::vector<double> values;
    for (std::int64_t first = 0; first < count; first += most) {
        stored.resize(std::min(most, count - first));
        if (!file.read(stored.data(), stored.size() * sizeof(T))) {
            return false;
        }
        if constexpr (std::is_constructible_v<Piece, std::span<const T>>) {
            if (!header.swapped && !is_scaled(header)) {
                sink.write(first, std::span<const T>(stored));
                continue;
            }
        }
        values.resize(stored.size());
        std::ranges::transform(stored, values.begin(), [swapped = header.swapped](const T& value) {
            return value_at<T>(reinterpret_cast<const char*>(&value), swapped);
        });
        apply_scale(header, values);
        sink.write(first, std::span<const double>(values));
    }
    return true;
}

struct StoredType {
    int code;
    int bytes;
    VoxelType type;
    bool (*pass)(Unpacker&, const Header&, std::int64_t, VoxelSink&);
};

template <class T>
constexpr StoredType voxel_type(int code) {
    return {code, sizeof(T), voxel_type_of<T>(), pass_values<T>};
}

constexpr std::array voxel_types{voxel_type<std::uint8_t>(2),    voxel_type<std::int16_t>(4),
                                 voxel_type<std::int32_t>(8),    voxel_type<float>(16),
                                 voxel_type<double>(64),         voxel_type<std::int8_t>(256),
                                 voxel_type<std::uint16_t>(512), voxel_type<std::uint32_t>(768),
                                 voxel_type<std::int64_t>(1024), voxel_type<std::uint64_t>(1280)};

std::optional<Header> read_header(const std::filesystem::path& path) {
    Unpacker file(path);
    Header header;
    if (!file.read(header.bytes.data(), 348)) {
        return std::nullopt;
    }
    const double forwards = value_at<std::int32_t>(header.bytes.data(), false);
    header.swapped = forwards != 348 && forwards != 540;
    const double length = value_at<std::int32_t>(header.bytes.data(), header.swapped);
    header.second = length == 540 && file.read(&header.bytes[348], 540 - 348);
    return length == 348 || header.second ? std::optional(header) : std::nullopt;
}

/// Of a .hdr and .img pair, the one with that extension.
std::filesystem::path half_of(const std::filesystem::path& path, const std::string& extension) {
    for (const std::filesystem::path& file : source_files(path)) {
        if (const std::string name = lower_case(file.string());
            name.ends_with(extension) || name.ends_with(extension + ".gz")) {
            return file;
        }
    }
    return path;
}

/// ITK reads Analyze and color NIfTI, and would fill what a short file lacks with zeros.
void check_whole(const Header& header, Unpacker& file) {
    const double bytes = header.dim(1) * header.dim(2) * header.dim(3) * header.volumes() *
                         header.field<std::int16_t, std::int16_t>(72, 14) / 8;
    if (static_cast<double>(file.finish()) < header.data_offset() + bytes) {
        throw truncated();
    }
}

}  // namespace

std::optional<Image> read_nifti(const std::filesystem::path& path, const ImageChoice& choice,
                                VoxelSink& sink) {
    const std::optional<Header> header = read_header(half_of(path, ".hdr"));
    if (!header) {
        return std::nullopt;
    }
    Unpacker file(header->one_file() ? path : half_of(path, ".img"));
    const auto* type = std::ranges::find(
        voxel_types, header->field<std::int16_t, std::int16_t>(70, 12), &StoredType::code);
    if (!header->is_nifti() || type == voxel_types.end()) {
        check_whole(*header, file);
        Image image = read_with_itk(path, choice);
        // SPM keeps a scale where NIfTI does, which ITK passes over.
        if (!header->is_nifti()) {
            apply_scale(*header, image.values.values());
        }
        return image;
    }
    Image image;
    read_geometry(*header, image);
    image.notes.stored_type = is_scaled(*header) ? VoxelType::float64 : type->type;
    image.notes.is_volume = header->field<std::int16_t, std::int64_t>(40, 16) > 2;
    const double volumes = header->volumes();
    const double bytes = static_cast<double>(voxel_count(image.grid.size)) * type->bytes;
    image.notes.times_s = times_of(*header);
    const auto [first, end] =
        chosen_volumes(choice, volumes, captions_of_times(image.notes.times_s));
    const double offset = header->data_offset() + bytes * static_cast<double>(first);
    check_plausible_size(path, (file.compressed() ? 8 : 1) * bytes * volumes, file.compressed());
    if (choice.header_only) {
        return image;
    }
    bool is_whole = offset < 0x1p50 && file.seek(static_cast<std::int64_t>(offset));
    for (std::int64_t volume = first; volume < end && is_whole; ++volume) {
        sink.begin(image.grid, image.has_geometry);
        is_whole = type->pass(file, *header, voxel_count(image.grid.size), sink);
    }
    if (!is_whole || file.finish() < 0) {
        throw truncated();
    }
    return image;
}

void amend_nifti_header(std::string& header, Index3 size, const NiftiForms& forms) {
    const auto set = [&](std::size_t offset, auto value) {
        std::memcpy(&header.at(offset), &value, sizeof value);
    };
    for (int axis = 0; axis < 3; ++axis) {
        set(42 + 2 * axis, static_cast<std::int16_t>(size[axis]));
    }
    if (forms.size() != nifti_form_fields) {
        return;
    }
    set(123, static_cast<std::uint8_t>(std::clamp(forms.at(0), 0.0, 7.0)));
    for (int which = 0; which < 2; ++which) {
        set(252 + 2 * which,
            static_cast<std::int16_t>(std::clamp(forms.at(1 + which), 0.0, 255.0)));
    }
    for (int index = 0; index < 22; ++index) {
        set(index < 4 ? 76 + 4 * index : 240 + 4 * index, static_cast<float>(forms.at(3 + index)));
    }
}

}  // namespace chasm::io
