#include <fmt/format.h>

#include <cmath>

#include "habitat/features.hpp"
#include "io/atomic_file.hpp"
#include "io/csv.hpp"
#include "pipeline/cli/tool_options.hpp"
#include "pipeline/console.hpp"
#include "pipeline/study/case_images.hpp"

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
    explicit RegionTables(const Arguments& arguments) : arguments_(arguments) {
        const std::vector<pipeline::Override> overrides = overrides_from(arguments);
        // The config's distance would have to fit a window, which a region does not have.
        std::vector<pipeline::Override> at_one = overrides;
        at_one.emplace_back("haralick.distance", 1);
        config_ = tool_config(
            at_one,
            {"preprocess", "haralick.dimensions", "haralick.distance", "haralick.plane",
             "haralick.directions", "haralick.symmetric", "haralick.levels", "haralick.features"},
            "glcm");
        const pipeline::Json distance =
            pipeline::resolve({{"output", "."}}, overrides)["haralick"]["distance"];
        if (distance.size() > 1) {
            throw UsageError(R"(chasm glcm takes one "haralick.distance"; run it for each)");
        }
        distance_ = distance.front();
        aggregations_ = aggregations_for(
            arguments, pipeline::with_overrides(pipeline::Json::object(), overrides));
        for (const habitat::Column& column : habitat::columns_of(config_.method)) {
            wanted_.push_back(haralick::find_feature(column.facts().name).value());
            if (static_cast<int>(wanted_.back()) >= haralick::feature_count) {
                throw UsageError(fmt::format(
                    R"({} exists only as a map; remove it from "haralick.features")", column.name));
            }
        }
        machine_ = machine_for(config_);
    }

    void add(const pipeline::Case& subject, const std::string& first_cell) {
        pipeline::Listener listener(
            [](const std::string& text) { pipeline::say("warning: " + text); });
        const habitat::Context context = machine_.context(listener);
        habitat::PreparedCase prepared =
            prepare_case(load_case(config_, subject, context), config_, context);
        const haralick::LevelImage levels = level_channel(prepared, 0, config_.method, {}, context);
        haralick::RegionSettings settings =
            config_.method.channels.front().texture.region_on(prepared.grid);
        settings.distance = distance_;
        for (const Aggregation aggregation : aggregations_) {
            pipeline::check_interrupt();
            const auto values =
                haralick::region_features(levels, settings, aggregation, context.execution,
                                          {context.least_room() / 2, context.progress("features")});
            for (const haralick::Feature feature : wanted_) {
                const double value = values.at(static_cast<int>(feature));
                features += fmt::format("{}{},{},{}\n", first_cell, pipeline::name_of(aggregation),
                                        feature_name(feature),
                                        std::isnan(value) ? "" : fmt::format("{}", value));
            }
        }
        if (arguments_.has("--matrix")) {
            for (const auto [i, j, count] : haralick::region_matrix(
                     levels, settings, aggregations_.back(), context.execution)) {
                matrix += fmt::format("{}{},{},{}\n", first_cell, i, j, count);
            }
        }
    }

    std::string features;
    std::string matrix;

private:
    const Arguments& arguments_;
    pipeline::Config config_;
    std::vector<Aggregation> aggregations_;
    std::vector<haralick::Feature> wanted_;
    pipeline::Machine machine_;
    int distance_;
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
