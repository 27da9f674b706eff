#include "habitat/curves.hpp"

#include <cmath>
#include <numeric>

namespace chasm::habitat {

EnhancementCurves curves_of(const TimeCourse& course, const Volume<std::uint8_t>& labels,
                            int habitats, const Box& box, Index3 grid_size) {
    const std::size_t times = course.times_s.size();
    EnhancementCurves curves{course.channel, course.times_s,
                             std::vector(habitats, std::vector<double>(times))};
    for (std::size_t row = 0; row < course.voxels.size(); ++row) {
        const Index3 at = position_of(course.voxels[row], grid_size) - box.start;
        if (const int label = is_inside(at, box.size) ? labels[at] : 0;
            label > 0 && label <= habitats) {
            std::vector<double>& sums = curves.habitats[label - 1];
            std::transform(sums.begin(), sums.end(), &course.signal[row * times], sums.begin(),
                           std::plus{});
        }
    }
    const auto baseline = std::ranges::upper_bound(course.times_s, 0.0) - course.times_s.begin();
    for (std::vector<double>& sums : curves.habitats) {
        const double before = std::accumulate(sums.begin(), sums.begin() + baseline, 0.0) /
                              static_cast<double>(baseline);
        std::ranges::for_each(sums,
                              [=](double& own) { own = before > 0 ? own / before - 1 : NAN; });
    }
    return curves;
}

}  // namespace chasm::habitat
