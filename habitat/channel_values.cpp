#include "habitat/channel_values.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/quantile.hpp"
#include "core/view.hpp"
#include "habitat/packed_features.hpp"

namespace chasm::habitat {
ValueSummary summarize_values(std::vector<float>& values) {
    if (values.empty()) {
        return {};
    }
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    const double squares = std::accumulate(
        values.begin(), values.end(), 0.0,
        [=](double sum, double value) { return sum + (value - mean) * (value - mean); });
    return {mean, std::sqrt(squares / count), quantile_of(values, 0.5), quantile_of(values, 0.1),
            quantile_of(values, 0.9)};
}

std::vector<std::vector<ValueSummary>> channel_values(const Volume<std::uint8_t>& labels,
                                                      int habitats, const CaseFeatures& features) {
    const FeatureLayout& layout = features.layout();
    expect(labels.size() == layout.picture.size, "the labels cover the picture");
    const PackedFeatures packed(features, {});
    const Index3 start = layout.picture.start;
    const Mask moved = packed.mosaic().moves() ? packed.mosaic().packed(labels) : Mask();
    const Mask& own = packed.mosaic().moves() ? moved : labels;
    std::vector<std::vector<ValueSummary>> summaries(habitats);
    for (int channel = 0; channel < layout.channels; ++channel) {
        std::vector<std::vector<float>> values(habitats);
        for (const Box& chunk : raster_chunks(ImageView(own).region_box(), 1 << 18)) {
            const Volume<float> picture =
                packed.read_picture(channel, {start + chunk.start, chunk.size});
            for_each_in(own, chunk, [&](Index3 at, std::int64_t /*index*/) {
                if (own[at] <= habitats && std::isfinite(picture[at - chunk.start])) {
                    values[own[at] - 1].push_back(picture[at - chunk.start]);
                }
            });
        }
        for (int habitat = 0; habitat < habitats; ++habitat) {
            summaries[habitat].push_back(summarize_values(values[habitat]));
        }
    }
    return summaries;
}

}  // namespace chasm::habitat
