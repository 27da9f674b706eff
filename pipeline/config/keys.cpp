#include "pipeline/config/keys.hpp"

#include <algorithm>

#include "habitat/features.hpp"
#include "habitat/radiomics.hpp"
#include "pipeline/config/choices.hpp"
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

std::vector<Key> general_keys() {
    const Json label = either({number(-1e30, 1e30), text()});
    return {
        {"version", no_artifact, 1, one_of(Json::array({1})), "The version of the config format."},
        {"recipe", no_artifact, "classic", names(recipe_names()),
         "Starting values for other keys, which `chasm init --recipe NAME` shows. `coherent` is "
         "the one to use on patients; `classic` has the defaults on this page."},
        {"output", no_artifact, nullptr, text(), "The folder for results. Required."},
        {"label", no_artifact, nullptr, or_null(either({label, list(label, 65536)})),
         "The mask's label, segment or structure, for every case that names none. `all` joins a "
         "mask's labels."},
        {"encoding", no_artifact, nullptr, or_null(text()),
         "Of a CSV table, such as `windows-1252` or `gbk`. null: UTF-8, or what its byte-order "
         "mark says."},
        {"accept", no_artifact, Json::array(), some_of(doubt_names()),
         "The [doubts](doubts.md) to go on with, by the names in their messages. Also a field of a "
         "case."},
        {"report.groups", no_artifact, Json::array(),
         either({text(), one_of(Json::array({Json::array()})), list(text(), 100)}),
         "Columns of the cohort table to group the patients by. The report then holds each case's "
         "cells in them."},
        {"report.pictures", no_artifact, "near", names({"near", "wide", "none"}),
         "`near` shows 5 mm around the region, and nothing of a case without a mask or with text "
         "or a face in its pixels. `wide` shows every case with 15 mm, which may identify a "
         "patient."},
        {"seed", Stage::som, 0, integer(0, INT64_MAX),
         "Seeds the choice of training voxels, random starts, the online order and perturbations."},
        {"backend", no_artifact, "auto", names<Backend>({"auto"}),
         "`auto` moves large steps to a GPU that passes a self-check, and leaves the rest on the "
         "CPU. `reference` is slow, for checking."},
        {"threads", no_artifact, 0, integer(0, 1024),
         "0: the cores that this process may use, within a container's CPU quota."},
        {"device", no_artifact, 0, either({integer(0, 1023), list(integer(0, 1023), 64)}),
         "Which GPU to use. With a list, the cases are spread over them.",
         when("backend", {"auto", "cuda"})},
        {"memory_mb", no_artifact, nullptr, or_null(integer(1, 1 << 30)),
         "The working budget of each stage, beside one case's images. Work that cannot fit is "
         "refused. null: half of what the machine or job has free."},
        {"study.design", no_artifact, "cohort", names<Design>(),
         "One model for all cases, or one for each."},
        {"study.skip_failed", no_artifact, false, boolean(),
         "Trains the cohort's model without the cases that failed. The exit status is still 1.",
         when("study.design", {"cohort"})},
    };
}

