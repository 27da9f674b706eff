#include "pipeline/study/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/sha256.hpp"
#include "habitat/clusterer.hpp"
#include "io/csv.hpp"
#include "io/numeric_table.hpp"
#include "pipeline/machine.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/study/folder_store.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::pipeline {
namespace {

std::string table_digest(const io::NumericTable& table) {
    Sha256 hash;
    hash.add_text(pretty(table.feature_names));
    hash.add(std::as_bytes(std::span(table.values)));
    return hash.finish();
}

std::string rows_csv(const io::NumericTable& table, const std::vector<std::int32_t>& units,
                     const std::vector<std::uint8_t>& unit_cluster) {
    std::string text = "row,unit,cluster";
    for (const std::string& name : io::names_beside({"row", "unit", "cluster"}, table.id_names)) {
        text += fmt::format(",{}", io::csv_cell(name));
    }
    auto id = table.ids.begin();
    for (std::size_t row = 0; row < units.size(); ++row) {
        text += fmt::format("\n{},{},{}", row, units[row], unit_cluster[units[row]]);
        for (std::size_t column = 0; column < table.id_names.size(); ++column) {
            text += fmt::format(",{}", io::csv_cell(*id++));
        }
    }
    return text + "\n";
}

}  // namespace

Config table_config(const std::vector<Override>& overrides) {
    require_only(
        overrides,
        {"version", "encoding", "seed", "backend", "threads", "device", "memory_mb",
         "scaling.method", "som", "scaling.fence", "clustering.method", "clustering.habitats",
         "clustering.weights", "clustering.refine", "clustering.restarts"},
        "on a table");
    Config config = settings_from(resolve({{"output", "."}, {"recipe", "plain"}}, overrides), {});
    require_one_device(config);
    for (const char* key : {"preprocess", "haralick", "features", "formula", "filter",
                            "pyradiomics", "conventions"}) {
        config.resolved.erase(key);
    }
    return config;
}

std::vector<std::int64_t> cluster_table(const TableRequest& request) {
    Config config = table_config(request.overrides);
    config.output = request.output;
    Machine machine(config);
    say("back end: " + machine.description());
    const std::filesystem::path rows_path = config.output / "rows.csv";
    for (const char* name : {"rows.csv", "som.h5", "model.h5"}) {
        if (std::error_code absent;
            std::filesystem::equivalent(request.table, config.output / name, absent)) {
            throw UsageError(fmt::format("the results would replace {}; choose another --output",
                                         request.table.string()));
        }
    }
    io::NumericTable table =
        io::read_numeric_table(request.table, request.id_columns, request.dataset, config.encoding);
    for (const std::string& note : table.notes) {
        say(fmt::format("note: {}: {}", request.table.string(), note));
    }
    const std::size_t features = table.feature_names.size();
    if (features > som::max_features) {
        throw Error(fmt::format("{} has {} columns, past the limit of 4,096; keep fewer",
                                request.table.string(), features));
    }
    const io::FolderLock lock = lock_folder(config.output, io::Access::exclusive);
    claim_output(config.output, {Work::table, request.force});
    claim_for_source(config.output, request.table, "table",
                     request.force || !std::filesystem::exists(rows_path));
    Listener listener;
    const habitat::Context context = machine.context(listener);
    const Stopwatch watch;
    StoredModel model{
        {config.method,
         habitat::train_map(table.values, table.feature_names, config.method, context),
         {}},
        provenance_of(Kind::som, config, table_digest(table))};
    write_model(config.output / "som.h5", model);
    say_done("som", summary_of_map(model.map, config.method, context), watch);
    model.habitats = habitat::cluster_units(model.map, config.method, context);
    model.provenance = provenance_of(Kind::model, config, model.provenance.fingerprint());
    write_model(config.output / "model.h5", model);
    const std::vector<std::uint8_t>& unit_cluster = model.habitats.unit_habitat;
    model.map.scaling.apply(table.values, context.threads());
    const std::vector<std::int32_t> units =
        habitat::best_units(model, table.values, context.execution);
    write_own_text(rows_path, rows_csv(table, units, unit_cluster));

    std::vector<std::int64_t> sizes(std::ranges::max(unit_cluster));
    for (const std::int32_t unit : units) {
        ++sizes[unit_cluster[unit] - 1];
    }
    return sizes;
}

}  // namespace chasm::pipeline
