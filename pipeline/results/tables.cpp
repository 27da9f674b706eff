#include <fmt/format.h>

#include "io/atomic_file.hpp"
#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/results/results.hpp"

namespace chasm::pipeline {
namespace {

std::string cells_text(const std::vector<std::string>& texts) {
    std::string text;
    std::ranges::for_each(texts, [&](const std::string& own) { text += ',' + io::csv_cell(own); });
    return text;
}

std::string header_text(const Record& record, const std::vector<habitat::TableColumn>& columns) {
    std::vector<std::string> names = carried_names(record, columns);
    std::ranges::transform(columns, std::back_inserter(names), &habitat::TableColumn::name);
    return cells_text(names);
}

std::string values_text(const std::vector<habitat::TableColumn>& columns,
                        const habitat::Description& description,
                        const habitat::RegionSummary& part) {
    std::string text;
    for (const habitat::TableColumn& column : columns) {
        const Json cell = cell_of(column, column.value(description, part));
        text += cell.is_null() ? "," : ',' + cell.dump();
    }
    return text;
}

}  // namespace

habitat::TableShape shape_of(const Record& record) {
    const Config& config = record.config;
    habitat::TableShape shape{.units = config.units, .repeats_descriptors = record.format == 1};
    std::vector<std::set<std::string>> found(shape.units.size());
    for (const std::size_t index : record.labelled()) {
        const CaseStatus& status = record.cases[index];
        shape.habitats = std::max(shape.habitats, status.tally.value().habitat_voxels.size());
        for (std::size_t channel = 0;
             channel < std::min(found.size(), status.facts.channels.size()); ++channel) {
            found[channel].insert(status.facts.channels[channel].unit);
        }
    }
    if (record.cases.empty() && config.model) {
        shape.habitats = config.model->habitats.count;
        for (std::size_t channel = 0;
             channel < std::min(found.size(), config.model->training.channels.size()); ++channel) {
            found[channel].insert(config.model->training.channels[channel].unit);
        }
    }
    for (std::size_t channel = 0; channel < found.size(); ++channel) {
        const habitat::Preprocess& steps = config.method.channels.at(channel).preprocess;
        std::string unit = found[channel].size() == 1 ? *found[channel].begin() : "";
        if (steps.normalize && !steps.standardizes_region()) {
            unit = steps.by_mean ? "ratio" : "SD";
        }
        shape.units[channel] = shape.units[channel].empty() ? unit : shape.units[channel];
    }
    std::ranges::transform(config.names, std::back_inserter(shape.names),
                           [](const std::string& name) { return io::printable(name); });
    return shape;
}

bool has_verdicts(const Record& record) {
    return record.config.method.method == habitat::Method::adaptive && !record.config.describes;
}

std::string verdict_for(const Record& record, const CaseStatus& status) {
    const std::optional<habitat::Trust>& trust = status.trust ? status.trust : record.trust;
    if (trust && trust->found) {
        return name_of(trust->found->verdict);
    }
    return record.config.model ? name_of(record.config.model->map.adaptation.found.verdict) : "";
}

std::string habitat_name(const Config& config, std::size_t habitat) {
    return habitat - 1 < config.names.size() ? io::printable(config.names[habitat - 1]) : "";
}

Json cell_of(const habitat::TableColumn& column, double value) {
    if (!std::isfinite(value)) {
        return nullptr;
    }
    return column.is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

std::vector<std::string> carried_names(const Record& record,
                                       const std::vector<habitat::TableColumn>& columns) {
    std::set<std::string> taken{"lesion", "accepted"};
    if (has_verdicts(record)) {
        taken.emplace("verdict");
    }
    std::ranges::transform(columns, std::inserter(taken, taken.end()), &habitat::TableColumn::name);
    return io::names_beside(taken, record.config.cohort.carried_columns);
}

void write_tables(const Record& record, habitat::Store& store, const Json& stability,
                  const habitat::Context& context) {
    const std::filesystem::path& output = record.config.output;
    const habitat::TableShape shape = shape_of(record);
    const auto of_case = case_columns(record.config.method, shape);
    const auto of_lesion = lesion_columns(record.config.method, shape);
    io::StreamedFile cases(output / "habitats.csv");
    io::StreamedFile lesions(output / "lesions.csv");
    cases.stream << "id" << header_text(record, of_case) << (has_verdicts(record) ? ",verdict" : "")
                 << ",accepted\n";
    lesions.stream << "id,lesion" << header_text(record, of_lesion) << '\n';
    const std::vector<std::size_t> labelled = record.labelled();
    const auto rows_of = [&](std::size_t place, const habitat::Context& /*own*/) {
        const CaseStatus& status = record.cases[labelled[place]];
        const std::string id = io::csv_cell(status.id);
        const std::string carried = cells_text(status.carried);
        std::pair<std::string, std::string> rows;
        int number = 0;
        const habitat::Description description = store.description(
            labelled[place],
            [&](const habitat::Description& whole, const habitat::RegionSummary& lesion) {
                rows.second += fmt::format("{},{}{}{}\n", id, ++number, carried,
                                           values_text(of_lesion, whole, lesion));
            });
        rows.first = id + carried + values_text(of_case, description, description.whole) +
                     (has_verdicts(record) ? cells_text({verdict_for(record, status)}) : "") +
                     cells_text({accepted_in(status.warnings)}) + '\n';
        return rows;
    };
    map_cases(context, labelled.size(), "", rows_of, [&](std::size_t /*place*/, const auto& rows) {
        cases.stream << rows.first;
        lesions.stream << rows.second;
    });
    write_guide(output / "columns.csv", column_guide(record, of_case, stability));
    replace_own_file(output / "habitats.csv", [&] { cases.commit(); });
    replace_own_file(output / "lesions.csv", [&] { lesions.commit(); });
}

}  // namespace chasm::pipeline