std::vector<Key> haralick_keys() {
    const Json window = integer(3, windowing::max_window_2d);
    const Json distance = integer(1, windowing::max_window_2d - 1);
    std::vector<std::string> features;
    std::ranges::transform(haralick::all_features(), std::back_inserter(features),
                           [](auto feature) { return std::string(feature_name(feature)); });
    const Condition unlisted = when("features", {nullptr});
    const Condition by_width = when("haralick.levels.mode", {"bin_width"});
    return {
        {"haralick.window", Stage::features, 9, either({window, list(window, 50)}),
         "The window's side: odd, and at most 21 in 3D. Lists give every window with every "
         "distance.",
         when("haralick.window_mm", {nullptr})},
        {"haralick.dimensions", Stage::features, 2, one_of({2, 3}),
         "A square in the slice, or a cube."},
        {"haralick.distance", Stage::features, 1, either({distance, list(distance, 100)}),
         "Steps between the ends of a co-occurring pair; less than the window."},
        {"haralick.plane", Stage::features, "auto", names<windowing::WindowShape>({"auto"}),
         "The plane of 2D windows. `auto` takes the plane across a thick or single-slice axis, "
         "else `xy`.",
         when("haralick.dimensions", {2})},
        {"haralick.directions", Stage::features, "all",
         either({name("all"), list(one_of({0, 45, 90, 135, 180, 225, 270, 315}), 8),
                 list(tuple(integer(-100, 100), 3), 256)}),
         "The directions: angles in the plane, or steps `[x, y, z]` along the image's "
         "axes."},
        {"haralick.symmetric", Stage::features, true, boolean(), "Counts each pair both ways."},
        {"haralick.padding", Stage::features, "symmetric", names<windowing::Padding>(),
         "What lies beyond the image's edge.", when("haralick.masked", {false})},
        {"haralick.masked", Stage::features, false, boolean(),
         "A window sees only the region's voxels."},
        {"haralick.levels.mode", Stage::features, "full", names<windowing::LevelMode>(),
         "How values become gray levels."},
        {"haralick.levels.width", Stage::features, nullptr, number(1e-30, 1e30),
         "The width of a bin. Required.", by_width},
        {"haralick.levels.origin", Stage::features, 0,
         either({number(-1e30, 1e30), name("region")}),
         "Where bins start. `region`: the multiple of the width at or below the region's minimum.",
         by_width},
        {"haralick.levels.count", Stage::features, nullptr, integer(2, 65536),
         "The number of levels. Required.", when("haralick.levels.mode", {"bin_count", "linear"})},
        {"haralick.features", Stage::features, "chasm",
         either(
             {names({"chasm", "ibsi"}), list(names(features), static_cast<int>(features.size()))}),
         "The paper's 16, IBSI's 25, or a list of names.", unlisted},
        {"haralick.keep_directions", no_artifact, false, boolean(),
         "Also writes each direction's maps, to `directions.h5`."},
        {"extra_features", Stage::features, Json::array(),
         either({one_of(Json::array({Json::array()})),
                 list(names({"intensity", "local_difference", "chi_square"}), 3)}),
         "Further features of each channel.", unlisted},
    };
}

