// Copies each window, and takes it as a small region.

#include <cfloat>
#include <map>

#include "texture/backends.hpp"
#include "texture/counter.hpp"

namespace chasm::texture {
namespace {

using windowing::no_level;
using windowing::Padding;

int mirrored(int at, int size) {
    while (at < 0 || at >= size) {
        at = at < 0 ? -1 - at : 2 * size - 1 - at;
    }
    return at;
}

class ReferenceMapper final : public FeatureMapper {
public:
    ReferenceMapper(const MapSource& source, const Window& window, std::span<const int> features)
        : source_(source),
          window_(window),
          features_(features.begin(), features.end()),
          around_{window.steps, {}, true, window.merged} {
        for (const Index3 offset :
             offsets_at(window.offsets.empty() ? std::vector{1} : window.offsets, window.shape)) {
            around_.neighbors.insert(around_.neighbors.end(), {offset, -1 * offset});
        }
    }

    void compute(const Box& box, std::span<float> rows) override {
        auto next = rows.begin();
        for_each_in(source_.region, box, [&](Index3 centre, std::int64_t /*index*/) {
            copy_window(grown({centre, {1, 1, 1}}, window_.reach()));
            std::map<Group, Statistics> known;
            for (const int feature : features_) {
                const Declaration& row = declarations()[feature];
                if (!known.contains(row.group)) {
                    known[row.group] = statistics_of(row.group);
                }
                *next++ =
                    static_cast<float>(std::min<double>(known[row.group][row.statistic], FLT_MAX));
            }
        });
    }

private:
    void copy_window(const Box& box) {
        levels_ = Volume<std::int32_t>(box.size, no_level);
        present_.clear();
        values_.clear();
        const Index3 size = source_.region.size();
        const Padding padding = window_.masked ? Padding::none : window_.padding;
        for_each_voxel(box, [&](Index3 at) {
            const Index3 from{mirrored(at.x, size.x), mirrored(at.y, size.y),
                              mirrored(at.z, size.z)};
            const bool padded = from != at && padding == Padding::zero;
            const std::int32_t level = padded ? 0 : source_.levels.levels[from];
            if (level == no_level || (from != at && padding == Padding::none) ||
                (window_.masked && source_.region[from] == 0)) {
                return;
            }
            present_.push_back(levels_[at - box.start] = level);
            if (!source_.values.values().empty()) {
                values_.push_back(
                    padded ? 0 : std::clamp(source_.values[source_.start + from], -1e18, 1e18));
            }
        });
    }

    Statistics statistics_of(Group group) const {
        if (group == Group::values || group == Group::histogram) {
            return group == Group::values
                       ? value_statistics(occurrences(values_), source_.energy_shift,
                                          source_.voxel_mm3)
                       : histogram_statistics(occurrences(present_));
        }
        const std::vector<Statistics> matrices =
            matrix_statistics(*make_reference_counter(levels_), group, {0, levels_.size().z},
                              around_, ignore_progress);
        // Only tones have no matrix, where no voxel has a neighbor.
        return matrices.empty() ? tone_statistics({}, ignore_progress) : mean_of(matrices);
    }

    MapSource source_;
    Window window_;
    std::vector<int> features_;
    Surroundings around_;
    Volume<std::int32_t> levels_;
    std::vector<double> present_;
    std::vector<double> values_;
};

}  // namespace

std::unique_ptr<FeatureMapper> make_reference_mapper(const MapSource& source, const Window& window,
                                                     std::span<const int> features) {
    return std::make_unique<ReferenceMapper>(source, window, features);
}

}  // namespace chasm::texture
