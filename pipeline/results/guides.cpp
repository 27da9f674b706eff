#include "pipeline/results/guides.hpp"

#include <fmt/format.h>

#include <fstream>

#include "habitat/clusterer.hpp"
#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/stability/comparison.hpp"

namespace chasm::pipeline {
namespace {

constexpr std::string_view columns_header = "column,meaning,unit,icc,icc_noise,icc_shift,icc_cases";
constexpr std::string_view counts_header =
    "habitats,separation,silhouette,calinski_harabasz,davies_bouldin,bic,split_ari";

std::string figure_cell(const Json& holder, const Json::json_pointer& place) {
    return holder.contains(place) && holder[place].is_number() &&
                   std::isfinite(holder[place].get<double>())
               ? fmt::format(",{:.8g}", holder[place].get<double>())
               : ",";
}

}  // namespace

void write_guide(const std::filesystem::path& path, const std::string& text) {
    if (std::filesystem::exists(path) && !is_own_guide(path)) {
        say(fmt::format("warning: {} exists, and chasm did not write it; move it to get chasm's",
                        path.string()));
    } else {
        write_own_text(path, text);
    }
}

bool is_own_guide(const std::filesystem::path& path) {
    std::string header;
    std::getline(std::ifstream(path), header);
    return header.starts_with(columns_header) || header.starts_with(counts_header);
}

std::string column_guide(const Record& record, const std::vector<habitat::TableColumn>& columns,
                         const Json& stability) {
    std::string text = std::string(columns_header) + ",icc_contour";
    const auto add = [&](const std::string& name, const std::string& meaning,
                         const std::string& unit = "") {
        text += fmt::format("\n{},{},{}", io::csv_cell(name), io::csv_cell(meaning),
                            io::csv_cell(unit));
        for (const char* kind : {"", "/perturbations/noise", "/perturbations/shift",
                                 "/perturbations/cases", "/perturbations/contour"}) {
            text += figure_cell(stability, Json::json_pointer(kind) / "column_icc" / name);
        }
    };
    add("id", "The case");
    add("lesion", "In lesions.csv, the connected piece of the case's region, largest first");
    for (const std::string& name : carried_names(record, columns)) {
        add(name, io::lower_case(name) == io::lower_case(record.config.split)
                      ? "Whether the case is for training, or only for testing"
                      : "Carried from the cohort table");
    }
    for (const habitat::TableColumn& column : columns) {
        add(column.name, column.meaning, column.unit);
    }
    if (has_verdicts(record)) {
        add("verdict",
            "What the model's training cases show: one tissue, distinct ones, a continuum, or "
            "unknown");
    }
    add("accepted", "The doubts that this case went on with");
    return text + "\n";
}

std::string count_guide(const std::vector<habitat::SharedModel>& models, const Json& stability,
                        const habitat::Context& context) {
    std::vector<Json> all;
    for (const habitat::SharedModel& model : models) {
        Json& rows = all.emplace_back(Json::array());
        for (const auto& [own, map, eigenvalue] :
             clusterer_of(model->settings).other_counts(*model, context)) {
            rows.push_back({own.indices.separation, own.indices.silhouette,
                            own.indices.calinski_harabasz, own.indices.davies_bouldin, own.bic,
                            eigenvalue});
        }
    }
    const Json means = mean_of(all);
    std::string text = std::string(counts_header) + ",eigenvalue";
    for (std::size_t row = 0;
         row + clustering::least_automatic_count <= clustering::most_automatic_count; ++row) {
        text += fmt::format("\n{}", row + clustering::least_automatic_count);
        for (std::size_t index = 0; index < 5; ++index) {
            text += figure_cell(means, Json::json_pointer() / row / index);
        }
        text += figure_cell(stability, "/split/counts"_json_pointer / row) +
                figure_cell(means, Json::json_pointer() / row / 5);
    }
    return text + "\n";
}

std::string count_guide(const Record& record, habitat::Store& store, const Json& stability,
                        const habitat::Context& context) {
    if (record.config.describes || record.config.method.method == habitat::Method::thresholds ||
        (stability.is_null() && record.config.method.clustering.habitats)) {
        return "";
    }
    std::vector<habitat::SharedModel> models;
    for (const std::size_t index : record.labelled()) {
        if (record.per_case() || models.empty()) {
            models.push_back(store.model(index));
        }
    }
    return count_guide(models, stability, context);
}

}  // namespace chasm::pipeline
