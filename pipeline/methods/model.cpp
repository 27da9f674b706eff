// Scaling, clustering, and the checks of the habitats.

#include <fmt/ranges.h>

#include <numeric>

#include "habitat/features.hpp"
#include "habitat/scaled_case.hpp"
#include "habitat/thresholds.hpp"
#include "pipeline/methods/prose.hpp"

namespace chasm::pipeline::methods {
namespace {

/// The standard deviations that the model has found.
std::string smoothing_words(const MethodFacts& facts) {
    const habitat::Map& map = facts.model->map;
    Grid grid;
    std::ranges::copy(std::span(map.training_spacing)
                          .first(std::min<std::size_t>(3, map.training_spacing.size())),
                      grid.spacing.begin());
    grid.size = {1000, 1000, 1000};
    const std::vector<double> widths = map.adaptation.smoothing_mm.empty()
                                           ? smoothing_on(grid, map, facts.config.method)
                                           : map.adaptation.smoothing_mm;
    std::map<std::string, Sentences> by_width;
    for (std::size_t feature = 0; feature < widths.size(); ++feature) {
        if (map.divisors.empty() || map.divisors.at(feature) != 0) {
            by_width[fmt::format("{:.2g}", widths[feature])].push_back(
                map.feature_names.at(feature));
        }
    }
    Sentences parts;
    for (const auto& [width, names] : by_width) {
        parts.push_back(
            fmt::format("{} mm for {}", width,
                        names.size() > 8 ? counted(std::ssize(names), "feature") : listed(names)));
    }
    return fmt::format("{}", fmt::join(parts, "; "));
}

std::string smoothing_sentence(const MethodFacts& facts, bool is_automatic) {
    const Keys keys{facts.config.resolved};
    if (facts.config.method.scaling.smooth_mm > 0) {
        return fmt::format(
            "they were smoothed inside the region with a Gaussian of {} mm standard deviation",
            keys.words("scaling.smooth_mm"));
    }
    return when(is_automatic,
                "they were smoothed inside the region with a Gaussian whose width followed the "
                "images' noise and the regions' size" +
                    (facts.model ? " (standard deviation " + smoothing_words(facts) + ")" : ""));
}

Sentences scaling_sentences(const MethodFacts& facts) {
    const Keys keys{facts.config.resolved};
    const bool by_coherence = keys["scaling.method"] == "coherence";
    return {
        fmt::format("features were {}{}{}",
                    when(keys.has("scaling.fence"),
                         "limited to " + keys.words("scaling.fence") +
                             " interquartile ranges beyond their quartiles and "),
                    choose(keys["scaling.method"],
                           {{"robust",
                             "centered on their median, divided by their interquartile range, "
                             "asinh-transformed and standardized"},
                            {"zscore", "standardized"},
                            {"minmax", "scaled to the range 0 to 1"},
                            {"none", "left unscaled"},
                            {"coherence",
                             "centered on their median, divided by twice their interquartile range "
                             "and asinh-transformed"}}),
                    when(keys.has("scaling.per_case"), " within each case")),
        smoothing_sentence(facts, by_coherence),
        when(by_coherence,
             "each was then standardized, and weighted by its correlation between voxels whose "
             "windows did not overlap"),
        when(keys.has("supervoxels.count") || keys.has("supervoxels.size_mm"),
             fmt::format("each region was divided into {} by SLIC (Achanta et al. 2012) on the "
                         "scaled features, with compactness {} and distances in mm, and each "
                         "supervoxel's mean was one sample",
                         keys.has("supervoxels.count")
                             ? "about " + keys.words("supervoxels.count") + " connected supervoxels"
                             : "connected supervoxels of about " +
                                   keys.words("supervoxels.size_mm") + " mm",
                         keys.words("supervoxels.compactness")))};
}

std::string schedule_words(const Keys& keys, const std::string& section, const std::string& start) {
    return fmt::format("falling {}ly from {} to {}", keys.words(section + ".decay"),
                       keys.has(section + ".start") ? keys.words(section + ".start") : start,
                       keys.has(section + ".end")
                           ? keys.words(section + ".end")
                           : (keys[section + ".decay"] == "linear" ? "0" : "0.1"));
}

std::string map_sentence(const Keys& keys) {
    return fmt::format(
        "the self-organizing map (Kohonen 1990) had {} × {} units on a {}{} lattice, and was "
        "trained for {} ({} distance; {} neighborhood with a radius {}; {}{} start; seed {}){}",
        keys.words("som.rows"), keys.words("som.columns"),
        when(keys.has("som.toroidal"), "toroidal "), keys.words("som.lattice"),
        counted(keys["som.epochs"], keys.words("som.mode") + " epoch"),
        choose(keys["som.distance"],
               {{"euclidean", "Euclidean"}, {"manhattan", "Manhattan"}, {"tanimoto", "Tanimoto"}}),
        choose(keys["som.neighborhood"],
               {{"gaussian", "Gaussian"}, {"bubble", "bubble"}, {"mexican_hat", "Mexican-hat"}}),
        schedule_words(
            keys, "som.radius",
            fmt::format("{:.3g}",
                        1 + std::max(keys["som.rows"], keys["som.columns"]).get<double>() / 3)),
        when(keys["som.mode"] == "online",
             "learning rate " + schedule_words(keys, "som.learning_rate", "") + "; "),
        choose(keys["som.init"],
               {{"pca", "principal-component"}, {"samples", "sampled"}, {"random", "random"}}),
        keys.words("seed"),
        when(keys["som.sampling"] == "growing",
             ", of which all but the last three took a seeded part of the samples where those were "
             "many"));
}

std::string training_sentence(const MethodFacts& facts) {
    const Keys keys{facts.config.resolved};
    const std::string sample = facts.config.method.supervoxels ? "supervoxel" : "voxel";
    const bool is_adaptive = keys["clustering.method"] == "adaptive";
    const std::string draw =
        when(keys["study.balance"] == "cases" ||
                 (is_adaptive && facts.config.design == Design::cohort),
             ", drawn equally from each case, with repeats from a small one") +
        when(keys.has("som.max_samples") && !is_adaptive,
             fmt::format(
                 " (all, up to a random {}; seed {})",
                 counted(
                     keys.has("som.max_samples") ? keys["som.max_samples"].get<std::int64_t>() : 0,
                     sample),
                 keys.words("seed")));
    if (facts.config.design == Design::per_case) {
        return fmt::format(
            "each case had a model of its own {}s{}, so that habitats of one number need not "
            "correspond between cases",
            sample, draw);
    }
    const auto& hits = facts.model ? facts.model->map.trained.hits : std::vector<std::int64_t>{};
    return fmt::format(
        "one model was fitted to {}{}",
        facts.model
            ? fmt::format("{} of {}", counted(std::reduce(hits.begin(), hits.end()), sample),
                          counted(std::ssize(facts.model->map.training_spacing) / 3,
                                  keys.has("study.split") ? "training case" : "case"))
            : "the " + sample + "s of the training cases",
        draw);
}

std::string count_sentence(const MethodFacts& facts, const std::string& rule) {
    const Keys keys{facts.config.resolved};
    return keys["clustering.habitats"] == "auto"
               ? "the number of habitats" +
                     (facts.model ? fmt::format(", {},", facts.model->habitats.count) : "") + " " +
                     rule
               : fmt::format(
                     "the number of habitats was set to {} as a convention, and was not estimated "
                     "from the data",
                     keys.words("clustering.habitats"));
}

Sentences adaptive_sentences(const MethodFacts& facts) {
    using enum habitat::Verdict;
    const Keys keys{facts.config.resolved};
    const bool is_absolute =
        std::ranges::all_of(facts.config.method.channels, [&](const habitat::Channel& own) {
            const Keys of_channel =
                Subject{facts, static_cast<std::size_t>(&own - facts.config.method.channels.data())}
                    .keys();
            return !own.center_cases && (!of_channel.has("preprocess.normalize") ||
                                         of_channel["preprocess.normalize"] == "auto");
        });
    const habitat::Adaptation fitted =
        facts.model ? facts.model->map.adaptation : habitat::Adaptation{};
    const std::map<habitat::Verdict, std::string> verdicts{
        {one, "one tissue"},
        {distinct, fmt::format("{} distinct tissues", fitted.found.count)},
        {continuum, "a continuum and no distinct tissues"},
        {unknown, "no verdict, as the regions were too small"}};
    const bool is_distinct = facts.model && fitted.found.verdict == distinct &&
                             fitted.found.count == facts.model->habitats.count;
    const std::string clusters =
        is_distinct ? "a self-organizing map with Ward's method and k-means refinement"
                    : (fitted.coarse.shares.empty() ? "k-means"
                                                    : "a Gaussian mixture (Dempster et al. 1977)");
    return {
        when(is_absolute, "intensities kept their absolute level, while ") +
            "texture features were taken relative to each case's own",
        ("features were centered on their median, divided by twice their interquartile range, "
         "asinh-transformed, and weighted by their correlation between voxels about six pixels "
         "apart"),
        ("those with almost none were left out, as was the texture of any image much coarser than "
         "the working grid"),
        smoothing_sentence(facts, true),
        training_sentence(facts),
        "to count the tissues, voxels were sorted into 16 groups by a self-organizing map and "
        "Ward's method (Ward 1963), and the eigenvalues of the groups' co-occurrence at that "
        "distance were compared with chance" +
            when(facts.model != nullptr,
                 fmt::format("; the largest were {:.2f}, which showed {}",
                             fmt::join(std::span(fitted.spectrum)
                                           .first(std::min<std::size_t>(4, fitted.spectrum.size())),
                                       ", "),
                             verdicts.at(fitted.found.verdict))),
        map_sentence(keys),
        count_sentence(facts, !facts.model
                                  ? "was that of the distinct tissues, and otherwise three"
                                  : (fitted.found.verdict == distinct || fitted.found.verdict == one
                                         ? "was that count"
                                         : "was therefore a convention, and the habitats are "
                                           "grades rather than kinds of tissue")),
        fmt::format("the smoothed features were clustered by {}{}",
                    facts.model
                        ? clusters
                        : "Ward's method, k-means or a Gaussian mixture, according to that count",
                    when(fitted.offset_share > 0,
                         ", with an offset for each case to allow for its scanner")),
        ("each voxel then took the habitat of highest probability after mean-field rounds of a "
         "Potts model on the unsmoothed features")};
}

Sentences threshold_sentences(const MethodFacts& facts) {
    using enum habitat::Cuts::Rule;
    const auto found = facts.model
                           ? cuts_of(habitat::Model{facts.config.method, facts.model->map, {}})
                           : std::vector<std::vector<double>>{};
    Sentences cuts;
    bool is_fitted = false;
    for (std::size_t index = 0; index < facts.config.method.channels.size(); ++index) {
        const Subject own{facts, index};
        const habitat::Cuts& wanted = own.channel().cuts;
        if (wanted.levels() > 1 && wanted.rule == given) {
            cuts.push_back(own.name() + " at " + in_unit(in_words(wanted.values), own.unit()));
        } else if (wanted.levels() > 1) {
            is_fitted = true;
            cuts.push_back(fmt::format(
                "{} at {}{}", own.name(),
                wanted.rule == otsu ? "Otsu's threshold (Otsu 1979)" : "the median",
                found.empty()
                    ? ""
                    : " of " + in_unit(fmt::format("{:.4g}", found.at(index).at(0)), own.unit())));
        }
    }
    return {"habitats were defined by cutting " + listed(cuts),
            when(is_fitted, training_sentence(facts)),
            "a value at a cut counted as above it, and each combination of levels was one habitat, "
            "which fixed their number"};
}

Sentences cluster_sentences(const MethodFacts& facts) {
    const Keys keys{facts.config.resolved};
    const std::int64_t restarts = keys["clustering.restarts"];
    const std::string starts =
        fmt::format("best of {}; Arthur and Vassilvitskii 2007",
                    counted(restarts > 0 ? restarts : 10, "k-means++ start"));
    Sentences all = scaling_sentences(facts);
    all.push_back(training_sentence(facts));
    if (keys["clustering.method"] == "kmeans") {
        all.push_back(
            fmt::format("it was a k-means model ({}; seed {}), and each sample took the habitat of "
                        "the nearest centroid",
                        starts, keys.words("seed")));
    } else if (keys["clustering.method"] == "gmm") {
        all.push_back(fmt::format(
            "it was a Gaussian mixture with full covariances (Dempster et al. 1977) that started "
            "from k-means ({}; seed {}), and each sample took its most probable component",
            starts, keys.words("seed")));
    } else {
        all.insert(
            all.end(),
            {map_sentence(keys),
             fmt::format("its units{} were grouped by Ward's method (Ward 1963){}{}, and each "
                         "sample took the habitat of {}",
                         when(keys["clustering.weights"] == "hits", ", weighted by their voxels,"),
                         when(keys.has("clustering.refine"), " with k-means refinement"),
                         when(restarts > 0, fmt::format(" (best of {} starts)", restarts + 1)),
                         keys["clustering.assign"] == "centroid" ? "the nearest centroid"
                                                                 : "its best matching unit")});
    }
    all.push_back(count_sentence(facts, std::string("was chosen from 2 to 10 by ") +
                                            (keys["clustering.method"] == "gmm"
                                                 ? "the Bayesian information criterion"
                                                 : "the separation of the two closest clusters")));
    return all;
}

std::string perturbation_words(const std::string& kind, const MethodFacts& facts) {
    const Keys settings{facts.stability.at("settings")};
    Sentences strengths;
    for (std::size_t index = 0; index < facts.config.method.image_count(); ++index) {
        const Subject own{facts, index};
        const Json& noise = settings["noise"];
        const Json strength =
            noise.is_object() ? noise.value(own.channel().name, Json(0))
                              : (noise.is_array() && index < noise.size() ? noise[index] : noise);
        strengths.push_back(in_unit(in_words(strength), own.unit()) +
                            when(facts.config.method.image_count() > 1, " in " + own.name()));
    }
    return choose(kind,
                  {{"noise", "adding noise of " + (settings["noise"] == "auto"
                                                       ? "a tenth of the images' own"
                                                       : "deviation " + listed(strengths))},
                   {"shift", "shifts of up to " + settings.words("shift") + " voxels"},
                   {"cases", fmt::format("drawing the training {} with replacement",
                                         facts.config.patient.empty() ? "cases" : "patients")},
                   {"contour", "growing, shrinking and warping the contours by " +
                                   settings.words("contour_mm") + " mm"}});
}

}  // namespace

Sentences model_sentences(const MethodFacts& facts) {
    const Keys keys{facts.config.resolved};
    const Json& method = keys["clustering.method"];
    Sentences all = method == "adaptive" ? adaptive_sentences(facts)
                                         : (method == "thresholds" ? threshold_sentences(facts)
                                                                   : cluster_sentences(facts));
    all.insert(
        all.end(),
        {when(keys.has("clustering.min_component") && keys["clustering.min_component"] > 1,
              fmt::format("connected pieces of under {} voxels were {}",
                          keys.words("clustering.min_component"),
                          keys["clustering.small_components"] == "merge"
                              ? "merged into the habitat that they touched most"
                              : "marked and left out")),
         when(!facts.config.model_file.empty(),
              "that model had been trained before, and was applied to the present cases without "
              "change"),
         when(keys.has("study.skip_failed"), "cases that could not be processed were left out"),
         when(keys.has("study.split"),
              "test cases were labelled with that model, and took no part in the scaling, the "
              "number of habitats or the training" +
                  when(keys.has("study.patient"), "; no patient was in both sets")),
         when(keys.has("study.visit"),
              "all of a patient's visits were labelled with that one model, and changes were taken "
              "from the first visit")});
    return all;
}

Sentences stability_sentences(const MethodFacts& facts) {
    if (!facts.stability.is_object()) {
        const double split = facts.trust ? facts.trust->split_agreement : NAN;
        return {
            when(!std::isnan(split),
                 fmt::format("odd and even slices that were labelled apart agreed with an adjusted "
                             "Rand index (Hubert and Arabie 1985) of {:.2f} in the median case",
                             split))};
    }
    const Keys found{facts.stability};
    const auto index = [](const Json& result) {
        const Json& value = Keys{result}["median_adjusted_rand_index"];
        return value.is_number() ? fmt::format("{:.2f}", value.get<double>()) : "undefined";
    };
    Sentences results;
    for (const auto& [kind, own] : found["perturbations"].items()) {
        results.push_back(index(own) + " after " + perturbation_words(kind, facts));
    }
    return {
        fmt::format("for stability, the analysis was repeated {} under each perturbation",
                    counted(found["settings.repeats"], "time")),
        "the median case's adjusted Rand index (Hubert and Arabie 1985) was " + listed(results),
        "each measure's reliability was its lowest intraclass correlation, ICC(1,1) (Shrout and "
        "Fleiss 1979), under any of these",
        when(found.has("split.matched_noise"),
             fmt::format(
                 "habitats that were fitted to the odd and to the even slices apart agreed with an "
                 "adjusted Rand index of {}, against {} in noise of matched strength and grain",
                 index(found["split"]), index(found["split.matched_noise"])))};
}

}  // namespace chasm::pipeline::methods
