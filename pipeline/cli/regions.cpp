#include <fmt/format.h>

#include <cmath>
#include <set>

#include "io/atomic_file.hpp"
#include "io/csv.hpp"
#include "io/formats.hpp"
#include "pipeline/cli/pyradiomics.hpp"
#include "pipeline/cli/tool_options.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/study/region_features.hpp"

namespace chasm::cli {
namespace {

using haralick::Aggregation;

constexpr std::array other_aggregations{"2d", "2.5d", "3d", "none"};

/// Some features under one aggregation.
struct Block {
    Aggregation aggregation;
    std::vector<habitat::RegionFeature> features;
};

/// Those asked for; else those of the dimensions asked for; else all. One of IBSI's six
/// aggregations brings what the families without directions make of it. No row comes twice.
std::vector<Block> blocks_for(const Arguments& arguments,
                              const std::vector<habitat::RegionFeature>& features) {
    const std::vector<std::string> names = arguments.all("--aggregation");
    const int dimensions =
        pipeline::with_overrides(pipeline::Json::object(), overrides_from(arguments))
            .value("/haralick/dimensions"_json_pointer, 0);
    std::set<std::pair<std::string_view, std::string_view>> rows;
    std::vector<Block> blocks;
    for (const auto& [name, aggregation] : pipeline::choices_of(Aggregation{})) {
        const bool whole = names.empty()
                               ? dimensions != (aggregation < Aggregation::averaged_3d ? 3 : 2)
                               : std::ranges::count(names, name) > 0;
        Block block{aggregation, {}};
        for (const habitat::RegionFeature& feature : features) {
            const std::string_view own = feature.aggregation_name(aggregation);
            if ((whole || std::ranges::count(names, own) > 0) &&
                rows.emplace(own, feature.name).second) {
                block.features.push_back(feature);
            }
        }
        if (whole || !block.features.empty()) {
            blocks.push_back(block);
        }
    }
    if (blocks.empty()) {
        throw UsageError("none of the features has that --aggregation; leave it out to see theirs");
    }
    return blocks;
}

class RegionTables {
public:
    RegionTables(const Arguments& arguments, bool all_families)
        : arguments_(arguments),
          tagged_(all_families),
          region_(overrides_from(arguments), all_families ? "in chasm radiomics" : "in chasm glcm",
                  all_families ? "all" : "ibsi"),
          blocks_(blocks_for(arguments, region_.features())),
          machine_(machine_for(region_.config())) {
        if (arguments.has("--matrix") &&
            std::ranges::none_of(region_.features(), &habitat::RegionFeature::takes_levels)) {
            throw UsageError("--matrix needs gray levels; add a texture feature");
        }
    }

    void add(const pipeline::Case& subject, const std::string& first_cell) {
        pipeline::Listener listener;
        const habitat::Context context = machine_.context(listener);
        region_.open(load_case(region_.config(), subject, context), context);
        for (std::size_t image = 0; image < region_.image_count(); ++image) {
            for (const auto& [aggregation, all] : blocks_) {
                for (const auto& [feature, name, value] :
                     region_.values(image, all, aggregation, context)) {
                    features += fmt::format("{}{},{},{}{}\n", first_cell,
                                            feature->aggregation_name(aggregation), name,
                                            std::isfinite(value) ? fmt::format("{}", value) : "",
                                            tagged_ ? "," + feature->tag(aggregation) : "");
                }
            }
        }
        if (arguments_.has("--matrix")) {
            for (const auto [i, j, count] : region_.matrix(blocks_.back().aggregation, context)) {
                matrix += fmt::format("{}{},{},{}\n", first_cell, i, j, count);
            }
        }
    }

    const pipeline::Config& config() const { return region_.config(); }

    std::string features;
    std::string matrix;

private:
    const Arguments& arguments_;
    bool tagged_;
    pipeline::RegionFeatures region_;
    std::vector<Block> blocks_;
    pipeline::Machine machine_;
};

void print_region_features(const Arguments& arguments, bool all_families) {
    RegionTables tables(arguments, all_families);
    refuse_to_replace(arguments.text("--matrix"),
                      {arguments.text("IMAGE"), arguments.text("--mask")});
    pipeline::Case subject =
        pipeline::read_cases(pipeline::Json::array({case_from(arguments.all("IMAGE"), arguments)}),
                             {})
            .cases.front();
    take_study_fields(tables.config(), subject);
    const bool each = arguments.has("--each-label");
    if (each && subject.mask.empty()) {
        throw UsageError("--each-label needs a --mask");
    }
    Problems problems;
    if (each) {
        const pipeline::Source& source = subject.images.front();
        for (const io::Label& label :
             subject.labels.empty() || io::joins_all(subject.labels)
                 ? io::read_mask(subject.mask, {{io::all_labels}},
                                 io::read_image(source.path, source.choice).grid,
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
    fmt::print("{}aggregation,feature,value{}\n{}", each ? "label," : "",
               all_families ? ",tag" : "", tables.features);
    if (arguments.has("--matrix")) {
        const pipeline::KeptFile kept(arguments.text("--matrix"), false);
        io::write_text(arguments.text("--matrix"),
                       fmt::format("{}i,j,count\n{}", each ? "label," : "", tables.matrix));
    }
    problems.throw_if_any<Error>();
}

std::vector<Option> region_options(const std::vector<std::string>& further_aggregations) {
    const std::vector<Option> image{{"IMAGE", "", "An image or DICOM folder", Takes::one, true}};
    const std::vector<Option> own{
        {"--each-label", "",
         "Treats each of the mask's labels as a region, and adds a first column for it",
         Takes::nothing},
        {"--aggregation", "NAME", "Only this aggregation; repeatable", Takes::many, false,
         pipeline::names_of<Aggregation>(further_aggregations)},
        {"--matrix", "FILE",
         "Saves the co-occurrence matrix as CSV, merged over slices and the last aggregation's "
         "directions"},
        set_option()};
    return image + case_options() + own;
}

}  // namespace

Command radiomics_command() {
    return {"radiomics", "Prints a region's features of every family as CSV",
            region_options({other_aggregations.begin(), other_aggregations.end()}) +
                std::vector<Option>{{"--pyradiomics", "PARAMS.yaml",
                                     "Prints PyRadiomics' names and values for that parameter file "
                                     "instead; IMAGE may then be a cohort table"}},
            [](const Arguments& arguments) {
                arguments.has("--pyradiomics") ? print_pyradiomics_features(arguments)
                                               : print_region_features(arguments, true);
            }};
}

Command glcm_command() {
    return {"glcm", "Prints the co-occurrence features of a region as CSV", region_options({}),
            [](const Arguments& arguments) { print_region_features(arguments, false); }};
}

}  // namespace chasm::cli
