#include "pipeline/results/export.hpp"

#include <fmt/format.h>

#include <numeric>

#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/exporter.hpp"
#include "pipeline/results/results.hpp"

namespace chasm::pipeline {
namespace {

void export_units(Exporter& exporter, Kind kind) {
    if (exporter.request.format != ExportFormat::csv || exporter.request.working_grid) {
        throw UsageError(fmt::format(
            "{} holds a map's units, which lie on no image; export it with --format csv alone",
            exporter.request.artifact.string()));
    }
    const StoredModel model = read_model(exporter.request.artifact, kind);
    const habitat::Map& map = model.map;
    const std::vector<int> columns = exporter.columns_among(map.feature_names);
    const std::vector<std::uint8_t>& habitats = model.habitats.unit_habitat;
    exporter.write_table("units.csv", [&](std::ostream& table) {
        table << "unit,row,column,hits,u_matrix" << (habitats.empty() ? "" : ",habitat");
        std::ranges::for_each(
            columns, [&](int column) { table << ',' << io::csv_cell(map.feature_names[column]); });
        for (int unit = 0; unit < map.rows * map.columns; ++unit) {
            table << fmt::format("\n{},{},{},{},{}{}", unit, unit / map.columns, unit % map.columns,
                                 map.trained.hits[unit], map.trained.u_matrix[unit],
                                 habitats.empty() ? "" : fmt::format(",{}", habitats[unit]));
            std::ranges::for_each(columns, [&](int column) {
                table << fmt::format(",{}",
                                     map.trained.weights[unit * map.feature_names.size() + column]);
            });
        }
    });
}

std::vector<std::filesystem::path> export_artifact(const ExportRequest& request) {
    Exporter exporter{request};
    const Kind kind = require_intact(request.artifact);
    if (kind == Kind::habitats) {
        export_labels(exporter);
    } else if (kind <= Kind::features) {
        export_features(exporter, kind);
    } else {
        export_units(exporter, kind);
    }
    return exporter.written;
}

std::vector<std::filesystem::path> export_study(const ExportRequest& request) {
    require_study(request.artifact);
    std::vector<std::filesystem::path> written;
    const Record record = finished_record(request.artifact, [](const auto& /*checked_later*/) {});
    for (const std::size_t index : record.labelled()) {
        const std::string& id = record.cases[index].id;
        ExportRequest own = request;
        own.output /= id;
        for (const char* name : {"features.h5", "habitats.h5"}) {
            own.artifact = request.artifact / "cases" / id / name;
            std::ranges::copy(export_artifact(own), std::back_inserter(written));
            own.features.clear();
        }
    }
    return written;
}

}  // namespace

std::filesystem::path Exporter::file(const std::string& name) {
    check_interrupt();
    if (name.find('/') != std::string::npos) {
        throw Error(fmt::format("{} is damaged (see /feature_names); make it again",
                                request.artifact.string()));
    }
    return written.emplace_back(request.output / name);
}

std::vector<int> Exporter::columns_among(const std::vector<std::string>& names) const {
    std::vector<int> columns(request.features.empty() ? names.size() : 0);
    std::iota(columns.begin(), columns.end(), 0);
    for (const std::string& name : request.features) {
        columns.push_back(static_cast<int>(std::ranges::find(names, name) - names.begin()));
        if (columns.back() == std::ssize(names)) {
            throw UsageError(fmt::format(R"({} has no feature "{}"; {})", request.artifact.string(),
                                         name, io::suggestion(name, names)));
        }
    }
    return columns;
}

void Exporter::write_table(const std::string& name,
                           const std::function<void(std::ostream&)>& fill) {
    io::StreamedFile target(file(name));
    fill(target.stream);
    target.stream << '\n';
    target.commit();
}

std::string voxel_cells(const Grid& grid, std::int64_t index) {
    const Index3 at = position_of(index, grid.size);
    const auto [x, y, z] = physical_point(grid, at);
    return fmt::format("{},{},{},{:.9g},{:.9g},{:.9g}", at.x, at.y, at.z, x, y, z);
}

std::vector<std::filesystem::path> export_files(const ExportRequest& request) {
    // All is written aside first, so that a refusal changes nothing.
    const io::TemporaryFolder stage(request.output);
    ExportRequest staged = request;
    staged.output = stage.path();
    const std::vector<std::filesystem::path> files = std::filesystem::is_directory(request.artifact)
                                                         ? export_study(staged)
                                                         : export_artifact(staged);
    std::vector<std::filesystem::path> targets;
    for (const std::filesystem::path& file : files) {
        const std::filesystem::path& target =
            targets.emplace_back(request.output / file.lexically_relative(stage.path()));
        if (!request.force && std::filesystem::exists(target) &&
            !io::have_same_bytes(file, target)) {
            throw UsageError(
                fmt::format("{} exists with other content, and would be replaced; choose another "
                            "--output, or replace it with --force",
                            target.string()));
        }
    }
    for (std::size_t at = 0; at < files.size(); ++at) {
        std::filesystem::create_directories(targets[at].parent_path());
        // A feature that is asked for twice is written once.
        if (std::filesystem::exists(files[at])) {
            std::filesystem::rename(files[at], targets[at]);
        }
    }
    return targets;
}

}  // namespace chasm::pipeline
