#include <fmt/format.h>

#include "pipeline/stability/stability.hpp"

namespace chasm::pipeline {
namespace {

std::string split_verdict(const Json& split) {
    if (!split.contains("matched_noise")) {
        return "The split-slice test was not made, so nothing here shows that the habitats are "
               "more than smoothed noise, which also survives retests.";
    }
    const double own = split["median_adjusted_rand_index"];
    const double noise = split["matched_noise"]["median_adjusted_rand_index"];
    const char* reading =
        "That is little better than noise, so do not read these habitats as tissue.";
    if (own - noise >= 0.4) {
        reading =
            "The habitats are in the tissue and not in the noise, so their maps can be shown and "
            "measured.";
    } else if (noise >= 0.3) {
        reading =
            "Neighboring slices share too much of their noise for this test to tell tissue from "
            "it.";
    } else if (own - noise >= 0.2) {
        reading =
            "Only the habitats' coarse layout is in the tissue: use their shares, and not their "
            "borders or pieces.";
    }
    return fmt::format(
        "In the median case, odd and even slices agree at {:.2f}, and matched noise at {:.2f}. {}",
        own, noise, reading);
}

std::string column_verdict(const Json& iccs, std::size_t cases) {
    const auto count_from = [&](double least) {
        return std::ranges::count_if(
            iccs, [=](const Json& icc) { return icc.is_number() && icc >= least; });
    };
    if (cases < 2) {
        return "The columns of habitats.csv have no ICC, since that compares cases.";
    }
    return fmt::format(
        "{} of the {} columns of habitats.csv that vary have an ICC of 0.9 or more under every "
        "kind of change; choose among those in columns.csv.{}",
        count_from(0.9), count_from(-INFINITY),
        cases < 10 ? " With under 10 cases, these ICCs are rough." : "");
}

}  // namespace

std::vector<std::string> verdict_of(const Json& summary) {
    std::vector<std::string> sentences{split_verdict(summary.value("split", Json()))};
    std::size_t cases = 0;
    for (const auto& [kind, change, consequence] :
         {std::tuple{"noise", "slight added noise", "a rescan would give other maps"},
          {"shift", "a shift by part of a voxel", "the patient's position changes the maps"},
          {"cases", "training on another draw of the patients",
           "another cohort would give other habitats"},
          {"contour", "another reader's contour", "the outline decides the maps"}}) {
        if (summary["perturbations"].contains(kind)) {
            const Json& result = summary["perturbations"][kind];
            const double index = result["median_adjusted_rand_index"];
            cases = result["cases"].size();
            sentences.push_back(index >= 0.75
                                    ? fmt::format("They survive {} ({:.2f}).", change, index)
                                    : fmt::format("They change under {} ({:.2f}), so {}.", change,
                                                  index, consequence));
        }
    }
    if (summary["largest_share"] >= 0.85) {
        sentences.emplace_back(
            "One habitat takes nearly all of a case, which makes these figures look better than "
            "they are.");
    }
    sentences.push_back(column_verdict(summary["column_icc"], cases));
    sentences.emplace_back("None of this shows that the habitats matter for an outcome.");
    return sentences;
}

}  // namespace chasm::pipeline
