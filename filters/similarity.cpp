#include "filters/similarity.hpp"

#include "core/error.hpp"
#include "filters/backends.hpp"

namespace chasm::filters {

void chi_square_similarity(const Volume<float>& image, const Execution& execution,
                           const SimilarityMaps& maps) {
    const std::size_t count = image.values().size();
    expect(count > 0 && maps.minimum.size() == count &&
               (maps.neighbor.empty() || maps.neighbor.size() == count) &&
               (maps.planes.empty() || maps.planes.size() == 8 * count),
           "the maps have the image's size");
    const Index3 size = image.size();
    const SimilarityRows job{size.x,
                             size.y,
                             0,
                             std::int64_t{size.y} * size.z,
                             image.values().data(),
                             maps.minimum.data(),
                             maps.neighbor.empty() ? nullptr : maps.neighbor.data(),
                             maps.planes.empty() ? nullptr : maps.planes.data(),
                             voxel_count(size)};
    switch (execution.backend) {
        case Backend::reference:
            return similarity_reference(image, maps);
        case Backend::cuda:
            return similarity_cuda(job, execution);
        default:
            return similarity_cpu(job, execution.threads);
    }
}

}  // namespace chasm::filters
