#include "filters/families.hpp"

#include <algorithm>
#include <cmath>

#include "filters/mald.hpp"
#include "filters/similarity.hpp"

namespace chasm::filters {
namespace {

using namespace windowing;

Volume<float> as_floats(const Volume<double>& values, double shift) {
    Volume<float> floats(values.size());
    std::ranges::transform(values.values(), floats.values().begin(), [=](double value) {
        return std::isfinite(value) ? static_cast<float>(std::clamp(value + shift, -1e18, 1e18))
                                    : NAN;
    });
    return floats;
}

Volume<float> intensity_map(const Volume<double>& values, const Execution& /*execution*/) {
    return as_floats(values, 0);
}

Volume<float> local_difference_map(const Volume<double>& values, const Execution& execution) {
    return local_difference(values, {}, execution);
}

Volume<float> chi_square_map(const Volume<double>& values, const Execution& execution) {
    double least = 0;
    for (const double value : values.values()) {
        least = std::isfinite(value) ? std::min(least, value) : least;
    }
    Volume<float> minimum(values.size());
    chi_square_similarity(as_floats(values, -least), execution, {minimum.values()});
    return minimum;
}

/// Filters the whole image once, and hands out its region voxels.
class FilterMapper final : public FeatureMapper {
public:
    FilterMapper(const MapSource& source, const Volume<float>& filtered)
        : region_(source.region), map_(filtered.cropped({source.start, source.region.size()})) {}

    void compute(const Box& box, std::span<float> rows) override {
        auto next = rows.begin();
        for_each_voxel(box, [&](Index3 at) {
            if (region_[at] != 0) {
                *next++ = map_[at];
            }
        });
    }

private:
    const Mask& region_;
    Volume<float> map_;
};

template <auto Filter>
std::unique_ptr<FeatureMapper> make_filter_mapper(const MapSource& source, const Window& /*window*/,
                                                  std::span<const int> /*features*/,
                                                  const Execution& execution) {
    return std::make_unique<FilterMapper>(source, Filter(source.values, execution.off_card()));
}

}  // namespace

Family intensity_family() {
    return {"intensity",
            1,
            {{"intensity", Input::values, {}, false, windowing::Nature::brightness}},
            [](const Window&) { return Reach{}; },
            make_filter_mapper<intensity_map>};
}

Family local_difference_family() {
    static constexpr MaldSettings mald;
    return {"local_difference",
            1,
            {{"local_difference", Input::values}},
            [](const Window&) { return Reach{{mald.width + mald.gap, 0, 0}}; },
            make_filter_mapper<local_difference_map>};
}

Family chi_square_family() {
    return {"chi_square",
            1,
            {{"chi_square", Input::values}},
            [](const Window&) { return Reach{{1, 1, 0}, true}; },
            make_filter_mapper<chi_square_map>};
}

}  // namespace chasm::filters
