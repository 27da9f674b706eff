#include "pipeline/config/keys.hpp"

#include <algorithm>

#include "habitat/features.hpp"
#include "habitat/radiomics.hpp"
#include "pipeline/config/filter_keys.hpp"
#include "pipeline/config/kinetic_keys.hpp"
#include "pipeline/config/recipes.hpp"
#include "pipeline/config/schema.hpp"

namespace chasm::pipeline {
namespace {

using namespace schema;

constexpr std::nullopt_t no_artifact = std::nullopt;

Json name(const char* only) {
    return one_of(Json::array({only}));
}

Json names(const std::vector<std::string>& choices) {
    return one_of(choices);
}

template <class Enum>
Json names(const std::vector<std::string>& further = {}) {
    return one_of(names_of<Enum>(further));
}

Condition when(const char* key, const std::vector<Json>& values) {
    return {key, values};
}

Json some_of(const std::vector<std::string>& choices) {
    return either({names(choices), one_of(Json::array({Json::array()})),
                   list(names(choices), static_cast<int>(choices.size()))});
}

// A channel's keys name fields of the first.
#define AT(member) (+[](Config& own) -> auto& { return own.member; })

habitat::Texture& texture_of(Config& config) {
    return config.method.channels.front().texture;
}

habitat::Preprocess& preprocess_of(Config& config) {
    return config.method.channels.front().preprocess;
}

double number_or(const Json& value, double otherwise) {
    return value.is_number() ? value.get<double>() : otherwise;
}

void set_range(const Json& value, Config& config) {
    preprocess_of(config).drops_foreign_tissue = value == "auto";
    if (value.is_array()) {
        preprocess_of(config).range = {number_or(value[0], -INFINITY),
                                       number_or(value[1], INFINITY)};
    }
}

void set_range_mode(const Json& value, Config& config) {
    habitat::Preprocess& own = preprocess_of(config);
    take_value(value, own.range_mode);
    if (own.range_mode != habitat::RangeMode::absolute) {
        std::swap(own.range, own.own_range);
    }
}

void set_directions(const Json& value, Config& config) {
    for (const Json& direction : value) {
        if (direction.is_number()) {
            texture_of(config).angles.push_back(direction);
        } else if (direction.is_array()) {
            texture_of(config).steps.push_back({direction[0], direction[1], direction[2]});
        }
    }
}

std::vector<Key> general_keys() {
    const Json label = either({number(-1e30, 1e30), text()});
    return {
        {"version", no_artifact, setting(1), one_of(Json::array({1})),
         "The version of the config format."},
        {"recipe", no_artifact, setting("adaptive"), names(recipe_names()),
         "Starting values for other keys, which `chasm init --recipe NAME` shows. `classic` has "
         "the defaults on this page. `plain` adds quicker epochs and steadier clusters to them, "
         "and is taken where a config names none but "
         "[sets up its own maps or method](settings.md#recipes)."},
        {"output", no_artifact, setting(nullptr), text(), "The folder for results. Required."},
        {"label", no_artifact,
         setting(nullptr,
                 [](const Json& value, Config& own) {
                     own.labels = value.is_null() ? own.labels : labels_from(value);
                 }),
         or_null(either({label, list(label, 65536)})),
         "The mask's label, segment or structure, for every case that names none. `all` joins a "
         "mask's labels."},
        {"encoding", no_artifact, field_at(AT(encoding)), or_null(text()),
         "Of a CSV table, such as `windows-1252` or `gbk`. null: UTF-8, or what its byte-order "
         "mark says."},
        {"accept", no_artifact,
         setting(Json::array(),
                 [](const Json& value, Config& own) { own.accepted = doubts_from(value); }),
         some_of(doubt_names()),
         "The [doubts](doubts.md) to go on with, by the names in their messages. Also a field of a "
         "case."},
        {"seed", Stage::som,
         setting(0, [](const Json& value,
                       Config& own) { own.method.clustering.seed = own.method.som.seed = value; }),
         integer(0, INT64_MAX),
         "Seeds the choice of training voxels, random starts, the online order and perturbations."},
        {"backend", no_artifact, field_at(AT(backend), "auto"), names<Backend>({"auto"}),
         "`auto` moves large steps to a GPU that proves right and quicker, and leaves the rest on "
         "the CPU. `reference` is slow, for checking."},
        {"threads", no_artifact, field_at(AT(threads)), integer(0, 1024),
         "0: the cores that this process may use, within a container's CPU quota."},
        {"device", no_artifact, field_at(AT(devices)),
         either({integer(0, 1023), list(integer(0, 1023), 64)}),
         "Which GPU to use. With a list, the cases are spread over them.",
         when("backend", {"auto", "cuda"})},
        {"memory_mb", no_artifact, field_at(AT(memory_mb)), or_null(integer(1, 1 << 30)),
         "The working budget, beside one case's images. Cases wait for their share of it, and work "
         "that cannot fit is refused. null: half of what the machine or job has free."},
        {"report.groups", no_artifact, field_at(AT(groups), Json::array()),
         either({text(), one_of(Json::array({Json::array()})), list(text(), 100)}),
         "Columns of the cohort table to group the patients by. The report then holds each case's "
         "cells in them."},
        {"report.pictures", no_artifact, field_at(AT(pictures)), names<Pictured>(),
         "`near` shows 5 mm around the region, and nothing of a case without a mask or with text "
         "or a face in its pixels. `wide` shows every case with 15 mm, which may identify a "
         "patient."},
        {"study.design", no_artifact, field_at(AT(design)), names<Design>(),
         "One model for all cases, or one for each."},
        {"study.skip_failed", no_artifact, field_at(AT(skip_failed)), boolean(),
         "Trains the cohort's model without the cases that failed. The exit status is still 1.",
         when("study.design", {"cohort"})},
        {"study.balance", Stage::som, field_at(AT(method.balance)), names<habitat::Balance>(),
         "With `cases`, each gives the same number of training voxels, so that large lesions do "
         "not decide the habitats.",
         when("study.design", {"cohort"})},
        {"study.split", no_artifact, field_at(AT(split)), or_null(text()),
         "A column of the cohort table, or a field of the cases, that says `train` or `test`. Test "
         "cases are labelled, and never trained on.",
         when("study.design", {"cohort"})},
        {"study.patient", no_artifact, field_at(AT(patient)), or_null(text()),
         "A column, or a field of the cases, that tells which cases are of [one "
         "patient](visits.md). "
         "They must be in one set, and `chasm stability` draws them together."},
        {"study.visit", no_artifact, field_at(AT(visit)), or_null(text()),
         "Likewise, which visit each case is. `changes.csv` then has each patient's changes.",
         when("study.design", {"cohort"})},
    };
}

std::vector<Key> channel_keys() {
    return {
        {"features", Stage::features, field_at(AT(method.channels[0].features), Json::array()),
         some_of(habitat::feature_choices()),
         "The features of each voxel, of any family. `chasm` is the paper's 16. `[\"intensity\"]` "
         "is a channel without texture, which needs no levels."},
        {"formula", Stage::features, setting(nullptr), or_null(text()),
         "Only under `channels.NAME`: derives that channel from others, as in `(early - pre) / "
         "pre`."},
        {"filter", Stage::features, setting(nullptr), filter_type(),
         "Only under `channels.NAME`: derives that channel by [filtering](filters.md) the one that "
         "`of` names."},
        {"kinetic", Stage::features, setting(nullptr), kinetic_type(),
         "Only under `channels.NAME`: makes that channel a [kinetic map](dce.md) of the series "
         "that "
         "`of` names."},
        {"modality", Stage::report, field_at(AT(method.channels[0].modality), "auto"),
         names<habitat::Modality>({"auto"}),
         "What a channel [is](preprocessing.md#modality). `auto`: as DICOM says, or else the name "
         "of the "
         "channel or its files. `other` compares between cases as it is."},
        {"weight", Stage::som, field_at(AT(method.channels[0].weight)), number(0, 1e6),
         "Multiplies a channel's scaled features."},
        {"unit", Stage::report, field_at(AT(units[0])), or_null(text()),
         "A channel's unit, for `columns.csv` and the report. null: HU or SUV, where a DICOM "
         "header or the name of the channel or its files says so."},
        {"region_features", Stage::label,
         setting("auto",
                 [](const Json& value, Config& own) {
                     own.method.region_features = value != "none";
                     take_value(value, own.method.region_aggregation);
                 }),
         names<haralick::Aggregation>({"auto", "none"}),
         "The aggregation for each habitat's and the whole region's features in `habitats.csv`. "
         "`auto`: `2.5d_merged` with 2D windows, `3d_merged` with 3D."},
        {"descriptors", Stage::label, field_at(AT(method.descriptors), Json::array()),
         some_of(habitat::region_feature_choices()),
         "Region features and sets of them, which the tables get for each habitat, lesion and "
         "channel, under the aggregation of `region_features`."},
        {"filters", Stage::label, setting(Json::array()), filters_type(),
         "[Filtered images](filters.md) that get the `descriptors` too. Without any of those, it "
         "takes the set `pyradiomics`."},
        {"descriptor_bin_width", Stage::label,
         Field{[](const Json& value, Config& own) {
                   take_value(value, own.method.channels[0].descriptor_bin_width);
                   own.method.channels[0].bins_by_modality = value == "auto";
               },
               [](Config& own) {
                   return own.method.channels[0].bins_by_modality ? Json("auto") : Json();
               }},
         or_null(either({name("auto"), number(1e-30, 1e30)})),
         "Gives `descriptors` bins of their own, which start below the region's minimum. `auto`: "
         "[those that suit the channel](filters.md#bins). null: likewise, but whole values are "
         "their own levels."},
        {"rings_mm", Stage::label, field_at(AT(method.rings_mm), Json::array()),
         either({number(1e-3, 1000), one_of(Json::array({Json::array()})),
                 list(number(1e-3, 1000), 20)}),
         "Shells of these widths around the region get their values and `descriptors` in "
         "`habitats.csv`."},
        {"preprocess.resample_mm", Stage::features,
         setting("auto",
                 [](const Json& value, Config& own) {
                     take_value(value, own.method.resample_mm);
                     own.method.seeks_common_grid = value == "auto";
                 }),
         or_null(either({name("auto"), tuple(or_null(number(1e-6, 1e6)), 3)})),
         "The working grid's spacing `[x, y, z]`; null for an axis keeps it. `auto`: "
         "[one pixel size](preprocessing.md#one-grid) for cases that differ. null: each keeps its "
         "own."},
        {"preprocess.interpolation", Stage::features,
         field_at(AT(method.channels[0].preprocess.interpolation)), names<filters::Interpolation>(),
         "For resampling, and for bringing further channels onto the first."},
        {"preprocess.mask_interpolation", Stage::features, field_at(AT(method.mask_interpolation)),
         names({"linear", "nearest"}), "`linear` keeps values of 0.5 and more."},
        {"preprocess.round", Stage::features,
         setting("auto",
                 [](const Json& value, Config& own) {
                     take_value(value, preprocess_of(own).round);
                     preprocess_of(own).truncate = value == "truncate";
                 }),
         either({names({"auto", "truncate"}), boolean()}),
         "Rounds values to whole numbers. `auto`: after interpolation, if all of the source's are "
         "whole. `truncate`: likewise, but towards 0, as PyRadiomics does."},
        {"preprocess.range", Stage::features,
         Field{set_range,
               [](Config& own) {
                   return preprocess_of(own).drops_foreign_tissue ? Json("auto") : Json();
               }},
         or_null(either({name("auto"), tuple(or_null(number(-1e30, 1e30)), 2)})),
         "`[low, high]`: voxels outside it leave the region. null for an end leaves it open. "
         "`auto`: "
         "in CT, [fat, air and bone](preprocessing.md#foreign-tissue) leave it."},
        {"preprocess.range_mode", Stage::features, setting("absolute", set_range_mode),
         names<habitat::RangeMode>(),
         "`range` counts in the channel's unit, in shares of the region's maximum, or in "
         "deviations from its mean."},
        {"preprocess.outlier_sigma", Stage::features,
         field_at(AT(method.channels[0].preprocess.outlier_sigma)), or_null(number(1e-3, 1e6)),
         "Voxels further than this many deviations from the region's mean leave it."},
        {"preprocess.normalize", Stage::features,
         Field{
             [](const Json& value, Config& own) {
                 preprocess_of(own).normalize = value != "none" && value != "auto";
                 preprocess_of(own).by_mean = value == "mean" || value == "relative";
                 preprocess_of(own).from_background = value == "relative";
                 preprocess_of(own).normalizes_mr = value == "auto";
             },
             [](Config& own) { return Json(preprocess_of(own).normalizes_mr ? "auto" : "none"); }},
         names({"none", "zscore", "mean", "relative", "auto"}),
         "`zscore` gives the voxels of `normalize_over` mean 0 and deviation 1, and `mean` divides "
         "by their mean. `relative` gives the image's background 0 and its foreground the mean 1. "
         "`auto` does that to MR. "
         "All need binned levels, but for the `pair` features."},
        {"preprocess.align", Stage::features, field_at(AT(method.alignment)),
         names<filters::Alignment>(),
         "What the working grid shares with the image: its centre as in IBSI, or its first corner "
         "as in PyRadiomics."},
        {"preprocess.suv", Stage::features, field_at(AT(corrections[0].suv), "auto"),
         either({name("auto"), boolean()}),
         "`auto` converts DICOM PET to body-weight SUV, or refuses it. true also refuses a channel "
         "that is not PET, and false takes the values as they are stored."},
        {"preprocess.bias_correction", Stage::features, field_at(AT(corrections[0].bias)),
         boolean(),
         "Removes the bias field of MR with N4, fitted to the tissue around the region."},
        {"preprocess.register", Stage::features, field_at(AT(corrections[0].motion)),
         names<Motion>(),
         "Moves a channel onto the first, by mutual information around the region."},
        {"preprocess.normalize_over", Stage::features,
         field_at(AT(method.channels[0].preprocess.baseline)), names<habitat::Baseline>(),
         "The voxels whose statistics `normalize` and `clip_percentiles` take. `region` erases the "
         "lesion's contrast to other tissue. `reference` is the case's `reference_mask`."},
        {"preprocess.clip_percentiles", Stage::features,
         field_at(AT(method.channels[0].preprocess.clip_percentiles)),
         or_null(tuple(number(0, 100), 2)),
         "`[low, high]`: values beyond these percentiles are set to them, before `normalize`."},
    };
}

std::vector<Key> haralick_keys() {
    const Json window = integer(3, windowing::max_window_2d);
    const Json distance = integer(1, windowing::max_window_2d - 1);
    const Json millimetres = number(1e-6, 1e6);
    const Condition by_width = when("haralick.levels.mode", {"bin_width"});
    return {
        {"haralick.window", Stage::features, field_at(AT(method.channels[0].texture.windows)),
         either({window, list(window, 50)}),
         "The window's side: odd, and at most 21 in 3D. Lists give every window with every "
         "distance.",
         when("haralick.window_mm", {nullptr})},
        {"haralick.window_mm", Stage::features, field_at(AT(method.channels[0].texture.windows_mm)),
         or_null(either({millimetres, list(millimetres, 50)})),
         "In place of `window`: the nearest odd number of voxels in each case's slices, and at "
         "least 3."},
        {"haralick.plane", Stage::features,
         setting("auto",
                 [](const Json& value, Config& own) {
                     take_value(value, texture_of(own).shape);
                     texture_of(own).follows_file = value == "file";
                 }),
         names<windowing::WindowShape>({"auto", "file"}),
         "The plane of 2D windows. `auto` takes the plane across a thick or single-slice axis, "
         "also after resampling, "
         "and else the patient's axial plane. `file` takes that across such an axis of the working "
         "grid, and else `xy`.",
         when("haralick.dimensions", {2})},
        {"haralick.dimensions", Stage::features,
         setting(2,
                 [](const Json& value, Config& own) {
                     texture_of(own).shape =
                         value == 3 ? windowing::WindowShape::cube : texture_of(own).shape;
                 }),
         one_of({2, 3}), "A square in the slice, or a cube."},
        {"haralick.distance", Stage::features, field_at(AT(method.channels[0].texture.distances)),
         either({distance, list(distance, 100)}),
         "Steps between the ends of a co-occurring pair; less than the window."},
        {"haralick.directions", Stage::features, setting("all", set_directions),
         either({name("all"), list(one_of({0, 45, 90, 135, 180, 225, 270, 315}), 8),
                 list(tuple(integer(-100, 100), 3), 256)}),
         "The directions: angles in the plane, or steps `[x, y, z]` along the image's "
         "axes."},
        {"haralick.symmetric", Stage::features, field_at(AT(method.channels[0].texture.symmetric)),
         boolean(), "Counts each pair both ways."},
        {"haralick.padding", Stage::features, field_at(AT(method.channels[0].texture.padding)),
         names<windowing::Padding>(), "What lies beyond the image's edge.",
         when("haralick.masked", {false})},
        {"haralick.masked", Stage::features, field_at(AT(method.channels[0].texture.masked)),
         boolean(), "A window sees only the region's voxels."},
        {"haralick.levels.mode", Stage::features,
         field_at(AT(method.channels[0].texture.levels.mode)), names<windowing::LevelMode>(),
         "How values become gray levels."},
        {"haralick.levels.width", Stage::features,
         setting(nullptr, [](const Json& value,
                             Config& own) { texture_of(own).levels.width = number_or(value, 0); }),
         number(1e-30, 1e30), "The width of a bin. Required.", by_width},
        {"haralick.levels.origin", Stage::features,
         setting(0,
                 [](const Json& value, Config& own) {
                     texture_of(own).levels.origin = number_or(value, 0);
                     texture_of(own).levels.origin_from_region = value == "region";
                 }),
         either({number(-1e30, 1e30), name("region")}),
         "Where bins start. `region`: the multiple of the width at or below the region's minimum.",
         by_width},
        {"haralick.levels.count", Stage::features,
         setting(nullptr,
                 [](const Json& value, Config& own) {
                     texture_of(own).levels.count = static_cast<int>(number_or(value, 0));
                 }),
         integer(2, 65536), "The number of levels. Required.",
         when("haralick.levels.mode", {"bin_count", "linear"})},
        {"haralick.keep_directions", no_artifact, field_at(AT(keep_directions)), boolean(),
         "Also writes each direction's maps, to `directions.h5`."},
        {"haralick.aggregation", Stage::features,
         setting("averaged", [](const Json& value,
                                Config& own) { texture_of(own).merged = value == "merged"; }),
         names({"averaged", "merged"}),
         "Averages the features of a matrix for each direction, or takes those of one matrix of "
         "all directions, as ITK does."},
        {"haralick.offsets", Stage::features, field_at(AT(method.channels[0].texture.offsets)),
         or_null(list(integer(1, 10), 10)),
         "PyRadiomics' `distances`: co-occurrence, dependence and gray tones take every offset "
         "whose "
         "longest part is one of these. Runs keep `directions`.",
         when("haralick.keep_directions", {false})},
        {"haralick.energy_shift", Stage::features,
         field_at(AT(method.channels[0].texture.energy_shift)), number(-1e18, 1e18),
         "Is added to the values for the first-order energies and root mean square."},
        {"haralick.levels.fence", Stage::features, field_at(AT(method.channels[0].texture.fence)),
         or_null(number(0, 1e6)),
         "The bins end this many interquartile ranges beyond the region's quartiles, so that "
         "outliers do not take them.",
         when("haralick.levels.mode", {"bin_count"})},
    };
}

std::vector<Key> model_keys() {
    const Json side = integer(1, som::max_lattice_side);
    const Json decay = names<som::Decay>();
    const Condition online = when("som.mode", {"online"});
    const Json cuts = either({one_of(Json::array({"otsu", "median"})), number(-1e30, 1e30),
                              list(number(-1e30, 1e30), 249)});
    return {
        {"scaling.method", Stage::som, field_at(AT(method.scaling.method)),
         names<som::ScalingMethod>(),
         "How features are scaled before training. `coherence` also smooths each, and weighs it by "
         "how much of it is not noise."},
        {"scaling.per_case", Stage::som, field_at(AT(method.scaling.per_case)), boolean(),
         "Scales each case with its own statistics, which removes differences between patients and "
         "scanners. Every patient then gets about equal shares of the habitats.",
         when("scaling.method", {"robust", "zscore", "minmax"})},
        {"scaling.smooth_mm", Stage::som, field_at(AT(method.scaling.smooth_mm)), number(0, 1000),
         "Blurs the scaled features inside the region with a Gaussian of this deviation. With "
         "`coherence`, it replaces that method's own smoothing."},
        {"scaling.center_cases", Stage::som, field_at(AT(method.channels[0].center_cases)),
         boolean(),
         "Takes each case's median from each of its features, which removes offsets between "
         "scanners, and between patients.",
         when("scaling.per_case", {false})},
        {"scaling.fence", Stage::som, field_at(AT(method.scaling.fence)), or_null(number(0, 1e6)),
         "Features are first kept within this many interquartile ranges of their quartiles, so "
         "that outliers do not decide the habitats.",
         when("scaling.method", {"zscore", "minmax"})},
        {"supervoxels.count", Stage::som, field_at(AT(method.supervoxels.value().count)),
         or_null(integer(1, 1000000)),
         "Divides each case into this many supervoxels, and clusters their means in place of the "
         "voxels.",
         when("supervoxels.size_mm", {nullptr})},
        {"supervoxels.size_mm", Stage::som, field_at(AT(method.supervoxels.value().size_mm)),
         or_null(number(1e-3, 1e6)),
         "In place of `count`: the side of a cube of their mean volume."},
        {"supervoxels.compactness", Stage::som,
         field_at(AT(method.supervoxels.value().compactness)), number(1e-3, 1e3),
         "Higher gives rounder supervoxels, and lower ones that follow the features."},
        {"som.rows", Stage::som, field_at(AT(method.som.lattice.rows)), side, "Rows of units."},
        {"som.columns", Stage::som, field_at(AT(method.som.lattice.columns)), side,
         "Columns of units."},
        {"som.epochs", Stage::som, field_at(AT(method.som.epochs)), integer(1, 1000000),
         "Passes over the training samples."},
        {"som.mode", Stage::som, field_at(AT(method.som.mode)), names<som::Mode>(),
         "Updates the map once an epoch, or after each sample."},
        {"som.sampling", Stage::som, field_at(AT(method.som.sampling)), names<som::Sampling>(),
         "With `growing`, the early epochs take [a part of the samples](methods.md#the-map), and "
         "the last three all.",
         when("som.mode", {"batch"}), when("clustering.method", {"som_ward", "adaptive"})},
        {"som.lattice", Stage::som, field_at(AT(method.som.lattice.shape)),
         names<som::LatticeShape>(), "How units are laid out."},
        {"som.toroidal", Stage::som, field_at(AT(method.som.lattice.toroidal)), boolean(),
         "Joins opposite edges. A hexagonal torus needs an even number of rows."},
        {"som.distance", Stage::som, field_at(AT(method.som.distance)), names<som::Distance>(),
         "What the best matching unit minimizes."},
        {"som.neighborhood", Stage::som, field_at(AT(method.som.neighborhood)),
         names<som::Neighborhood>(), "How a winner draws the units around it."},
        {"som.radius.start", Stage::som, field_at(AT(method.som.radius_start)),
         or_null(number(1e-9, 1e6)), "null: 1 + max(rows, columns)/3."},
        {"som.radius.end", Stage::som, field_at(AT(method.som.radius_end)), or_null(number(0, 1e6)),
         "null: 0, or 0.1 with exponential decay."},
        {"som.radius.decay", Stage::som, field_at(AT(method.som.radius_decay)), decay,
         "How the radius falls."},
        {"som.learning_rate.start", Stage::som, field_at(AT(method.som.learning_rate.start)),
         number(1e-9, 1), "The first epoch's learning rate.", online},
        {"som.learning_rate.end", Stage::som, field_at(AT(method.som.learning_rate.end)),
         number(0, 1), "The rate that the last epochs approach.", online},
        {"som.learning_rate.decay", Stage::som, field_at(AT(method.som.learning_rate.decay)), decay,
         "How the learning rate falls.", online},
        {"som.init", Stage::som, field_at(AT(method.som.start)), names<som::Start>(),
         "The starting weights."},
        {"som.max_samples", Stage::som, field_at(AT(method.max_samples)),
         or_null(integer(1, INT64_MAX)),
         "The most voxels to train on. null: all, streamed from disk if they exceed `memory_mb`."},
        {"clustering.method", Stage::som, field_at(AT(method.method)), names<habitat::Method>(),
         "A self-organizing map and Ward's method, k-means, a Gaussian mixture, "
         "[`adaptive`](adaptive.md), which also scales and smooths by itself, or "
         "[`thresholds`](thresholds.md). All but the first train again for other `habitats` or "
         "`restarts`."},
        {"clustering.cuts", Stage::som, setting(nullptr), either({cuts, by_name(cuts)}),
         "Where each named channel is cut, as in `{\"pet\": \"otsu\", \"adc\": [1000]}`. Without "
         "names, every channel.",
         when("clustering.method", {"thresholds"})},
        {"clustering.habitats", Stage::cluster, field_at(AT(method.clustering.habitats), "auto"),
         either({name("auto"), integer(1, clustering::max_habitats)}),
         "The number of habitats. `auto` chooses from 2 to 10, or with `adaptive` from 1 to 5."},
        {"clustering.weights", Stage::cluster, field_at(AT(method.clustering.weighting)),
         names<clustering::Weighting>(),
         "Weighs each unit by its voxels, or all alike as the paper does."},
        {"clustering.refine", Stage::cluster, field_at(AT(method.clustering.refine)), boolean(),
         "Moves units to the nearest habitat centroid after the cut."},
        {"clustering.restarts", Stage::cluster, field_at(AT(method.clustering.restarts)),
         integer(0, 10000),
         "Also refines from this many seeded starts, and keeps the tightest result. Steadies the "
         "habitats. For k-means and mixtures it is the number of starts, and 0 stands for 10.",
         when("clustering.refine", {true}),
         when("clustering.method", {"som_ward", "kmeans", "gmm"})},
        {"clustering.min_component", Stage::cluster, field_at(AT(method.min_component)),
         integer(0, INT64_MAX), "Pieces of a habitat with fewer voxels count as small."},
        {"clustering.small_components", Stage::cluster, field_at(AT(method.small_pieces)),
         names<clustering::SmallPieces>(),
         "Merges small pieces into the habitat that they touch most, or gives them label 255."},
        {"clustering.assign", Stage::cluster, field_at(AT(method.assign)), names<habitat::Assign>(),
         "A voxel takes the habitat of its best matching unit, or the nearest habitat centroid, "
         "which also gives `confidence.nii.gz`. k-means and mixtures always give that."},
        {"clustering.names", Stage::report, field_at(AT(names)),
         or_null(list(text(), clustering::max_habitats)),
         "A name for each habitat, shown beside its number. Changing them retrains nothing."},
    };
}

std::vector<Key> pyradiomics_keys() {
    const Condition theirs = when("conventions", {"pyradiomics"});
    return {
        {"conventions", Stage::features, field_at(AT(method.conventions)),
         names<habitat::Conventions>(),
         "Whose definitions hold for preprocessing and descriptors, [where the two "
         "differ](pyradiomics.md)."},
        {"pyradiomics.pad_distance", Stage::features, field_at(AT(method.pyradiomics.pad_distance)),
         or_null(integer(0, 10000)),
         "`filters` see only so many working voxels around the mask's box. null: the whole image.",
         theirs},
        {"pyradiomics.normalize_scale", Stage::features,
         field_at(AT(method.pyradiomics.normalize_scale)), number(1e-30, 1e30),
         "Multiplies the z-scores of `preprocess.normalize`.", theirs},
        {"pyradiomics.remove_outliers", Stage::features,
         field_at(AT(method.pyradiomics.remove_outliers)), or_null(number(1e-30, 1e30)),
         "The z-scores are first kept within so much of 0.", theirs},
        {"pyradiomics.resegment_shape", Stage::features,
         field_at(AT(method.pyradiomics.resegment_shape)), boolean(),
         "The whole region's shape is that of the voxels which `preprocess.range` leaves, and not "
         "the mask's.",
         theirs},
    };
}

std::vector<Key> stability_keys() {
    const Json deviation = number(0, 1e30);
    Json each = list(deviation, 64);
    each["uniqueItems"] = false;
    return {
        {"stability.repeats", no_artifact, field_at(AT(stability.repeats)), integer(1, 1000),
         "How often `chasm stability` repeats the study with each kind of perturbation."},
        {"stability.noise", no_artifact, setting(2),
         either({deviation, name("auto"), by_name(deviation), each}),
         "The deviation of the added noise in each image's own unit, so that 2 is 2 HU and also 2 "
         "SUV; or one for each channel, as in `{\"ct\": 2, \"pet\": 0.1}`. `auto`: a tenth of each "
         "image's own noise. 0: no such repeats."},
        {"stability.shift", no_artifact, field_at(AT(stability.shift)), number(0, 1),
         "The largest shift of the image under its mask, in voxels along each axis of the window. "
         "0: no such repeats."},
        {"stability.contour_mm", no_artifact, field_at(AT(stability.contour_mm)), number(0, 20),
         "Also repeats with masks that are grown, shrunk and warped by so much, as another reader "
         "might draw them. 0: no such repeats."},
        {"stability.resample_cases", no_artifact, field_at(AT(stability.resample_cases)), boolean(),
         "Also trains on cases drawn with replacement.", when("study.design", {"cohort"})},
        {"stability.split", no_artifact, field_at(AT(stability.split)), boolean(),
         "Also fits the odd and the even slices apart, and then matched noise likewise."},
    };
}

#undef AT

}  // namespace

const std::vector<Key>& config_keys() {
    static const std::vector<Key> keys = [] {
        std::vector<Key> all;
        for (const auto& part : {general_keys(), channel_keys(), haralick_keys(), model_keys(),
                                 pyradiomics_keys(), stability_keys()}) {
            all.insert(all.end(), part.begin(), part.end());
        }
        Config usual;
        usual.method.supervoxels.emplace();
        for (Key& key : all) {
            key.default_value = key.field.get(usual);
            if (key.condition.key.empty() &&
                ((key.path.starts_with("som.") && key.path != "som.max_samples") ||
                 key.path == "clustering.weights" || key.path == "clustering.refine")) {
                key.condition = key.path.starts_with("som.")
                                    ? when("clustering.method", {"som_ward", "adaptive"})
                                    : when("clustering.method", {"som_ward"});
            }
            // Cuts are in the channels' own units.
            if (key.path.starts_with("scaling.") || key.path.starts_with("supervoxels.") ||
                key.path == "weight" || key.path == "clustering.assign") {
                (key.condition.key.empty() ? key.condition : key.also) =
                    when("clustering.method", {"som_ward", "kmeans", "gmm", "adaptive"});
            }
        }

        return all;
    }();
    return keys;
}

Config fields_from(const Json& resolved) {
    Config config;
    const clustering::SupervoxelSettings& supervoxels = config.method.supervoxels.emplace();
    for (const Key& key : config_keys()) {
        if (const Json::json_pointer place = pointer_to(key.path);
            key.field.set && resolved.contains(place)) {
            key.field.set(resolved[place], config);
        }
    }
    if (!supervoxels.count && !supervoxels.size_mm && supervoxels.compactness == 1) {
        config.method.supervoxels.reset();
    }
    if (config.method.method == habitat::Method::thresholds) {
        config.method.scaling.method = som::ScalingMethod::none;
    }
    texture_of(config).names_scale = std::ranges::any_of(
        std::array{"window", "window_mm", "distance"},
        [&](const char* key) { return resolved.at("haralick").at(key).is_array(); });
    return config;
}

std::vector<std::string> doubt_names() {
    std::vector<std::string> all;
    std::ranges::transform(all_doubts(), std::back_inserter(all),
                           [](const DoubtFacts& facts) { return std::string(facts.name); });
    return all;
}

bool is_channel_key(const std::string& path) {
    return std::ranges::any_of(channel_sections, [&](const std::string& section) {
        return path == section || path.starts_with(section + ".");
    });
}

const Key* find_key(const std::string& path) {
    const auto found = std::ranges::find(config_keys(), path, &Key::path);
    return found == config_keys().end() ? nullptr : &*found;
}

Json::json_pointer pointer_to(std::string path) {
    std::ranges::replace(path, '.', '/');
    return Json::json_pointer("/" + path);
}

}  // namespace chasm::pipeline
