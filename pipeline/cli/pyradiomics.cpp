#include "pipeline/cli/pyradiomics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include "habitat/pool.hpp"
#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/cli/tool_options.hpp"
#include "pipeline/console.hpp"
#include "pipeline/study/pyradiomics_features.hpp"

namespace chasm::cli {
namespace {

std::string cell_of(double value) {
    return std::isfinite(value) ? fmt::format("{}", value) : "";
}

using Values = pipeline::PyRadiomicsFeatures::Values;

/// Of each of its channels in turn, after that one's name.
Values measure_case(const pipeline::PyRadiomicsFeatures& features, pipeline::Case subject,
                    const habitat::Context& context) {
    take_study_fields(features.config(), subject);
    Values all;
    for (const pipeline::Source& source : std::vector(subject.images)) {
        subject.images = {source};
        for (auto& [name, value] :
             features.measure(read_case(features.config(), subject, context, true), context)) {
            all.emplace_back(source.channel.empty() ? name : source.channel + "_" + name, value);
        }
    }
    return all;
}

/// Cases may differ in their features, so the header is known only at the end.
class FeatureTable {
public:
    void add(const pipeline::Case& subject, const Values& values) {
        std::vector<double>& row = rows_.emplace_back(&subject, std::vector<double>()).second;
        for (const auto& [name, value] : values) {
            const auto [column, is_new] = columns_.emplace(name, columns_.size());
            if (is_new) {
                names_.push_back(name);
            }
            row.resize(names_.size(), NAN);
            row[column->second] = value;
        }
    }

    void print(const std::vector<std::string>& carried_columns) {
        print_line("id", names_, carried_columns);
        for (auto& [subject, row] : rows_) {
            row.resize(names_.size(), NAN);
            std::vector<std::string> cells(row.size());
            std::ranges::transform(row, cells.begin(), cell_of);
            print_line(subject->id, cells, subject->carried);
        }
    }

private:
    static void print_line(const std::string& id, std::vector<std::string> cells,
                           const std::vector<std::string>& carried) {
        cells.insert(cells.begin(), io::csv_cell(id));
        for (const std::string& text : carried) {
            cells.push_back(io::csv_cell(text));
        }
        fmt::print("{}\n", fmt::join(cells, ","));
    }

    std::map<std::string, std::size_t> columns_;
    std::vector<std::string> names_;
    std::vector<std::pair<const pipeline::Case*, std::vector<double>>> rows_;
};

/// Names a case in its warnings.
class OfCase final : public habitat::Relay {
public:
    OfCase(Observer* outer, const std::string& id) : Relay(outer), start_("case " + id + ": ") {}
    void warn(const std::string& text) override { Relay::warn(start_ + text); }

private:
    std::string start_;
};

void print_cohort(const pipeline::PyRadiomicsFeatures& features, const std::string& table,
                  const habitat::Context& context) {
    pipeline::Cohort cohort =
        pipeline::read_cases(table, {}, pipeline::further_fields(features.config().resolved));
    FeatureTable rows;
    habitat::map_cases(
        context, cohort.cases.size(), "features",
        [&](std::size_t index, const habitat::Context& own) {
            const pipeline::Case& subject = cohort.cases[index];
            OfCase observer(own.observer, subject.id);
            try {
                if (subject.mask.empty()) {
                    throw Error(R"(it has no mask; give it one in the column "mask")");
                }
                return std::pair(measure_case(features, subject, own.with(&observer)),
                                 std::string());
            } catch (const Error& error) {
                return std::pair(Values(), std::string(error.what()));
            }
        },
        [&](std::size_t index, const auto& result) {
            const pipeline::Case& subject = cohort.cases[index];
            if (!result.second.empty()) {
                cohort.problems.attempt(
                    [&] { in_context("case " + subject.id, [&] { throw Error(result.second); }); });
                return;
            }
            rows.add(subject, result.first);
        });
    rows.print(cohort.carried_columns);
    cohort.problems.throw_if_any<Error>();
}

}  // namespace

void print_pyradiomics_features(const Arguments& arguments) {
    const std::string input = arguments.text("IMAGE");
    const std::string extension = io::lower_case(std::filesystem::path(input).extension().string());
    const bool is_table =
        std::ranges::count(std::array{".csv", ".tsv", ".txt", ".xlsx"}, extension) > 0;
    for (const std::string option : {"--each-label", "--aggregation", "--matrix"}) {
        if (arguments.has(option)) {
            throw UsageError(option + " has no effect with --pyradiomics; remove it");
        }
    }
    for (const Option& option : is_table ? case_options() : std::vector<Option>{}) {
        if (arguments.has(option.name)) {
            throw UsageError(
                fmt::format("{} has no effect on a table; give it a column", option.name));
        }
    }
    if (!is_table && !arguments.has("--mask")) {
        throw UsageError("--pyradiomics needs a --mask, or a cohort table in place of the image");
    }
    const std::string file = arguments.text("--pyradiomics");
    const pipeline::PyRadiomicsFeatures features(pipeline::read_parameters(file), file,
                                                 overrides_from(arguments));
    pipeline::Listener listener;
    pipeline::Machine machine = machine_for(features.config());
    if (is_table) {
        print_cohort(features, input, machine.context(listener));
        return;
    }
    const pipeline::Cohort one =
        pipeline::read_cases(pipeline::Json::array({case_from({input}, arguments)}), {});
    const Values values = measure_case(features, one.cases.front(), machine.context(listener));
    fmt::print("feature,value\n");
    for (const auto& [name, value] : values) {
        fmt::print("{},{}\n", name, cell_of(value));
    }
}

}  // namespace chasm::cli
