#include <fmt/format.h>

#include <cmath>
#include <set>

#include "filters/similarity.hpp"
#include "io/image_writer.hpp"
#include "pipeline/cli/tool_options.hpp"
#include "pipeline/own_files.hpp"

namespace chasm::cli {
namespace {

Volume<float> shifted_values(const Volume<double>& image, const Arguments& arguments) {
    double least = 0;
    for (const double value : image.values()) {
        least = std::isfinite(value) ? std::min(least, value) : least;
    }
    const double shift = arguments.has("--shift") && arguments.text("--shift").empty()
                             ? -least
                             : arguments.number("--shift", 0, -1e18, 1e18);
    Volume<float> values(image.size());
    std::ranges::transform(image.values(), values.values().begin(), [&](double value) {
        if (std::isfinite(value) && !(value + shift >= 0 && value + shift <= 1e18)) {
            throw Error(fmt::format(
                "{} has the value {}, but chi-square needs values from 0 to 1e18; give --shift to "
                "subtract the image's minimum of {}, or --shift N to add N to all",
                arguments.text("IMAGE"), value + shift, least));
        }
        return std::isfinite(value) ? static_cast<float>(value + shift) : NAN;
    });
    return values;
}

void write_similarity(const Arguments& arguments) {
    const pipeline::Machine machine =
        machine_for(pipeline::tool_config(overrides_from(arguments), {}, "in chasm similarity"));
    const std::filesystem::path output = arguments.text("--output");
    const std::filesystem::path stem =
        output.extension() == ".gz" ? output.stem().stem() : output.stem();
    const std::string extension = output.filename().string().substr(stem.string().size());
    const auto beside = [&](const std::string& suffix) {
        return output.parent_path() / (stem.string() + suffix + extension);
    };
    std::vector files{output, arguments.has("--neighbor")
                                  ? std::filesystem::path(arguments.text("--neighbor"))
                                  : beside("_neighbor")};
    for (int plane = 0; plane < 8 && arguments.has("--planes"); ++plane) {
        files.push_back(beside(fmt::format("_plane{}", plane)));
    }
    std::set<std::filesystem::path> distinct;
    for (const std::filesystem::path& file : files) {
        io::check_image_name(file);
        refuse_to_replace(file, {arguments.text("IMAGE")});
        if (!distinct.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(file)))
                 .second) {
            throw UsageError(fmt::format("two maps would go to {}; give --neighbor another name",
                                         file.string()));
        }
    }
    const io::Image image = read_aloud(arguments.text("IMAGE"));
    const std::size_t count = image.values.values().size();
    std::vector<float> minimum(count);
    std::vector<std::uint8_t> neighbor(count);
    std::vector<float> planes(arguments.has("--planes") ? 8 * count : 0);
    filters::chi_square_similarity(shifted_values(image.values, arguments), machine.execution,
                                   {minimum, neighbor, planes});
    const auto write = [&](const std::filesystem::path& path, auto values) {
        const pipeline::KeptFile kept(path, false);
        io::write_image(path, image.grid, values, {image.notes.forms});
        fmt::print("{}\n", path.string());
    };
    write(files[0], std::span<const float>(minimum));
    write(files[1], std::span<const std::uint8_t>(neighbor));
    for (std::size_t plane = 0; plane < planes.size() / count; ++plane) {
        write(files[2 + plane], std::span<const float>(planes).subspan(plane * count, count));
    }
}

}  // namespace

Command similarity_command() {
    return {"similarity",
            "Maps each pixel's chi-square distance to its most similar neighbor",
            {{"IMAGE", "", "An image or DICOM folder, taken slice by slice", Takes::one, true},
             {"--output", "FILE", "The map of the minimum, as .nii.gz, .nii, .nrrd, .mha or .tif",
              Takes::one, true},
             {"--neighbor", "FILE",
              "The map of which neighbor gives it, 0 to 7 in row order; by default beside the "
              "output, ending in _neighbor"},
             {"--planes", "",
              "Also writes each neighbor's map beside the output, ending in _plane0 to _plane7",
              Takes::nothing},
             {"--shift", "[N]", "Adds N to all values; without N, subtracts a negative minimum",
              Takes::one_or_none},
             set_option()},
            write_similarity};
}

}  // namespace chasm::cli
