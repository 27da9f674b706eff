#include <fmt/format.h>

#include <cmath>

#include "io/csv.hpp"
#include "io/image_writer.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/exporter.hpp"
#include "pipeline/results/pictures.hpp"

namespace chasm::pipeline {
namespace {

std::string direction_suffix(const FeatureLayout& layout, int direction) {
    if (layout.steps.empty()) {
        return "";
    }
    const Index3 step = layout.steps[direction];
    return fmt::format("__step_{}_{}_{}", step.x, step.y, step.z);
}

void write_feature_table(Exporter& exporter, const FeatureReader& reader, int direction,
                         const std::vector<int>& columns) {
    const FeatureLayout& layout = reader.layout();
    exporter.write_table(
        "features" + direction_suffix(layout, direction) + ".csv", [&](std::ostream& table) {
            table << voxel_header;
            std::ranges::for_each(
                columns, [&](int column) { table << ',' << io::csv_cell(layout.names[column]); });
            reader.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
                check_interrupt();
                std::vector<float> rows(voxels.size() * layout.names.size());
                reader.read_rows(direction, first, rows);
                for (std::size_t row = 0; row < voxels.size(); ++row) {
                    table << '\n' << voxel_cells(layout.grid, voxels[row]);
                    for (const int column : columns) {
                        const float value = rows[row * layout.names.size() + column];
                        table << (std::isnan(value) ? "," : fmt::format(",{}", value));
                    }
                }
            });
        });
}

/// One window for all slices, so that they compare.
void write_slices(Exporter& exporter, const std::string& stem, const Volume<float>& map,
                  report::Window window) {
    const Index3 size{map.size().x, map.size().y, 1};
    std::vector<std::uint8_t> shades(voxel_count(size));
    for (int z = 0; z < map.size().z; ++z) {
        std::ranges::transform(map.values().subspan(z * shades.size(), shades.size()),
                               shades.begin(), [=](float value) { return window.shade(value); });
        if (std::ranges::max(shades) > 0) {
            io::write_image<std::uint8_t>(exporter.file(fmt::format("{}_z{:04}.png", stem, z)),
                                          {size}, shades);
        }
    }
}

}  // namespace

void export_features(Exporter& exporter, Kind kind) {
    const ExportRequest& request = exporter.request;
    const FeatureReader reader(request.artifact, kind);
    const FeatureLayout& layout = reader.layout();
    const std::vector<int> columns = exporter.columns_among(layout.names);
    const habitat::Overlay overlay = exporter.onto_wanted_grid(reader.overlay());
    std::string windows = "map,black,white";
    for (int direction = 0; direction < std::max(static_cast<int>(layout.steps.size()), 1);
         ++direction) {
        if (request.format == ExportFormat::csv) {
            write_feature_table(exporter, reader, direction, columns);
            continue;
        }
        for (const int column : columns) {
            const std::string stem = layout.names[column] + direction_suffix(layout, direction);
            const Volume<float> part =
                std::move(reader.read_maps(direction, layout.picture, {column}).front());
            const Volume<float> map = overlay.of(part, NAN);
            if (request.format == ExportFormat::png) {
                const report::Window window = report::window_for(part.values(), 0);
                write_slices(exporter, stem, map, window);
                windows += fmt::format("\n{},{},{}", io::csv_cell(stem), window.low, window.high);
            } else {
                exporter.write_volume(stem, overlay.input_grid, map);
            }
        }
    }
    if (request.format == ExportFormat::png) {
        exporter.write_table("windows.csv", [&](std::ostream& table) { table << windows; });
    }
}

}  // namespace chasm::pipeline