std::vector<Key> model_keys() {
    const Json side = integer(1, som::max_lattice_side);
    const Json decay = names<som::Decay>();
    const Condition online = when("som.mode", {"online"});
    return {
        {"scaling.method", Stage::som, "robust", names<som::ScalingMethod>(),
         "How features are scaled before training. `coherence` also smooths each, and weighs it by "
         "how much of it is not noise."},
        {"scaling.per_case", Stage::som, false, boolean(),
         "Scales each case with its own statistics, which removes differences between patients and "
         "scanners. Every patient then gets about equal shares of the habitats.",
         when("scaling.method", {"robust", "zscore", "minmax"})},
        {"scaling.smooth_mm", Stage::som, 0, number(0, 1000),
         "Blurs the scaled features inside the region with a Gaussian of this deviation. With "
         "`coherence`, it replaces that method's own smoothing."},
        {"som.rows", Stage::som, 20, side, "Rows of units."},
        {"som.columns", Stage::som, 20, side, "Columns of units."},
        {"som.epochs", Stage::som, 100, integer(1, 1000000), "Passes over the training samples."},
        {"som.mode", Stage::som, "batch", names<som::Mode>(),
         "Updates the map once an epoch, or after each sample."},
        {"som.lattice", Stage::som, "square", names<som::LatticeShape>(),
         "How units are laid out."},
        {"som.toroidal", Stage::som, false, boolean(),
         "Joins opposite edges. A hexagonal torus needs an even number of rows."},
        {"som.distance", Stage::som, "euclidean", names<som::Distance>(),
         "What the best matching unit minimizes."},
        {"som.neighborhood", Stage::som, "gaussian", names<som::Neighborhood>(),
         "How a winner draws the units around it."},
        {"som.radius.start", Stage::som, nullptr, or_null(number(1e-9, 1e6)),
         "null: 1 + max(rows, columns)/3."},
        {"som.radius.end", Stage::som, nullptr, or_null(number(0, 1e6)),
         "null: 0, or 0.1 with exponential decay."},
        {"som.radius.decay", Stage::som, "linear", decay, "How the radius falls."},
        {"som.learning_rate.start", Stage::som, 0.1, number(1e-9, 1),
         "The first epoch's learning rate.", online},
        {"som.learning_rate.end", Stage::som, 0.001, number(0, 1),
         "The rate that the last epochs approach.", online},
        {"som.learning_rate.decay", Stage::som, "linear", decay, "How the learning rate falls.",
         online},
        {"som.init", Stage::som, "pca", names<som::Start>(), "The starting weights."},
        {"som.max_samples", Stage::som, 2000000, or_null(integer(1, INT64_MAX)),
         "The most voxels to train on. null: all, streamed from disk if they exceed `memory_mb`."},
        {"clustering.habitats", Stage::cluster, "auto",
         either({name("auto"), integer(1, clustering::max_habitats)}),
         "The number of habitats. `auto` chooses from 2 to 10."},
        {"clustering.weights", Stage::cluster, "hits", names<clustering::Weighting>(),
         "Weighs each unit by its voxels, or all alike as the paper does."},
        {"clustering.refine", Stage::cluster, true, boolean(),
         "Moves units to the nearest habitat centroid after the cut."},
        {"clustering.restarts", Stage::cluster, 0, integer(0, 10000),
         "Also refines from this many seeded starts, and keeps the tightest result. Steadies the "
         "habitats. For k-means and mixtures it is the number of starts, and 0 stands for 10.",
         when("clustering.refine", {true})},
        // These two act on labels, but the model keeps them for chasm apply.
        {"clustering.min_component", Stage::cluster, 0, integer(0, INT64_MAX),
         "Pieces of a habitat with fewer voxels count as small."},
        {"clustering.small_components", Stage::cluster, "merge", names<clustering::SmallPieces>(),
         "Merges small pieces into the habitat that they touch most, or gives them label 255."},
        {"region_features", Stage::label, "auto", names<haralick::Aggregation>({"auto", "none"}),
         "The aggregation for each habitat's and the whole region's features in `habitats.csv`. "
         "`auto`: `2.5d_merged` with 2D windows, `3d_merged` with 3D."},
    };
}

std::vector<Key> preprocess_keys() {
    return {
        {"preprocess.resample_mm", Stage::features, nullptr,
         or_null(tuple(or_null(number(1e-6, 1e6)), 3)),
         "The working grid's spacing `[x, y, z]`; null for an axis keeps it."},
        {"preprocess.interpolation", Stage::features, "linear", names<filters::Interpolation>(),
         "For resampling, and for bringing further channels onto the first."},
        {"preprocess.mask_interpolation", Stage::features, "linear", names({"linear", "nearest"}),
         "`linear` keeps values of 0.5 and more."},
        {"preprocess.round", Stage::features, "auto",
         either({names({"auto", "truncate"}), boolean()}),
         "Rounds values to whole numbers. `auto`: after interpolation, if all of the source's are "
         "whole. `truncate`: likewise, but towards 0, as PyRadiomics does."},
        {"preprocess.range", Stage::features, nullptr,
         or_null(tuple(or_null(number(-1e30, 1e30)), 2)),
         "`[low, high]`: voxels outside it leave the region. null for an end leaves it open."},
        {"preprocess.outlier_sigma", Stage::features, nullptr, or_null(number(1e-3, 1e6)),
         "Voxels further than this many deviations from the region's mean leave it."},
        {"preprocess.normalize", Stage::features, "none", names({"none", "zscore", "mean"}),
         "`zscore` gives the voxels of `normalize_over` mean 0 and deviation 1, and `mean` divides "
         "by their mean. Both need binned levels."},
    };
}

