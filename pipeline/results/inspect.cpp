#include "pipeline/results/inspect.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "habitat/trust.hpp"
#include "io/text.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/lineage.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::pipeline {
namespace {

struct Statistics {
    double count = 0;
    double mean = 0;
    double squares = 0;
    double low = INFINITY;
    double high = -INFINITY;

    void add(double value) {
        if (!std::isnan(value)) {
            const double step = value - mean;
            mean += step / ++count;
            squares += step * (value - mean);
            low = std::min(low, value);
            high = std::max(high, value);
        }
    }
};

Json feature_statistics(const FeatureReader& reader) {
    const FeatureLayout& layout = reader.layout();
    const int directions = std::max(static_cast<int>(layout.steps.size()), 1);
    std::vector<Statistics> columns(layout.names.size());
    reader.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
        check_interrupt();
        std::vector<float> rows(voxels.size() * columns.size());
        for (int direction = 0; direction < directions; ++direction) {
            reader.read_rows(direction, first, rows);
            for (auto value = rows.begin(); value != rows.end();) {
                std::ranges::for_each(columns, [&](Statistics& column) { column.add(*value++); });
            }
        }
    });
    Json features;
    for (const Statistics& column : columns) {
        features.push_back(
            {{"name", layout.names[features.size()]},
             {"min", column.low},
             {"max", column.high},
             {"mean", column.count > 0 ? column.mean : NAN},
             {"sd", std::sqrt(column.squares / column.count)},
             {"missing", layout.voxels * directions - static_cast<std::int64_t>(column.count)}});
    }
    return features;
}

void add_map(const ArtifactReader& artifact, Json& facts) {
    const StoredModel model = read_model(artifact);
    const habitat::Map& map = model.map;
    facts.update({{"feature_names", map.feature_names},
                  {"quantization_error", map.trained.quantization_error.back()},
                  {"topographic_error", map.trained.topographic_error}});
    if (artifact.provenance().kind == Kind::model) {
        const clustering::Habitats& habitats = model.habitats;
        facts["notes"] = travel_notes(model);
        facts["notes"]["training"].erase("scans");
        std::vector<std::int64_t> voxels(habitats.count);
        for (std::size_t unit = 0; unit < map.trained.hits.size(); ++unit) {
            voxels[habitats.unit_habitat[unit] - 1] += map.trained.hits[unit];
        }
        facts["habitat_voxels"] = voxels;
    }
}

Json inspect_artifact(const std::filesystem::path& path) try {
    const Kind kind = require_intact(path);
    const ArtifactReader artifact(path, kind);
    Json facts{{"path", path.string()},
               {"intact", true},
               {"kind", kind_name(kind)},
               {"format", artifact.format()},
               {"settings", artifact.provenance().settings},
               {"fingerprint", artifact.fingerprint()},
               {"checksum", artifact.file().text("/", "checksum")}};
    for (const std::string& name : artifact.file().datasets()) {
        facts["shapes"][name] = artifact.file().shape(name);
    }
    if (kind == Kind::som || kind == Kind::model) {
        add_map(artifact, facts);
        return facts;
    }
    for (const std::string name : {"grid", "input_grid"}) {
        const Grid grid = artifact.read_grid("/" + name);
        facts[name] = {{"size", {grid.size.x, grid.size.y, grid.size.z}},
                       {"spacing", grid.spacing},
                       {"origin", grid.origin},
                       {"direction", grid.direction}};
    }
    if (kind == Kind::habitats) {
        facts["habitat_voxels"] = habitat::tally(HabitatReader(path).summary()).habitat_voxels;
    } else {
        facts["features"] = feature_statistics(FeatureReader(path, kind));
    }
    return facts;
} catch (const Error& error) {
    return {{"path", path.string()}, {"intact", false}, {"error", error.what()}};
}

std::string grid_text(const Json& grid) {
    const auto numbers = [&](const char* key) { return grid[key].get<std::vector<double>>(); };
    return fmt::format("{} voxels of {:.6g} mm from ({:.6g}), direction [{:.3g}]",
                       fmt::join(numbers("size"), " x "), fmt::join(numbers("spacing"), " x "),
                       fmt::join(numbers("origin"), ", "), fmt::join(numbers("direction"), " "));
}

std::string artifact_line(const Json& facts) {
    if (facts["intact"] == false) {
        return fmt::format("{}: NOT INTACT: {}\n", facts["path"].get<std::string>(),
                           facts["error"].get<std::string>());
    }
    return fmt::format(
        "{}: {}, intact{}{}\n", facts["path"].get<std::string>(), facts["kind"].get<std::string>(),
        facts.value("left_over", false) ? ", left over from an earlier run" : "",
        facts.contains("habitat_voxels") ? ", habitat voxels " + facts["habitat_voxels"].dump()
                                         : "");
}

std::string artifact_text(const Json& facts) {
    std::string text = artifact_line(facts);
    if (facts["intact"] == false) {
        return text;
    }
    for (const char* key : {"grid", "input_grid"}) {
        text += facts.contains(key) ? fmt::format("{}: {}\n", key, grid_text(facts[key])) : "";
    }
    for (const char* key :
         {"format", "checksum", "fingerprint", "quantization_error", "topographic_error"}) {
        text += facts.contains(key) ? fmt::format("{}: {}\n", key, facts[key].dump()) : "";
    }
    for (const char* section : {"shapes", "settings", "notes"}) {
        if (!facts.contains(section)) {
            continue;
        }
        text += fmt::format("\n{}:\n", section);
        for (const auto& [name, value] : facts[section].items()) {
            text += fmt::format("  {:<22}{}\n", name, value.dump());
        }
    }
    if (facts.contains("features")) {
        constexpr const char* row = "  {:<40}{:>13}{:>13}{:>13}{:>13}{:>9}\n";
        text += "\n" + fmt::format(row, "feature", "min", "mean", "max", "sd", "missing");
        for (const Json& feature : facts["features"]) {
            const auto cell = [&](const char* key) {
                return fmt::format("{:.6g}", feature[key].get<double>());
            };
            text += fmt::format(row, feature["name"].get<std::string>(), cell("min"), cell("mean"),
                                cell("max"), cell("sd"), feature["missing"].dump());
        }
    }
    return text;
}

