#pragma once

#include "io/atomic_file.hpp"
#include "pipeline/study/study.hpp"

namespace chasm::pipeline {

/// A study run again on perturbed images, as far as its labels, in a folder that goes with it.
class Repeat {
public:
    /// With a model it applies that. Cases that fail are only left out.
    Repeat(Config config, const std::filesystem::path& model, const Perturbation& perturbation);

    const std::filesystem::path& folder() const { return scratch_.path(); }
    const Record& record() const { return record_; }

private:
    io::TemporaryFolder scratch_;
    Record record_;
};

/// Fits the odd and the even slices apart, and compares the labels of neighboring slices; then the
/// same on matched stationary noise. Returns "split" of summary.json.
Json split_test(const Config& config, const std::filesystem::path& model);

}  // namespace chasm::pipeline