std::vector<Key> stability_keys() {
    const Json deviation = number(0, 1e30);
    Json each = list(deviation, 64);
    each["uniqueItems"] = false;
    return {
        {"stability.repeats", no_artifact, 5, integer(1, 1000),
         "How often `chasm stability` repeats the study with each kind of perturbation."},
        {"stability.noise", no_artifact, 2,
         either({deviation, name("auto"), by_name(deviation), each}),
         "The deviation of the added noise in each image's own unit, so that 2 is 2 HU and also 2 "
         "SUV; or one for each channel, as in `{\"ct\": 2, \"pet\": 0.1}`. `auto`: a tenth of each "
         "image's own noise. 0: no such repeats."},
        {"stability.shift", no_artifact, 0.5, number(0, 1),
         "The largest shift of the image under its mask, in voxels along each axis of the window. "
         "0: no such repeats."},
        {"stability.resample_cases", no_artifact, true, boolean(),
         "Also trains on cases drawn with replacement.", when("study.design", {"cohort"})},
        {"stability.split", no_artifact, true, boolean(),
         "Also fits the odd and the even slices apart, and then matched noise likewise."},
    };
}

/// New keys go here, whatever their section; see Recorded.
std::vector<Key> later_keys() {
    const Json millimetres = number(1e-6, 1e6);
    return {
        {"features", Stage::features, nullptr, or_null(some_of(habitat::feature_choices())),
         "The features of each voxel, of any family. `[\"intensity\"]` is a channel without "
         "texture, "
         "which needs no levels. null: `haralick.features`, and then `extra_features`."},
        {"haralick.aggregation", Stage::features, "averaged", names({"averaged", "merged"}),
         "Averages the features of a matrix for each direction, or takes those of one matrix of "
         "all directions, as ITK does."},
        {"haralick.window_mm", Stage::features, nullptr,
         or_null(either({millimetres, list(millimetres, 50)})),
         "In place of `window`: the nearest odd number of voxels in each case's slices, and at "
         "least 3."},
        {"haralick.offsets", Stage::features, nullptr, or_null(list(integer(1, 10), 10)),
         "PyRadiomics' `distances`: co-occurrence, dependence and gray tones take every offset "
         "whose "
         "longest part is one of these. Runs keep `directions`.",
         when("haralick.keep_directions", {false})},
        {"haralick.energy_shift", Stage::features, 0, number(-1e18, 1e18),
         "Is added to the values for the first-order energies and root mean square."},
        {"preprocess.align", Stage::features, "centre", names({"centre", "corner"}),
         "What the working grid shares with the image: its centre as in IBSI, or its first corner "
         "as in PyRadiomics."},
        {"preprocess.suv",
         Stage::features,
         "auto",
         either({name("auto"), boolean()}),
         "`auto` converts DICOM PET to body-weight SUV, or refuses it. true also refuses a channel "
         "that is not PET, and false takes the values as they are stored.",
         {},
         Recorded::unless_default,
         Json(false)},
        {"preprocess.bias_correction", Stage::features, false, boolean(),
         "Removes the bias field of MR with N4, fitted to the tissue around the region."},
        {"preprocess.register", Stage::features, "none", names<Motion>(),
         "Moves a channel onto the first, by mutual information around the region."},
        {"preprocess.normalize_over", Stage::features, "region", names<habitat::Baseline>(),
         "The voxels whose statistics `normalize` and `clip_percentiles` take. `region` erases the "
         "lesion's contrast to other tissue. `reference` is the case's `reference_mask`."},
        {"preprocess.clip_percentiles", Stage::features, nullptr, or_null(tuple(number(0, 100), 2)),
         "`[low, high]`: values beyond these percentiles are set to them, before `normalize`."},
        {"formula", Stage::features, nullptr, or_null(text()),
         "Only under `channels.NAME`: derives that channel from others, as in `(early - pre) / "
         "pre`."},
        {"descriptors", Stage::label, Json::array(), some_of(habitat::region_feature_choices()),
         "Region features and sets of them, which the tables get for each habitat, lesion and "
         "channel, under the aggregation of `region_features`."},
        {"descriptor_bin_width", Stage::label, nullptr, or_null(number(1e-30, 1e30)),
         "Gives `descriptors` bins of their own, which start below the region's minimum. null: the "
         "channel's levels; but 0.25 for SUV, 0.1 for z-scores and 0.025 for ratios to a mean."},
        {"weight", Stage::som, 1, number(0, 1e6), "Multiplies a channel's scaled features."},
        {"unit", no_artifact, nullptr, or_null(text()),
         "A channel's unit, for `columns.csv` and the report. null: HU or SUV, where a DICOM "
         "header or the name of the channel or its files says so."},
        {"study.balance", Stage::som, "voxels", names<habitat::Balance>(),
         "With `cases`, each gives the same number of training voxels, so that large lesions do "
         "not decide the habitats.",
         when("study.design", {"cohort"})},
        {"scaling.center_cases", Stage::som, false, boolean(),
         "Takes each case's median from each of its features, which removes offsets between "
         "scanners, and between patients.",
         when("scaling.per_case", {false})},
        {"study.split", no_artifact, nullptr, or_null(text()),
         "A column of the cohort table, or a field of the cases, that says `train` or `test`. Test "
         "cases are labelled, and never trained on.",
         when("study.design", {"cohort"})},
        {"rings_mm", Stage::label, Json::array(),
         either({number(1e-3, 1000), one_of(Json::array({Json::array()})),
                 list(number(1e-3, 1000), 20)}),
         "Shells of these widths around the region get their values and `descriptors` in "
         "`habitats.csv`."},
        {"haralick.levels.fence", Stage::features, nullptr, or_null(number(0, 1e6)),
         "The bins end this many interquartile ranges beyond the region's quartiles, so that "
         "outliers do not take them.",
         when("haralick.levels.mode", {"bin_count"})},
        {"scaling.fence", Stage::som, nullptr, or_null(number(0, 1e6)),
         "Features are first kept within this many interquartile ranges of their quartiles, so "
         "that outliers do not decide the habitats.",
         when("scaling.method", {"zscore", "minmax"})},
        {"supervoxels.count", Stage::som, nullptr, or_null(integer(1, 1000000)),
         "Divides each case into this many supervoxels, and clusters their means in place of the "
         "voxels.",
         when("supervoxels.size_mm", {nullptr})},
        {"supervoxels.size_mm", Stage::som, nullptr, or_null(number(1e-3, 1e6)),
         "In place of `count`: the side of a cube of their mean volume."},
        {"supervoxels.compactness", Stage::som, 1, number(1e-3, 1e3),
         "Higher gives rounder supervoxels, and lower ones that follow the features."},
        {"clustering.method", Stage::som, "som_ward", names<habitat::Method>(),
         "A self-organizing map and Ward's method, k-means, or a Gaussian mixture. The last two "
         "train again for other `habitats` or `restarts`."},
        {"clustering.assign", Stage::cluster, "unit", names<habitat::Assign>(),
         "A voxel takes the habitat of its best matching unit, or the nearest habitat centroid, "
         "which also gives `confidence.nii.gz`. k-means and mixtures always give that."},
        {"clustering.names", no_artifact, nullptr, or_null(list(text(), clustering::max_habitats)),
         "A name for each habitat, shown beside its number. Changing them retrains nothing."},
    };
}

}  // namespace

const std::vector<Key>& config_keys() {
    static const std::vector<Key> keys = [] {
        std::vector<Key> all;
        for (const auto& part :
             {general_keys(), preprocess_keys(), haralick_keys(), model_keys(), stability_keys()}) {
            all.insert(all.end(), part.begin(), part.end());
        }
        for (Key& key : all) {
            key.recorded = Recorded::always;
            if (key.condition.key.empty() &&
                ((key.path.starts_with("som.") && key.path != "som.max_samples") ||
                 key.path == "clustering.weights" || key.path == "clustering.refine")) {
                key.condition = when("clustering.method", {"som_ward"});
            }
        }
        std::ranges::copy(later_keys(), std::back_inserter(all));
        return all;
    }();
    return keys;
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
