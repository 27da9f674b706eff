#pragma once

#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {

/// The results in a study's folder, which have been found intact and current.
class StoredResults : public habitat::Store {
public:
    /// The record must outlive it.
    explicit StoredResults(const Record& record) : record_(record) {}

    habitat::SharedFeatures features(std::size_t index, const habitat::Context& context) override;
    std::shared_ptr<const habitat::Labels> labels(std::size_t index, bool by_row,
                                                  const habitat::Context& context) override;
    habitat::Description description(std::size_t index,
                                     const TakeLesion& take_lesion = {}) override;
    habitat::SharedModel model(std::size_t index) override;

    std::filesystem::path case_folder(std::size_t index) const {
        return record_.config.output / "cases" / record_.cases.at(index).id;
    }
    /// `folder` is a case's, or the output for a cohort's map and model.
    static std::filesystem::path artifact_path(const std::filesystem::path& folder, Kind kind) {
        return folder / (kind_name(kind) + ".h5");
    }

private:
    const Record& record_;
};

}  // namespace chasm::pipeline