/// Adds the artifacts that the last run made and that are gone, and marks those of other runs.
void compare_with_record(Json& artifacts, const Json& record, const std::filesystem::path& folder) {
    const bool per_case =
        record["config"].value("/study/design"_json_pointer, Json()) == "per_case";
    std::set<std::filesystem::path> expected;
    for (const auto& [id, status] : record["cases"].items()) {
        const std::filesystem::path own = folder / "cases" / id;
        const std::filesystem::path models = per_case ? own : folder;
        if (status.contains("habitat_voxels")) {
            expected.insert({own / "features.h5", own / "habitats.h5"});
        }
        if (status.contains("habitat_voxels") && !record.contains("described")) {
            expected.insert(
                {models / "model.h5", models / (record.contains("model") ? "model.h5" : "som.h5")});
        }
    }
    for (Json& facts : artifacts) {
        const std::filesystem::path file = facts["path"].get<std::string>();
        const bool on_top = file == folder / file.filename();
        const bool is_map = file.stem() == "som" || file.stem() == "model";
        facts["left_over"] =
            (is_map && on_top == per_case) ||
            (!on_top && !record["cases"].contains(file.parent_path().filename().string()));
        expected.erase(file);
    }
    std::ranges::transform(expected, std::back_inserter(artifacts), inspect_artifact);
}

StaleFiles stale_files(const Json& study, const std::filesystem::path& folder) {
    std::set<std::filesystem::path> intact;
    for (const Json& facts : study["artifacts"]) {
        const std::filesystem::path path = facts["path"].get<std::string>();
        if (facts["intact"] == true && facts["kind"] == path.stem().string()) {
            intact.insert(path);
        }
    }
    std::optional<Record> record;
    try {
        record = record_from(study["run"], folder);
    } catch (const Json::exception&) {
        return stale_artifacts(folder, std::nullopt, intact);
    } catch (const UsageError&) {
        return stale_artifacts(folder, std::nullopt, intact);
    }
    StaleFiles stale = stale_artifacts(folder, record, intact);
    for (CaseStatus& status : record->cases) {
        status.is_done = status.failure.empty();
    }
    const std::vector<std::filesystem::path> files = files_behind_labels(*record);
    const bool current = !files.empty() && std::ranges::all_of(files, [&](const auto& file) {
        return intact.contains(file) && !stale.contains(file);
    });
    for (CaseStatus& status : record->cases) {
        // Only which cases have labels matters here.
        status.tally.emplace();
    }
    stale.merge(stale_summaries(folder, current ? &*record : nullptr));
    return stale;
}

}  // namespace

Json inspect(const std::filesystem::path& path) {
    if (std::error_code absent; !std::filesystem::is_directory(path, absent)) {
        io::check_readable(path);
        return inspect_artifact(path);
    }
    Json study{{"path", path.string()},
               {"kind", "study"},
               {"intact", true},
               {"artifacts", Json::array()},
               {"run", read_record(path / "run.json")}};
    std::vector<std::filesystem::path> folders = case_folders(path);
    folders.insert(folders.begin(), path);
    for (const std::filesystem::path& folder : folders) {
        for (const Kind kind :
             {Kind::directions, Kind::features, Kind::som, Kind::model, Kind::habitats}) {
            const std::filesystem::path file = folder / (kind_name(kind) + ".h5");
            if (std::filesystem::exists(file)) {
                study["artifacts"].push_back(inspect_artifact(file));
            }
        }
    }
    if (study["run"].contains("config") && study["run"].contains("cases")) {
        compare_with_record(study["artifacts"], study["run"], path);
    }
    if (study["artifacts"].empty() && study["run"].is_null()) {
        throw Error(fmt::format(
            "{} holds no results of chasm; name a study's output folder, or an artifact",
            path.string()));
    }
    study["stale"] = Json::array();
    for (const auto& [file, reason] : stale_files(study, path)) {
        study["stale"].push_back({{"path", file.string()}, {"reason", reason}});
    }
    study["intact"] = std::ranges::all_of(
        study["artifacts"], [](const Json& facts) { return facts["intact"] == true; });
    return study;
}

std::string inspection_text(const Json& inspection) {
    if (!inspection.contains("artifacts")) {
        return artifact_text(inspection);
    }
    Json run = inspection["run"];
    std::string text = run.is_null() ? "There is no run.json.\n"
                                     : fmt::format("Last run: {} at {}, with {} cases, on {}\n",
                                                   run["status"].dump(), run["started"].dump(),
                                                   run["cases"].size(), run["backend"].dump());
    for (const Json& warning : run["warnings"]) {
        text += fmt::format("warning: {}\n", warning.dump());
    }
    for (const Json& facts : inspection["artifacts"]) {
        text += artifact_line(facts);
    }
    for (const Json& file : inspection["stale"]) {
        text += fmt::format("{}: STALE: {}\n", file["path"].get<std::string>(),
                            file["reason"].get<std::string>());
    }
    return text;
}

}  // namespace chasm::pipeline
