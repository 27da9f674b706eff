#include "io/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <regex>

#include <fmt/ranges.h>
#include "core/error.hpp"
#include "io/text.hpp"

namespace chasm::io {

Error truncated() {
    return Error("it is truncated or damaged; copy or export it again");
}

Grid grid_of_size(const std::array<double, 3>& size) {
    if (!(std::ranges::min(size) >= 1 && std::ranges::max(size) <= 0x1p30 &&
          size[0] * size[1] * size[2] <= 0x1p32)) {
        throw Error(
            "its header claims no voxels, or more than the limit of 2^32; check that the file is "
            "whole, or crop it");
    }
    return {{static_cast<int>(size[0]), static_cast<int>(size[1]), static_cast<int>(size[2])}};
}

void set_axes(Grid& grid, const std::array<std::array<double, 3>, 3>& steps) {
    for (int axis = 0; axis < 3; ++axis) {
        const auto [x, y, z] = steps.at(axis);
        const double length = grid.spacing.at(axis) = std::sqrt(x * x + y * y + z * z);
        if (!(length >= 1e-9 && length <= 1e9 && std::abs(grid.origin.at(axis)) <= 1e12)) {
            throw Error("its spacing, origin or direction is not usable; correct its header");
        }
        for (int row = 0; row < 3; ++row) {
            grid.direction.at(3 * row + axis) = steps.at(axis).at(row) / length + 0.0;
        }
    }
    for (int axis = 0; axis < 3; ++axis) {
        double cosine = 0;
        for (int row = 0; row < 3; ++row) {
            cosine +=
                grid.direction.at(3 * row + axis) * grid.direction.at(3 * row + (axis + 1) % 3);
        }
        if (std::abs(cosine) > 1e-3) {
            throw Error(
                "its grid is sheared: the axes are not at right angles, as after a gantry tilt; "
                "resample it onto a rectangular grid");
        }
    }
}

double millimetres_in(std::string_view unit, Findings& findings) {
    for (const auto& [spellings, length] :
         {std::pair{"|pixel|pixels|mm|millimet(er|re)s?", 1.0},
          {"m|met(er|re)s?", 1e3},
          {"cm|centimet(er|re)s?", 10},
          {R"((u|µ|μ|\xb5|\\u00b5|&#181;|&#xb5;)m|microns?|micromet(er|re)s?)", 1e-3},
          {"nm|nanomet(er|re)s?", 1e-6},
          {"in|inch(es)?", 25.4}}) {
        if (std::regex_match(lower_case(trimmed(unit.substr(0, 40))), std::regex(spellings))) {
            return length;
        }
    }
    findings.doubt(Doubt::no_spacing,
                   fmt::format("its unit of length {} is unknown; correct its header",
                               in_quotes(unit.substr(0, 40))));
    return 1;
}

std::pair<std::int64_t, std::int64_t> chosen_volumes(const ImageChoice& choice, double volumes,
                                                     const std::vector<std::string>& captions) {
    if (choice.all_volumes && volumes > 10000) {
        throw Error("it holds more volumes than the limit of 10,000; check that it is a series");
    }
    if (choice.all_volumes || (choice.if_several && volumes == 1)) {
        return {0, static_cast<std::int64_t>(volumes)};
    }
    if (choice.volume ? *choice.volume < volumes : volumes <= 1) {
        return {choice.volume.value_or(0), choice.volume.value_or(0) + 1};
    }
    if (choice.if_several) {
        throw Error(
            fmt::format("it holds {} volumes, which do not match the image's; save the one that "
                        "you mean as a mask of its own",
                        volumes));
    }
    std::vector<std::string> listed;
    for (const std::string& caption :
         std::span(captions).first(std::min<std::size_t>(captions.size(), 200))) {
        listed.push_back(fmt::format("{}: {}", listed.size(), caption));
    }
    throw Error(fmt::format(
        R"(it holds {} volume{}{}; choose one with "volume", from 0 to {}{})", volumes,
        volumes == 1 ? "" : "s",
        listed.empty() ? "" : fmt::format(" ({})", fmt::join(listed, ", ")), volumes - 1,
        volumes > 1 ? R"(, or if it is DCE, give a channel a "kinetic" map of it)" : ""));
}

std::int64_t chosen_volume(const ImageChoice& choice, double volumes) {
    if (choice.all_volumes && volumes > 1) {
        throw Error("a series is not read from this format; save it as NIfTI or NRRD");
    }
    return chosen_volumes(choice, volumes).first;
}

std::vector<std::string> captions_of_times(const std::vector<double>& times_s) {
    std::vector<std::string> captions(times_s.size());
    std::ranges::transform(times_s, captions.begin(),
                           [](double time) { return fmt::format("{:.4g} s", time); });
    return captions;
}

void check_plausible_size(const std::filesystem::path& path, double bytes, bool compressed) {
    double stored = 0;
    for (const std::filesystem::path& file : source_files(path)) {
        stored += static_cast<double>(std::filesystem::file_size(file));
    }
    // Deflate shrinks by 1,032 at most, and a voxel can take as little as a bit.
    if (bytes > stored * (compressed ? 8 * 1032 : 1)) {
        throw Error(
            "it is too short for the size in its header, so it is truncated or its data file is "
            "missing; copy or export it again");
    }
}

std::string opening_of(const std::filesystem::path& path, std::size_t bytes) {
    std::string opening(bytes, '\0');
    opening.resize(std::ifstream(path, std::ios::binary)
                       .read(opening.data(), static_cast<std::streamsize>(bytes))
                       .gcount());
    return opening;
}

}  // namespace chasm::io
