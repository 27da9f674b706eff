#pragma once

#include "pipeline/study/study.hpp"

namespace chasm::pipeline {

/// A study run again on perturbed images, as far as its labels, in a folder that goes with it.
class Repeat {
public:
    /// With a model it applies that. Cases that fail are only left out.
    Repeat(Config config, const std::filesystem::path& model, const Perturbation& perturbation);

    const std::filesystem::path& folder() const { return scratch_.path; }
    const Record& record() const { return record_; }

private:
    struct Scratch {
        explicit Scratch(const std::filesystem::path& parent);
        ~Scratch();
        Scratch(const Scratch&) = delete;
        Scratch& operator=(const Scratch&) = delete;

        std::filesystem::path path;
    };

    Scratch scratch_;
    Record record_;
};

/// Fits the odd and the even slices apart, and compares the labels of neighboring slices; then the
/// same on matched stationary noise. Returns "split" of summary.json.
Json split_test(const Config& config, const std::filesystem::path& model);

}  // namespace chasm::pipeline
