#pragma once

#include "habitat/kept_features.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/study/training_scans.hpp"
#include "python/binding/results.hpp"

namespace chasm::python {

/// What the program's stages do with a study's cases, in memory. Its work runs without the GIL.
class CohortInMemory final : public habitat::KeptFeatures {
public:
    /// Both must outlive it.
    CohortInMemory(const pipeline::Config& config, Call& call);

    std::size_t size() const override { return training_.size(); }
    std::string digest(std::size_t place) override { return cases_[training_[place]].digest; }

    /// Also writes the model.h5 that the program would.
    pipeline::StoredModel train(const std::filesystem::path& path);

    /// Hands each case's rows to `take`, with its images if `whole`. Returns legend_of() them.
    nb::object label(const pipeline::StoredModel& model, nb::handle take, bool whole);
    /// Likewise for the first case, which brings its labels.
    nb::object describe(std::optional<int> habitats, nb::handle take);

private:
    struct Known {
        std::string digest;
        std::vector<std::string> units;
        pipeline::Estimates estimates;
        /// Its keys in `scans_`, where there are test cases.
        std::vector<std::string> scan;
    };

    habitat::FeatureMaps compute(std::size_t place) override;
    pipeline::CaseImages load(std::size_t index);
    habitat::FeatureMaps extract(pipeline::CaseImages images);
    std::string fingerprint(std::size_t index) const;
    /// Sets `rows_`.
    habitat::Description measure(std::size_t index, const habitat::Labels& labels,
                                 const habitat::CaseFeatures& features);
    nb::object legend(int habitats) const;

    const pipeline::Config& config_;
    Call& call_;
    std::vector<Known> cases_;
    /// The indices of those that are no test cases, which are all that training sees.
    std::vector<std::size_t> training_;
    /// Else each case's features are needed once, and are not kept.
    bool trained_ = false;
    pipeline::TrainingScans scans_;
    Rows rows_;
};

}  // namespace chasm::python
