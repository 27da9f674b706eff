// The slow, obvious reading of the definitions: a matrix for each voxel and direction.

#include <limits>
#include <utility>

#include "haralick/backends.hpp"
#include "haralick/reference/matrix.hpp"

namespace chasm::haralick {
namespace {

int mirrored(int at, int size) {
    while (at < 0 || at >= size) {
        at = at < 0 ? -1 - at : 2 * size - 1 - at;
    }
    return at;
}

class ReferenceMapper final : public FeatureMapper {
public:
    ReferenceMapper(const LevelImage& image, Settings settings)
        : image_(image), settings_(std::move(settings)) {}

    void compute(const Box& box, std::span<float> rows) override {
        auto next = rows.begin();
        for_each_voxel(box, [&](Index3 centre) {
            if (image_.region[centre] != 0) {
                const auto mean = mean_features(centre);
                for (const Feature feature : settings_.features) {
                    *next++ = static_cast<float>(mean.at(static_cast<int>(feature)));
                }
            }
        });
    }

private:
    std::int32_t level_at(Index3 at) const {
        const Index3 size = image_.levels.size();
        if (settings_.masked) {
            return is_inside(at, size) && image_.region[at] != 0 ? image_.levels[at] : no_level;
        }
        if (is_inside(at, size) || settings_.padding == Padding::symmetric) {
            return image_
                .levels[{mirrored(at.x, size.x), mirrored(at.y, size.y), mirrored(at.z, size.z)}];
        }
        return settings_.padding == Padding::zero ? 0 : no_level;
    }

    void count_pairs(Index3 centre, Index3 step, reference::Matrix& matrix) const {
        const Box window = grown({centre, {1, 1, 1}}, settings_.reach());
        for_each_voxel(window, [&](Index3 from) {
            const Index3 to = from + settings_.distance * step;
            if (!is_inside(to - window.start, window.size)) {
                return;
            }
            const std::int32_t i = level_at(from);
            const std::int32_t j = level_at(to);
            if (i != no_level && j != no_level) {
                ++matrix[{i, j}];
                if (settings_.symmetric) {
                    ++matrix[{j, i}];
                }
            }
        });
    }

    reference::Values mean_features(Index3 centre) const {
        reference::Values mean{};
        int directions = 0;
        std::vector<reference::Matrix> matrices(settings_.merged ? 1 : settings_.steps.size());
        for (std::size_t step = 0; step < settings_.steps.size(); ++step) {
            count_pairs(centre, settings_.steps[step], matrices[settings_.merged ? 0 : step]);
        }
        for (const reference::Matrix& matrix : matrices) {
            if (matrix.empty()) {
                continue;
            }
            const auto values =
                reference::matrix_features(matrix, static_cast<double>(image_.level_count));
            // Rounded as directions.h5 stores it, so that the route through that file agrees.
            for (int index = 0; index < declared_count; ++index) {
                const double value = values.at(index);
                mean.at(index) += averages_exactly(static_cast<Feature>(index))
                                      ? static_cast<float>(value)
                                      : value;
            }
            ++directions;
        }
        for (double& value : mean) {
            value /= std::max(directions, 1);
        }
        reference::derive_features(mean, image_.step);
        if (directions == 0) {
            mean.fill(std::numeric_limits<double>::quiet_NaN());
        }
        return mean;
    }

    const LevelImage& image_;
    Settings settings_;
};

}  // namespace

std::unique_ptr<FeatureMapper> make_reference_mapper(const LevelImage& image,
                                                     const Settings& settings) {
    return std::make_unique<ReferenceMapper>(image, settings);
}

}  // namespace chasm::haralick
