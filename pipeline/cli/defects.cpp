#include <fmt/format.h>

#include <set>

#include "clustering/runs.hpp"
#include "filters/mald.hpp"
#include "io/atomic_file.hpp"
#include "io/csv.hpp"
#include "io/image_writer.hpp"
#include "pipeline/cli/tool_options.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/study/case_images.hpp"

namespace chasm::cli {
namespace {

std::vector<std::string> mald_methods() {
    return {"integral", "running", "direct"};
}

Mask defects_in(const Volume<double>& image, const filters::MaldSettings& settings,
                const Execution& execution) {
    Mask defects(image.size());
    const auto is_byte = [](double value) {
        return value >= 0 && value <= 255 && value == static_cast<int>(value);
    };
    if (std::ranges::all_of(image.values(), is_byte)) {
        Volume<std::uint8_t> bytes(image.size());
        std::ranges::copy(image.values(), bytes.values().begin());
        filters::find_defects(bytes, settings, execution, defects);
    } else {
        filters::find_defects(image, settings, execution, defects);
    }
    return defects;
}

/// A line for each connected defect, corners touching.
std::string defect_rows(const std::string& image, const Mask& defects) {
    struct Defect {
        std::array<double, 3> sums{};
        Index3 low{INT32_MAX, INT32_MAX, 0};
        Index3 end;
    };
    const clustering::Runs runs(defects);
    const clustering::Pieces pieces = find_pieces(runs, clustering::Linking::any_label_by_corners);
    std::vector<Defect> found(pieces.voxels.size());
    runs.for_each([&](std::int64_t run, Index3 first) {
        auto& [sums, low, end] = found[pieces.of_run[run]];
        const double length = runs[run].end - first.x;
        sums = {sums[0] + length * (first.x + (length - 1) / 2), sums[1] + length * first.y,
                sums[2] + length * first.z};
        low = {std::min(low.x, first.x), std::min(low.y, first.y), 0};
        end = {std::max(end.x, runs[run].end), std::max(end.y, first.y + 1), 0};
    });
    std::string rows;
    for (std::size_t piece = 0; piece < found.size(); ++piece) {
        const auto& [sums, low, end] = found[piece];
        const auto pixels = static_cast<double>(pieces.voxels[piece]);
        rows += fmt::format("{},{},{:.2f},{:.2f},{:g},{},{},{},{},{}\n", io::csv_cell(image),
                            piece + 1, sums[0] / pixels, sums[1] / pixels, sums[2] / pixels,
                            pieces.voxels[piece], low.x, low.y, end.x - low.x, end.y - low.y);
    }
    return rows;
}

filters::MaldSettings mald_settings(const Arguments& arguments, const Execution& execution) {
    filters::MaldSettings settings;
    settings.width = static_cast<int>(arguments.whole("--width", settings.width, 1, 65536));
    settings.gap = static_cast<int>(arguments.whole("--gap", settings.gap, 0, 65536));
    settings.edge = arguments.number("--edge", settings.edge, 0, 1e30);
    settings.threshold = arguments.number("--threshold", settings.threshold, 0, 1e30);
    settings.method = arguments.text("--method") == "running" ? filters::MaldMethod::running
                                                              : filters::MaldMethod::integral;
    if (arguments.has("--clean")) {
        if (arguments.has("--edge") && arguments.has("--threshold")) {
            throw UsageError(
                "--clean has no effect with both --edge and --threshold; leave one out");
        }
        std::vector<Volume<double>> clean;
        std::ranges::transform(arguments.all("--clean"), std::back_inserter(clean),
                               [](const std::string& path) { return read_aloud(path).values; });
        settings.edge =
            arguments.has("--edge") ? settings.edge : filters::edge_for(clean, settings, execution);
        settings.threshold = arguments.has("--threshold")
                                 ? settings.threshold
                                 : filters::threshold_for(clean, settings, execution);
        pipeline::say(fmt::format("from the defect-free samples: --edge {} --threshold {}",
                                  settings.edge, settings.threshold));
    }
    return settings;
}

void find_all_defects(const Arguments& arguments) {
    std::vector<pipeline::Override> overrides = overrides_from(arguments);
    if (arguments.text("--method") == "direct") {
        overrides.insert(overrides.begin(), {"backend", "reference"});
    }
    const pipeline::Machine machine =
        machine_for(pipeline::tool_config(overrides, {}, "in chasm defects"));
    const Execution& execution = machine.execution;
    if (arguments.has("--method") &&
        (arguments.text("--method") == "direct") != (execution.backend == Backend::reference)) {
        throw UsageError(
            "direct sums are the reference back end, and the other methods are not; give only one "
            "of --method and the back end");
    }
    const std::vector<std::string> images = arguments.all("IMAGE");
    const std::filesystem::path output = arguments.text("--output");
    const bool one_file =
        images.size() == 1 && output.has_extension() && !std::filesystem::is_directory(output);
    if (one_file) {
        io::check_image_name(output);
    }
    std::set<std::string> stems;
    for (const std::string& path : images) {
        if (!stems.insert(pipeline::id_from_file(path)).second) {
            throw UsageError(
                fmt::format("{} has the name of another image, so their masks would too; rename "
                            "one, or run them apart",
                            path));
        }
    }
    const filters::MaldSettings settings = mald_settings(arguments, execution);
    std::string table = "image,defect,x,y,z,pixels,left,top,width,height\n";
    Problems problems;
    for (const std::string& path : images) {
        problems.attempt([&] {
            const io::Image image = read_aloud(path);
            if (image.grid.size.x <= 2 * (settings.width + settings.gap)) {
                pipeline::say(
                    fmt::format("warning: {} is narrower than both sides of a pixel, so nothing is "
                                "inspected; lower --width",
                                path));
            }
            const bool picture = !image.has_geometry && image.grid.size.z == 1;
            const std::filesystem::path file =
                one_file ? output
                         : output / (pipeline::id_from_file(path) +
                                     (picture ? "_defects.png" : "_defects.nii.gz"));
            refuse_to_replace(file, images);
            refuse_to_replace(file, arguments.all("--clean"));
            Mask defects = defects_in(image.values, settings, execution);
            table += defect_rows(path, defects);
            if (file.extension() == ".png") {
                std::ranges::replace(defects.values(), 1, 255);
            }
            const pipeline::KeptFile kept(file, false);
            io::write_image<std::uint8_t>(file, image.grid, defects.values(), {image.notes.forms});
        });
    }
    fmt::print("{}", table);
    if (!one_file) {
        const pipeline::KeptFile kept(output / "defects.csv", false);
        io::write_text(output / "defects.csv", table);
    }
    problems.throw_if_any<Error>();
}

}  // namespace

Command defects_command() {
    return {
        "defects",
        "Finds dark dots by moving average with local difference (MALD), and prints their table",
        {{"IMAGE", "", "The images to inspect", Takes::many, true},
         {"--output", "FILE|DIR", "One image's mask, or a folder for all masks and defects.csv",
          Takes::one, true},
         {"--width", "N", "The pixels in the mean on each side; 32 by default"},
         {"--gap", "N", "The pixels between those and the centre; 5 by default"},
         {"--edge", "T",
          "Sides that differ by this much mark an edge, which is passed over; 5 by default"},
         {"--threshold", "T", "How far below its sides a defect lies; 30 by default"},
         {"--clean", "FILE",
          "A defect-free sample to derive --edge and --threshold from; repeatable", Takes::many},
         {"--method", "NAME", "How sums are formed; all give the same masks", Takes::one, false,
          mald_methods()},
         set_option()},
        find_all_defects};
}

}  // namespace chasm::cli
