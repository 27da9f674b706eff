#include "pipeline/study/stored_results.hpp"

#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"

namespace chasm::pipeline {

habitat::SharedFeatures StoredResults::features(std::size_t index,
                                                const habitat::Context& /*context*/) {
    return std::make_shared<FeatureReader>(artifact_path(case_folder(index), Kind::features),
                                           Kind::features);
}

std::shared_ptr<const habitat::Labels> StoredResults::labels(std::size_t index, bool by_row,
                                                             const habitat::Context& context) {
    const habitat::FeatureLayout layout = features(index, context)->layout();
    context.hold(16 * layout.voxels + 2 * voxel_count(layout.picture.size));
    return std::make_shared<habitat::Labels>(
        HabitatReader(artifact_path(case_folder(index), Kind::habitats))
            .labels(layout.picture, by_row));
}

habitat::Description StoredResults::description(std::size_t index, const TakeLesion& take_lesion) {
    return HabitatReader(artifact_path(case_folder(index), Kind::habitats))
        .description(take_lesion);
}

habitat::SharedModel StoredResults::model(std::size_t index) {
    const auto model = std::make_shared<StoredModel>(read_model(artifact_path(
        record_.per_case() ? case_folder(index) : record_.config.output, Kind::model)));
    model->settings = record_.config.method;
    return model;
}

}  // namespace chasm::pipeline
