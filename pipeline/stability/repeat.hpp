#pragma once

#include "habitat/memory_store.hpp"
#include "pipeline/stability/stability.hpp"

namespace chasm::pipeline {

/// What is done to one repeat of a study.
struct Perturbation {
    std::uint64_t seed = 0;
    /// As in StabilitySettings, or none.
    std::vector<double> noise = {};
    double shift = 0;
    double contour_mm = 0;
    /// With that, 0 grows the mask, 1 shrinks it, and 2 warps it. Each next case takes the next.
    std::size_t contour_turn = 0;
    bool resample_cases = false;
    /// Keeps only the even (0) or the odd (1) slices.
    std::optional<int> half = std::nullopt;
    /// Before that, replaces the images with stationary noise like their own.
    bool pure_noise = false;
};

habitat::PlacedCase perturbed(const Original& original, const habitat::Settings& settings,
                              const Perturbation& wanted, std::size_t place,
                              const habitat::Context& context);

/// A study run again in memory, as far as its labels. Cases that fail are only left out.
class Repeat {
public:
    /// It knows each case by its place in `study.cases`.
    Repeat(const FinishedStudy& study, const Perturbation& perturbation);

    /// `labelled` is as in habitat::StudyPlan.
    void run(const decltype(habitat::StudyPlan::labelled)& labelled = {});

    std::vector<habitat::StudyCase> cases;
    habitat::Settings settings;
    habitat::MemoryStore store;

private:
    static habitat::CaseSource source(const FinishedStudy& study, const Perturbation& perturbation);

    const FinishedStudy& study_;
    Perturbation perturbation_;
};

/// Fits the odd and the even slices apart, and compares the labels of neighboring slices; then the
/// same on matched stationary noise. Returns "split" of summary.json.
Json split_test(const FinishedStudy& study);

}  // namespace chasm::pipeline
