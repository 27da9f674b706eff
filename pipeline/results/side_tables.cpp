#include "pipeline/results/side_tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "io/csv.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"

namespace chasm::pipeline {
namespace {

std::string number_cell(double value) {
    return std::isfinite(value) ? "," + Json(value).dump() : ",";
}

}  // namespace

std::string change_table(const Record& record, habitat::Store& store) {
    const Config& config = record.config;
    if (config.visit.empty()) {
        return "";
    }
    std::vector<habitat::TableColumn> columns = lesion_columns(config.method, shape_of(record));
    std::erase_if(columns, [](const habitat::TableColumn& own) {
        return !own.name.ends_with("_share") && !own.name.ends_with("volume_mm3");
    });
    std::string text = "patient,visit,first_visit,id,first_id";
    for (const habitat::TableColumn& column : columns) {
        text += fmt::format(",{}_change", column.name);
    }
    // A case that failed has none.
    const auto values_of = [&](std::size_t index) {
        std::vector<double> values(columns.size(), NAN);
        if (record.cases[index].failure.empty() && record.cases[index].tally) {
            const habitat::Description description = store.description(index);
            std::ranges::transform(columns, values.begin(), [&](const habitat::TableColumn& own) {
                return own.value(description, description.whole);
            });
        }
        return values;
    };
    std::map<std::pair<int, int>, std::size_t> visits;
    for (const CaseStatus& status : record.cases) {
        visits[{status.patient, status.visit}] = &status - record.cases.data();
    }
    const std::size_t of_patient = carried_column(config.cohort, "study.patient", config.patient);
    const std::size_t of_visit = carried_column(config.cohort, "study.visit", config.visit);
    const CaseStatus* first = nullptr;
    std::vector<double> before;
    for (const auto& [visit, index] : visits) {
        const CaseStatus& own = record.cases[index];
        const std::vector<double> values = values_of(index);
        if (first == nullptr || first->patient != own.patient) {
            first = &own;
            before = values;
            continue;
        }
        text += fmt::format("\n{},{},{},{},{}", io::csv_cell(own.carried.at(of_patient)),
                            io::csv_cell(own.carried.at(of_visit)),
                            io::csv_cell(first->carried.at(of_visit)), io::csv_cell(own.id),
                            io::csv_cell(first->id));
        for (std::size_t column = 0; column < columns.size(); ++column) {
            text += number_cell(values[column] - before[column]);
        }
    }
    return text + "\n";
}

std::string curve_table(const Record& record, habitat::Store& store) {
    const habitat::Settings& settings = record.config.method;
    if (std::ranges::none_of(settings.channels, [](const habitat::Channel& own) {
            return own.derivation && own.derivation->kinetic;
        })) {
        return "";
    }
    std::string text = "id,channel,habitat,time_s,enhancement";
    for (const std::size_t index : record.labelled()) {
        for (const habitat::EnhancementCurves& curves : store.description(index).curves) {
            for (int habitat = 0; const std::vector<double>& curve : curves.habitats) {
                ++habitat;
                for (std::size_t at = 0; at < curve.size() && std::isfinite(curve[at]); ++at) {
                    text += fmt::format("\n{},{},{},{:.8g},{:.8g}",
                                        io::csv_cell(record.cases[index].id),
                                        io::csv_cell(settings.channels.at(curves.channel).name),
                                        habitat, curves.times_s[at], curve[at]);
                }
            }
        }
    }
    return text + "\n";
}

std::string acquisition_table(const Record& record) {
    std::string rows;
    for (const std::size_t index : record.labelled()) {
        const CaseStatus& status = record.cases[index];
        for (std::size_t channel = 0; channel < status.remembered.acquisitions.size(); ++channel) {
            std::vector<std::string> cells = status.remembered.acquisitions[channel];
            if (!cells.empty()) {
                std::ranges::transform(cells, cells.begin(), io::csv_cell);
                rows += fmt::format("{},{},{},{:.6g}\n", io::csv_cell(status.id),
                                    io::csv_cell(record.config.method.channels.at(channel).name),
                                    fmt::join(cells, ","),
                                    fmt::join(status.facts.channels.at(channel).spacing, ","));
            }
        }
    }
    return rows.empty() ? ""
                        : fmt::format("id,channel,{},spacing_x_mm,spacing_y_mm,spacing_z_mm\n{}",
                                      fmt::join(io::acquisition_columns, ","), rows);
}

void remove_associations(const std::filesystem::path& output) {
    for (const char* name : association_files) {
        if (std::filesystem::exists(output / name) && is_own_file(output / name)) {
            say(
                fmt::format("note: {} was of earlier habitats or outcomes, and is removed; run "
                            "chasm associate again",
                            name));
            remove_own_file(output / name);
        }
    }
}

}  // namespace chasm::pipeline
