#include <fmt/format.h>

#include <cmath>

#include "io/atomic_file.hpp"
#include "io/csv.hpp"
#include "pipeline/cli/tool_options.hpp"
#include "pipeline/console.hpp"
#include "pipeline/study/region_features.hpp"

namespace chasm::cli {
namespace {

using haralick::Aggregation;

/// Those asked for; else those of the dimensions asked for; else all.
std::vector<Aggregation> aggregations_for(const Arguments& arguments,
                                          const pipeline::Json& wished) {
    const std::vector<std::string> names = arguments.all("--aggregation");
    const int dimensions = wished.value("/haralick/dimensions"_json_pointer, 0);
    std::vector<Aggregation> chosen;
    for (const auto& [name, aggregation] : pipeline::choices_of(Aggregation{})) {
        if (names.empty() ? dimensions != (aggregation < Aggregation::averaged_3d ? 3 : 2)
                          : std::ranges::count(names, name) > 0) {
            chosen.push_back(aggregation);
        }
    }
    return chosen;
}

class RegionTables {
public:
    explicit RegionTables(const Arguments& arguments)
        : arguments_(arguments),
          region_(overrides_from(arguments), "in chasm glcm"),
          aggregations_(aggregations_for(
              arguments,
              pipeline::with_overrides(pipeline::Json::object(), overrides_from(arguments)))),
          machine_(machine_for(region_.config())) {}

    void add(const pipeline::Case& subject, const std::string& first_cell) {
        pipeline::Listener listener(
            [](const std::string& text) { pipeline::say("warning: " + text); });
        const habitat::Context context = machine_.context(listener);
        region_.open(load_case(region_.config(), subject, context), context);
        for (const Aggregation aggregation : aggregations_) {
            for (const auto& [name, value] : region_.values(aggregation, context)) {
                features += fmt::format("{}{},{},{}\n", first_cell, pipeline::name_of(aggregation),
                                        name, std::isnan(value) ? "" : fmt::format("{}", value));
            }
        }
        if (arguments_.has("--matrix")) {
            for (const auto [i, j, count] : region_.matrix(aggregations_.back(), context)) {
                matrix += fmt::format("{}{},{},{}\n", first_cell, i, j, count);
            }
        }
    }

    std::string features;
    std::string matrix;

private:
    const Arguments& arguments_;
    pipeline::RegionFeatures region_;
    std::vector<Aggregation> aggregations_;
    pipeline::Machine machine_;
};

void print_region_features(const Arguments& arguments) {
    RegionTables tables(arguments);
    refuse_to_replace(arguments.text("--matrix"),
                      {arguments.text("IMAGE"), arguments.text("--mask")});
    pipeline::Case subject =
        pipeline::read_cases(pipeline::Json::array({case_from(arguments.text("IMAGE"), arguments)}),
                             {})
            .cases.front();
    const bool each = arguments.has("--each-label");
    if (each && subject.mask.empty()) {
        throw UsageError("--each-label needs a --mask");
    }
    Problems problems;
    if (each) {
        const pipeline::Source& source = subject.images.front();
        for (const io::Label& label :
             subject.labels.empty()
                 ? io::read_mask(subject.mask, {}, io::read_image(source.path, source.choice).grid,
                                 source.choice.volume)
                       .labels
                 : std::vector(subject.labels)) {
            subject.labels = {label};
            problems.attempt([&] {
                in_context("label " + label.text,
                           [&] { tables.add(subject, io::csv_cell(label.text) + ","); });
            });
        }
    } else {
        tables.add(subject, "");
    }
    fmt::print("{}aggregation,feature,value\n{}", each ? "label," : "", tables.features);
    if (arguments.has("--matrix")) {
        io::write_text(arguments.text("--matrix"),
                       fmt::format("{}i,j,count\n{}", each ? "label," : "", tables.matrix));
    }
    problems.throw_if_any<Error>();
}

}  // namespace

Command glcm_command() {
    const std::vector<Option> image{{"IMAGE", "", "An image or DICOM folder", Takes::one, true}};
    const std::vector<Option> own{
        {"--each-label", "",
         "Treats each of the mask's labels as a region, and adds a first column for it",
         Takes::nothing},
        {"--aggregation", "NAME", "Only this aggregation; repeatable", Takes::many, false,
         pipeline::names_of<Aggregation>()},
        {"--matrix", "FILE",
         "Saves the matrix as CSV, merged over slices and the last aggregation's directions"},
        set_option()};
    return {"glcm", "Prints the co-occurrence features of a region as CSV",
            image + case_options() + own, print_region_features};
}

}  // namespace chasm::cli
