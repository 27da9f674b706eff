#pragma once

#include <fstream>

#include "io/image_writer.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/record.hpp"
#include "pipeline/results/export.hpp"

namespace chasm::pipeline {

/// What the exports of each kind of artifact share.
struct Exporter {
    const ExportRequest& request;
    std::vector<std::filesystem::path> written = {};

    /// The path for a new file.
    std::filesystem::path file(const std::string& name);
    /// Writes it in the volume format asked for.
    template <class T>
    void write_volume(const std::string& stem, const Grid& grid, const Volume<T>& volume) {
        io::write_image(
            file(stem + (request.format == ExportFormat::nrrd ? ".nrrd" : ".nii.gz")), grid,
            volume.values(),
            {request.working_grid ? io::NiftiForms{} : forms_in(request.artifact.parent_path())});
    }
    /// Onto the grid asked for.
    habitat::Overlay onto_wanted_grid(habitat::Overlay overlay) const {
        if (request.working_grid) {
            overlay.input_grid = overlay.grid;
            overlay.input_region = {};
        }
        return overlay;
    }
    /// The places of the chosen features among `names`. Throws UsageError for an unknown one.
    std::vector<int> columns_among(const std::vector<std::string>& names) const;
    /// Writes a CSV file whose lines `fill` gives to the stream.
    void write_table(const std::string& name, const std::function<void(std::ostream&)>& fill);
};

/// The cells of voxel_header for one voxel.
std::string voxel_cells(const Grid& grid, std::int64_t index);
inline constexpr const char* voxel_header = "x,y,z,x_mm,y_mm,z_mm";

void export_features(Exporter& exporter, Kind kind);
void export_labels(Exporter& exporter);

}  // namespace chasm::pipeline
