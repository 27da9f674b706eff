// From the scans to the working grid and its values.

#include <fmt/ranges.h>

#include "pipeline/methods/prose.hpp"

namespace chasm::pipeline::methods {
namespace {

std::string spacing_words(const Json& spacing) {
    Sentences steps;
    for (int axis = 0; const Json& step : spacing) {
        steps.push_back(
            when(!step.is_null(), fmt::format("{} mm along {}", in_words(step), "xyz"[axis])));
        ++axis;
    }
    return std::ranges::count(steps, "") > 0
               ? listed(steps)
               : fmt::format("{} × {} × {} mm", in_words(spacing[0]), in_words(spacing[1]),
                             in_words(spacing[2]));
}

std::string suv_sentence(const Subject& subject) {
    const MethodFacts& facts = subject.facts;
    if (!subject.has_image()) {
        return "";
    }
    const bool is_dicom = facts.dicom_pet.contains(subject.index);
    const bool is_pet =
        is_dicom || subject.channel().modality == habitat::Modality::pet ||
        (subject.index < facts.kinds.size() && facts.kinds[subject.index].modality == "PT");
    if (subject.keys()["preprocess.suv"] == false) {
        return when(is_pet || facts.kinds.empty(),
                    "values were used as stored, without conversion to standardized uptake values");
    }
    return is_dicom ? "DICOM PET was converted to body-weight standardized uptake values (SUV), "
                      "with the dose corrected for decay"
                    : when(is_pet,
                           "values were body-weight standardized uptake values (SUV), as supplied "
                           "or as converted from DICOM");
}

std::string series_sentence(const Subject& subject) {
    if (!subject.facts.config.method.is_series(subject.index)) {
        return "";
    }
    const auto found = subject.facts.series.find(subject.index);
    const SeriesFacts own = found == subject.facts.series.end() ? SeriesFacts{} : found->second;
    const auto span = [](const std::array<double, 2>& extent) {
        return fmt::format("{:.4g}", extent[0]) +
               when(extent[1] > extent[0], fmt::format(" to {:.4g}", extent[1]));
    };
    return "enhancement was each voxel's signal divided by its mean over the baseline, less 1, and "
           "the contrast's arrival was the time of the last baseline volume" +
           when(own.volumes[0] > 0,
                fmt::format(". The series had {} volumes, of which {} formed the baseline, and "
                            "went on for {} s after the arrival",
                            span(own.volumes), span(own.baseline), span(own.seconds))) +
           when(own.volumes[0] == 0 || own.volumes[1] > 15,
                ". Curves of over 15 volumes were smoothed by local linear regression, with a "
                "biweight kernel that reached 15 s, and at least 2.5 intervals, either way");
}

std::string derivation_sentence(const Subject& subject) {
    const Keys keys = subject.keys();
    if (subject.has_image()) {
        return "";
    }
    const std::string source =
        Subject{subject.facts, subject.channel().derivation.value().sources.at(0)}.name();
    if (keys.has("kinetic")) {
        return fmt::format(
            "each voxel's value was {} in {}, with {}",
            choose(keys["kinetic.map"],
                   {{"peak_enhancement", "the highest enhancement"},
                    {"time_to_peak", "the time from the arrival to the highest enhancement"},
                    {"wash_in", "the highest enhancement divided by its time from the arrival"},
                    {"wash_out",
                     "the fall in enhancement from the peak to the last volume divided by the time "
                     "between them"},
                    {"area",
                     "the area under the enhancement curve from the arrival on (trapezoidal rule)"},
                    {"early_enhancement", "the enhancement of the first volume after the baseline"},
                    {"signal_enhancement_ratio",
                     "the enhancement of the first volume after the baseline divided by that of "
                     "the last"}}),
            source,
            keys["kinetic.baseline"].is_number()
                ? "a baseline of " + counted(keys["kinetic.baseline"], "volume")
                : "the baseline found from the region's mean signal unless a case stated it");
    }
    return keys.has("filter")
               ? fmt::format("values were computed from {}, after its preprocessing, with {}",
                             source, filter_words(keys["filter"], false, false))
               : fmt::format(
                     "values were computed at each voxel as {}, and voxels where that is undefined "
                     "were excluded",
                     keys.words("formula"));
}

std::string interpolation_sentence(const Subject& subject) {
    if (!subject.has_image()) {
        return "";
    }
    const Keys keys = subject.keys();
    return fmt::format(
        "values on another grid than the working grid were brought onto it by {} interpolation{}",
        choose(
            keys["preprocess.interpolation"],
            {{"linear", "linear"}, {"nearest", "nearest-neighbor"}, {"bspline", "cubic B-spline"}}),
        choose(keys["preprocess.round"],
               {{"auto", ", and rounded if they had been whole numbers"},
                {"truncate", ", and truncated if they had been whole numbers"},
                {"false", ", and not rounded"}}));
}

std::string range_sentence(const Subject& subject) {
    const Keys keys = subject.keys();
    const Json& limits = keys["preprocess.range"];
    if (limits == "auto") {
        return when(
            subject.channel().modality.value_or(habitat::Modality::ct) == habitat::Modality::ct,
            "fat, air and bone in CT (under −45 HU, or over 200 HU and 150 HU above the region's "
            "median, in 3 × 3 pixels) and the pixels around them were excluded, unless they were "
            "over a third of the region");
    }
    const std::string unit = subject.index < subject.facts.kinds.size()
                                 ? subject.facts.kinds[subject.index].unit
                                 : subject.unit();
    const std::string measure = choose(keys["preprocess.range_mode"],
                                       {{"absolute", in_unit("", unit)},
                                        {"relative", " times the region's maximum"},
                                        {"sigma", " standard deviations from the region's mean"}});
    Sentences bounds;
    for (std::size_t end = 0; end < limits.size(); ++end) {
        if (!limits[end].is_null()) {
            bounds.push_back((end == 0 ? "below " : "above ") + in_words(limits[end]) + measure);
        }
    }
    return when(!bounds.empty(),
                fmt::format("voxels with values {} were excluded", fmt::join(bounds, " or ")));
}

}  // namespace

Sentences grid_sentences(const MethodFacts& facts) {
    const Keys keys = Subject{facts, 0}.keys();
    const Keys study{facts.config.resolved};
    const habitat::CommonGrid& common = facts.model && facts.model->training.grid.mm[0] > 0
                                            ? facts.model->training.grid
                                            : facts.config.method.common_grid;
    Sentences sizes;
    for (std::size_t index = 0; index < facts.kinds.size(); ++index) {
        const std::array<double, 3>& mm = facts.kinds[index].spacing;
        sizes.push_back(when(mm[0] > 0, fmt::format("{:.3g} mm{}", fmt::join(mm, " × "),
                                                    when(facts.kinds.size() > 1,
                                                         " in " + Subject{facts, index}.name()))));
    }
    const Json& spacing = keys["preprocess.resample_mm"];
    const std::string first =
        facts.config.method.image_count() > 1 ? Subject{facts, 0}.name() : "the image";
    const std::string aligned =
        choose(keys["preprocess.align"], {{"centre", "center"}, {"corner", "first corner"}});
    std::string grid = fmt::format(
        "each case was analyzed on the grid of {} (the working grid), without resampling", first);
    if (spacing.is_array()) {
        grid = fmt::format("the working grid had a spacing of {}, and shared its {} with {}",
                           spacing_words(spacing), aligned, first);
    } else if (common.is_exact) {
        grid = fmt::format(
            "since the cases differed in pixel size by over 5%, the working grid had their median "
            "of {:.3g} × {:.3g} mm{}, and shared its {} with {}",
            common.mm[0], common.mm[1],
            common.mm[2] > 0 ? fmt::format(" with slices of {:.3g} mm", common.mm[2])
                             : " with their own slices",
            aligned, first);
    } else if (spacing == "auto" && facts.config.design == Design::cohort &&
               !facts.config.describes) {
        grid = fmt::format(
            "each case was analyzed on the grid of {} (the working grid), unless its pixel size "
            "differed from the training cases' median by over 5%; it was then resampled to that "
            "median, keeping its {}",
            first, aligned);
    }
    return {
        when(!listed(sizes).empty(), "the median voxel measured " + listed(sizes)),
        when(study.has("label"),
             study["label"] == "all" || study["label"] == Json::array({"all"})
                 ? "all of a mask's labels were joined into the region"
                 : "the region was made of the chosen labels or structures of each mask"),
        when(facts.config.method.as_pyradiomics(),
             "preprocessing, filters and region features followed the conventions of PyRadiomics "
             "3.0.1 (van Griethuysen et al. 2017), and each habitat was binned by itself"),
        grid,
        "a mask on another grid was interpolated " +
            choose(keys["preprocess.mask_interpolation"],
                   {{"linear", "linearly and cut at 0.5"}, {"nearest", "by the nearest neighbor"}}),
        when(study.has("pyradiomics.remove_outliers"),
             "standardized intensities were limited to ±" +
                 study.words("pyradiomics.remove_outliers")),
        when(study.has("pyradiomics.normalize_scale") && study["pyradiomics.normalize_scale"] != 1,
             "standardized intensities were multiplied by " +
                 study.words("pyradiomics.normalize_scale")),
        when(study.has("pyradiomics.pad_distance"), "filters saw " +
                                                        study.words("pyradiomics.pad_distance") +
                                                        " voxels around the mask's box"),
        when(study.has("pyradiomics.resegment_shape"),
             "shape was measured after voxels had been excluded by their values")};
}

Sentences image_sentences(const Subject& subject) {
    const Keys keys = subject.keys();
    const std::string baseline =
        choose(keys["preprocess.normalize_over"], {{"region", "the region"},
                                                   {"foreground", "the image's foreground"},
                                                   {"image", "the whole image"},
                                                   {"reference", "a reference tissue"}});
    const std::string relative =
        "scaled so that the image's background (its 2nd percentile) was 0 and the mean of " +
        (keys["preprocess.normalize"] == "auto" || keys["preprocess.normalize_over"] == "foreground"
             ? "its foreground"
             : baseline) +
        " 1";
    return {
        suv_sentence(subject),
        when(keys.has("preprocess.register") && subject.index > 0,
             fmt::format("the image was registered onto {} with {} transform, by mutual "
                         "information (Mattes et al. 2003) within 30 mm of the region",
                         Subject{subject.facts, 0}.name(),
                         keys["preprocess.register"] == "rigid" ? "a rigid" : "an affine")),
        when(keys.has("preprocess.bias_correction"),
             "the bias field was removed with N4 (Tustison et al. 2010), fitted to the foreground "
             "around the region"),
        interpolation_sentence(subject),
        series_sentence(subject),
        derivation_sentence(subject),
        when(keys["preprocess.round"] == true, "values were rounded to whole numbers"),
        range_sentence(subject),
        when(keys.has("preprocess.outlier_sigma"),
             fmt::format(
                 "voxels more than {} standard deviations from the region's mean were excluded",
                 keys.words("preprocess.outlier_sigma"))),
        when(keys.has("preprocess.clip_percentiles"),
             fmt::format("intensities were clipped to the percentiles {} of {}",
                         keys.words("preprocess.clip_percentiles"), baseline)),
        choose(keys["preprocess.normalize"],
               {{"zscore",
                 "intensities were standardized by the mean and standard deviation of " + baseline},
                {"mean", "intensities were divided by the mean of " + baseline},
                {"relative", "intensities were " + relative},
                {"auto", when(subject.has_image() && subject.facts.kinds.empty(),
                              "MR intensities were " + relative)}})};
}

}  // namespace chasm::pipeline::methods
