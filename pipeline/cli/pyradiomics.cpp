#include "pipeline/cli/pyradiomics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

/// Of each of its channels in turn.
std::vector<double> measure_case(const pipeline::PyRadiomicsFeatures& features,
                                 pipeline::Case subject, const habitat::Context& context) {
    take_study_fields(features.config(), subject);
    std::vector<double> all;
    for (const pipeline::Source& source : std::vector(subject.images)) {
        subject.images = {source};
        std::ranges::copy(
            features.measure(read_case(features.config(), subject, context, true), context),
            std::back_inserter(all));
    }
    return all;
}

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
    std::vector<std::string> cells{"id"};
    for (const pipeline::Source& source : cohort.cases.front().images) {
        for (const std::string& name : features.names()) {
            cells.push_back(source.channel.empty() ? name : source.channel + "_" + name);
        }
    }
    std::ranges::transform(cohort.carried_columns, std::back_inserter(cells),
                           [](const std::string& name) { return io::csv_cell(name); });
    fmt::print("{}\n", fmt::join(cells, ","));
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
                return std::pair(std::vector<double>(), std::string(error.what()));
            }
        },
        [&](std::size_t index, const auto& result) {
            const pipeline::Case& subject = cohort.cases[index];
            if (!result.second.empty()) {
                cohort.problems.attempt(
                    [&] { in_context("case " + subject.id, [&] { throw Error(result.second); }); });
                return;
            }
            cells = {io::csv_cell(subject.id)};
            std::ranges::transform(result.first, std::back_inserter(cells), cell_of);
            std::ranges::transform(subject.carried, std::back_inserter(cells),
                                   [](const std::string& text) { return io::csv_cell(text); });
            fmt::print("{}\n", fmt::join(cells, ","));
        });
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
    const pipeline::PyRadiomicsFeatures features(
        read_pyradiomics(arguments.text("--pyradiomics"), pipeline::Purpose::region),
        overrides_from(arguments));
    pipeline::Listener listener;
    pipeline::Machine machine = machine_for(features.config());
    if (is_table) {
        print_cohort(features, input, machine.context(listener));
        return;
    }
    const pipeline::Cohort one =
        pipeline::read_cases(pipeline::Json::array({case_from({input}, arguments)}), {});
    const std::vector<double> values =
        measure_case(features, one.cases.front(), machine.context(listener));
    fmt::print("feature,value\n");
    for (std::size_t at = 0; at < values.size(); ++at) {
        fmt::print("{},{}\n", features.names()[at], cell_of(values[at]));
    }
}

}  // namespace chasm::cli
