#include "habitat/trust.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "core/portable_math.hpp"
#include "core/quantile.hpp"
#include "habitat/clusterer.hpp"
#include "habitat/coherence.hpp"
#include "habitat/thresholds.hpp"

namespace chasm::habitat {
namespace {

using Counts = std::vector<double>;

double total_of(const Counts& counts) {
    return std::reduce(counts.begin(), counts.end());
}

double entropy_of(const Counts& counts) {
    double entropy = 0;
    for (const double count : counts) {
        entropy -=
            count > 0 ? count / total_of(counts) * portable::log2(count / total_of(counts)) : 0;
    }
    return entropy;
}

Counts pooled(const std::vector<Tally>& cases, std::vector<std::int64_t> Tally::* counts) {
    Counts sums((cases.front().*counts).size());
    for (const Tally& subject : cases) {
        std::ranges::transform(sums, subject.*counts, sums.begin(), std::plus{});
    }
    return sums;
}

/// How much of the uncertainty about a voxel's habitat its case removes, with cases weighted alike.
double share_explained_by_case(const std::vector<Tally>& cases) {
    Counts mixture(cases.front().habitat_voxels.size());
    double within = 0;
    for (const Tally& subject : cases) {
        const Counts voxels(subject.habitat_voxels.begin(), subject.habitat_voxels.end());
        const double total = std::max(total_of(voxels), 1.0);
        std::ranges::transform(mixture, voxels, mixture.begin(),
                               [=](double sum, double count) { return sum + count / total; });
        within += entropy_of(voxels);
    }
    return entropy_of(mixture) > 0 ? 1 - within / total_of(mixture) / entropy_of(mixture) : 0;
}

double median_over(const std::vector<Tally>& cases, double Tally::* figure) {
    std::vector<double> values(cases.size());
    std::ranges::transform(cases, values.begin(), figure);
    return median_of(std::move(values));
}

}  // namespace

void judge_settings(const Settings& settings, const Context& context) {
    if (!settings.clustering.habitats && settings.scaling.method == som::ScalingMethod::coherence) {
        context.warn(
            R"(with coherence scaling, "auto" often misses the true number of habitats, as does every known rule; read habitat_counts.csv, and set clustering.habitats from what you know of the tissue)");
    }
    for (const Channel& channel : settings.channels) {
        if (!channel.cuts.values.empty() && channel.modality == Modality::mr &&
            !channel.preprocess.normalize) {
            context.warn(fmt::format(
                R"({} is MR, which has no unit, so a fixed cut means the same tissue only in scans of one gain; take "otsu" or "median", or set {})",
                channel.name.empty() ? "the image" : channel.name,
                key_in(channel, "preprocess.normalize")));
        }
    }
}

Tally tally(const Description& description, const Context& context) {
    const RegionSummary& whole = description.whole;
    // A few, at the tips of a lesion, are usual.
    if (100 * whole.without_features > whole.voxels) {
        context.warn(fmt::format(
            "{} voxels have no pair of neighbors to measure texture on, and get label 254",
            whole.without_features));
    }
    std::vector<std::int64_t> voxels(whole.habitats.size());
    std::ranges::transform(whole.habitats, voxels.begin(), &HabitatSummary::voxels);
    return {whole.voxels + whole.without_features + whole.in_small_pieces,
            voxels,
            description.rim_voxels,
            description.quantization_error,
            description.spacing,
            description.coherence,
            description.split_agreement,
            description.divides_noise};
}

void judge_coherence(const Tally& subject, const Settings& settings, const Context& context) {
    // With absolute levels, a uniform lesion can keep to one habitat, and then nothing is divided.
    if (subject.split_agreement >= least_split_agreement ||
        (clusterer_of(settings).compares_levels() &&
         10 * std::ranges::max(subject.habitat_voxels) >= 9 * subject.voxels)) {
        return;
    }
    if (subject.coherence < least_coherence) {
        context.warn(
            fmt::format("it has no spatial structure (the coherence of its features is at most "
                        "{:.3f}, under {}), so its habitats only divide noise{}; treat it as "
                        "homogeneous, or add a channel that shows more",
                        subject.coherence, least_coherence,
                        subject.divides_noise ? ", and their cells in the tables are empty" : ""));
    } else if (std::isnan(subject.coherence)) {
        context.warn(
            "its region is too small to tell tissue from noise, so its habitats may mean nothing; "
            "read them with care, or leave it out");
    }
}

Trust judge_habitats(const std::vector<Tally>& cases, const Model& model, const Context& context) {
    expect(!cases.empty(), "there is a case to judge");
    const std::vector<double>& count_scores = model.habitats.count_scores;
    const bool adapts = model.map.adaptation.found.count > 0;
    const Counts voxels = pooled(cases, &Tally::habitat_voxels);
    const Counts rim = pooled(cases, &Tally::rim_voxels);
    const double total = std::max(total_of(voxels), 1.0);
    const double largest = std::ranges::max(voxels) / total;
    Trust trust{largest, total_of(rim) / total};
    trust.coherence = median_over(cases, &Tally::coherence);
    trust.split_agreement = median_over(cases, &Tally::split_agreement);
    if (trust.split_agreement < least_split_agreement) {
        context.warn(fmt::format(
            "odd and even slices agree at only {:.2f}, so the habitats follow noise, or patterns "
            "thinner than a slice; do not read them as tissue",
            trust.split_agreement));
    }
    if (adapts) {
        trust.found = model.map.adaptation.found;
        if (trust.found->verdict == Verdict::unknown ||
            (trust.found->verdict != Verdict::continuum &&
             trust.found->count != model.habitats.count)) {
            context.warn(verdict_text(*trust.found, model.habitats.count));
        }
    }
    const bool is_cut = !model.map.cuts.empty();
    if (is_cut) {
        judge_levels(model, voxels, context);
    } else if (voxels.size() > 1 && largest >= 0.85 &&
               model.map.adaptation.found.verdict != Verdict::distinct) {
        context.warn(fmt::format(
            R"(one habitat takes nearly everything ({:.0f}% of the voxels), so the others are outliers more than regions; use robust scaling, ask for more habitats, or drop extreme voxels with preprocess.range)",
            100 * largest));
    }
    if (!count_scores.empty() && std::ranges::max(count_scores) < clustering::distinct_score) {
        context.warn(
            fmt::format("no number of habitats gives distinct clusters (the best separation is "
                        "{:.2f}, under 2), so the automatic count only divides a continuum; set "
                        "clustering.habitats from what you know of the tissue",
                        std::ranges::max(count_scores)));
    }
    if (cases.size() > 1) {
        const double explained = share_explained_by_case(cases);
        trust.share_explained_by_case = explained;
        if (explained >= 0.5) {
            context.warn(fmt::format(
                "the habitats mostly tell cases apart instead of regions (the case explains "
                "{:.0f}% of which habitat a voxel has), as differences in noise or scanner do; {}",
                100 * explained,
                adapts || is_cut
                    ? "lesions may truly differ so much, but see that each channel has its "
                      "modality, and all cases one protocol"
                    : "resample all cases alike, and see that scaling.center_cases is on, as in "
                      "the recipe coherent; scaling.per_case also helps, but gives every "
                      "patient about equal shares, so that shares no longer compare patients"));
        }
    }
    for (std::size_t habitat = 0; habitat < voxels.size(); ++habitat) {
        const double own = rim[habitat] / std::max(voxels[habitat], 1.0);
        const double others =
            (total_of(rim) - rim[habitat]) / std::max(total - voxels[habitat], 1.0);
        trust.habitat_rim_shares.push_back(own);
        if (own >= 0.8 && others <= own / 2 && voxels[habitat] < total) {
            context.warn(
                fmt::format("habitat {} is mostly the mask's rim ({:.0f}% of its windows reach "
                            "outside the region, against {:.0f}% of the others'), so it may show "
                            "the outline and not the tissue; switch haralick.masked, use a smaller "
                            "window, or leave this habitat out of conclusions",
                            habitat + 1, 100 * own, 100 * others));
        }
    }
    return trust;
}

std::string verdict_text(const Finding& found, int habitats) {
    const bool is_counted = habitats == found.count;
    switch (found.verdict) {
        case Verdict::one:
            return is_counted
                       ? "each region shows one tissue, or only patches that are too fine to tell "
                         "from noise, so there are no habitats"
                       : fmt::format(
                             R"(each region shows one tissue, so the {} habitats only divide noise, or tell cases apart; set clustering.habitats to "auto")",
                             habitats);
        case Verdict::distinct:
            return fmt::format(
                "the regions show {} distinct tissues, {}", found.count,
                is_counted
                    ? "which are the habitats"
                    : fmt::format(
                          R"(which do not match the {} habitats; set clustering.habitats to "auto")",
                          habitats));
        case Verdict::continuum:
            return fmt::format(
                "the regions show a continuum, and no distinct tissues; it is cut in {}, so the "
                "habitats are grades whose number and borders are a convention",
                habitats);
        case Verdict::unknown:
            break;
    }
    return "the regions are too small to count their tissues, so the habitats may mean nothing; "
           "add cases, or treat each as homogeneous";
}

void judge_new_case(const Tally& subject, const Map& map, const Context& context) {
    // A cut means the same at any spacing, and however far from it a value lies.
    if (!map.cuts.empty()) {
        return;
    }
    const double error = subject.quantization_error;
    if (const double usual = map.trained.quantization_error.back(); error > 2 * usual) {
        context.warn(fmt::format(
            "it fits the map much worse than the training data did (quantization error {:.3g} "
            "against {:.3g}), so its labels may mean little; check its modality, protocol and mask",
            error, usual));
    }
    // Sorted, since files differ in the order of their axes.
    const auto sorted = [](std::array<double, 3> own) {
        std::ranges::sort(own);
        return own;
    };
    const std::array<double, 3>& spacing = subject.spacing;
    const std::vector<double>& trained = map.training_spacing;
    bool known = true;
    for (std::size_t axis = 0; axis < 3 && !trained.empty(); ++axis) {
        std::array<bool, 2> is_met{};
        for (std::size_t at = 0; at < trained.size(); at += 3) {
            const double ratio = sorted(spacing).at(axis) /
                                 sorted({trained[at], trained[at + 1], trained[at + 2]}).at(axis);
            is_met = {is_met[0] || ratio >= 1 / 1.05, is_met[1] || ratio <= 1.05};
        }
        known = known && is_met[0] && is_met[1];
    }
    if (!known) {
        context.warn(fmt::format(
            "its spacing of {:.3g} mm is not that of any training case (the first had {:.3g}), and "
            "texture depends on spacing; resample it, or train with preprocess.resample_mm",
            fmt::join(spacing, " x "), fmt::join(std::span(map.training_spacing).first(3), " x ")));
    }
}

}  // namespace chasm::habitat
