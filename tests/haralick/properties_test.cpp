#include <algorithm>
#include <array>
#include <cmath>

#include "core/random.hpp"
#include "haralick/maps.hpp"
#include "haralick/table.hpp"
#include "tests/support/backends.hpp"
#include "verify/feature_cases.hpp"
#include "verify/same_bits.hpp"

namespace chasm::test::haralick_properties_tests {
namespace {

using namespace haralick;
using enum Feature;

/// A seeded random image, region and settings, with all features and directions.
struct Scene {
    Volume<double> image;
    Mask region;
    Settings settings;

    explicit Scene(std::uint64_t seed) {
        const Random random(seed);
        const auto below = [&](int draw, int limit) {
            return static_cast<int>(random.bits(draw) % limit);
        };
        const Index3 size{2 + below(0, 5), 2 + below(1, 4), 1 + below(2, 3)};
        image = verify::make_image(static_cast<verify::Pattern>(below(3, verify::pattern_count)),
                                   size, seed);
        region = verify::make_region(static_cast<verify::RegionKind>(below(4, 2)), size, seed);
        const WindowShape shape = seed % 4 == 0 ? WindowShape::cube : WindowShape::xy;
        settings = {{shape == WindowShape::cube ? 3 : std::array{3, 5, 13}.at(below(5, 3)),
                     1 + below(6, 2), shape, all_steps(shape), true,
                     below(7, 2) == 0 ? Padding::symmetric : Padding::none, below(8, 3) == 0},
                    all_features()};
    }

    LevelImage levels() const { return assign_levels(image, region, {}, settings.reach()); }

    /// The same scene with each voxel at `place(voxel)`.
    template <class Place>
    Scene moved(Index3 size, const Place& place) const {
        Scene result = *this;
        result.image = Volume<double>(size);
        result.region = Mask(size);
        for_each_voxel(image.box(), [&](Index3 at) {
            result.image[place(at)] = image[at];
            result.region[place(at)] = region[at];
        });
        return result;
    }

    bool has_row(Index3 at) const { return region[at] != 0 && std::isfinite(image[at]); }
};

class FeatureProperties : public OnEachBackend {
protected:
    static std::vector<float> maps(const Scene& scene) {
        return compute_features(scene.levels(), scene.settings, execution());
    }

    template <class Property>
    static void for_each_scene(const Property& property) {
        for (std::uint64_t seed = 0; seed < 12; ++seed) {
            SCOPED_TRACE(seed);
            EXPECT_NO_THROW(property(Scene(seed)));
        }
    }

    template <class Place>
    static void require_maps_move(const Scene& scene, const Scene& moved, const Place& place) {
        Volume<std::int64_t> row_of(moved.image.size());
        std::int64_t rows = 0;
        for_each_voxel(row_of.box(),
                       [&](Index3 at) { row_of[at] = moved.has_row(at) ? rows++ : -1; });
        const std::vector<float> moved_maps = maps(moved);
        std::vector<float> moved_back;
        for_each_voxel(scene.image.box(), [&](Index3 at) {
            if (scene.has_row(at)) {
                std::copy_n(&moved_maps[row_of[place(at)] * declared_count], declared_count,
                            std::back_inserter(moved_back));
            }
        });
        verify::require_accurate(moved_back, all_features(), maps(scene));
    }

    static std::vector<float> columns(const std::vector<float>& rows,
                                      const std::vector<Feature>& features) {
        std::vector<float> result;
        for (std::size_t row = 0; row < rows.size(); row += declared_count) {
            for (const Feature feature : features) {
                result.push_back(rows[row + static_cast<int>(feature)]);
            }
        }
        return result;
    }
};

TEST_P(FeatureProperties, TransposingMovesTheMapsAlong) {
    for_each_scene([](const Scene& scene) {
        const auto transpose = [](Index3 at) { return Index3{at.y, at.x, at.z}; };
        require_maps_move(scene, scene.moved(transpose(scene.image.size()), transpose), transpose);
    });
}

TEST_P(FeatureProperties, FlippingMovesTheMapsAlong) {
    for_each_scene([](const Scene& scene) {
        const Index3 size = scene.image.size();
        const auto flip = [=](Index3 at) {
            return Index3{size.x - 1 - at.x, at.y, size.z - 1 - at.z};
        };
        require_maps_move(scene, scene.moved(size, flip), flip);
    });
}

TEST_P(FeatureProperties, AnotherPlaneIsTheSameOnATurnedImage) {
    for_each_scene([](Scene scene) {
        scene.settings.shape = WindowShape::xy;
        scene.settings.symmetric = false;
        scene.settings.steps = all_steps(WindowShape::xy);
        for (const WindowShape plane : {WindowShape::xz, WindowShape::yz}) {
            const auto turn = [=](Index3 at) {
                return plane == WindowShape::xz ? Index3{at.x, at.z, at.y}
                                                : Index3{at.z, at.x, at.y};
            };
            Scene turned = scene.moved(turn(scene.image.size()), turn);
            turned.settings.shape = plane;
            turned.settings.steps = all_steps(plane);
            require_maps_move(scene, turned, turn);
        }
    });
}

TEST_P(FeatureProperties, AddingAConstantChangesOnlyWhatDependsOnTheMeanOrOnNg) {
    for_each_scene([](const Scene& scene) {
        Scene raised = scene;
        std::ranges::transform(scene.image.values(), raised.image.values().begin(),
                               [](double value) { return value + 1234; });
        std::vector<Feature> unchanged = all_features();
        for (const Feature feature :
             {autocorrelation, sum_average, joint_average, pair_mean, inverse_difference_normalized,
              inverse_difference_moment_normalized}) {
            std::erase(unchanged, feature);
        }
        const std::vector<float> before = maps(scene);
        const std::vector<float> after = maps(raised);
        verify::require_accurate(columns(after, unchanged), unchanged, before);
        const float mean = columns(before, {joint_average}).front();
        EXPECT_TRUE(std::isnan(mean) ||
                    std::abs(columns(after, {joint_average}).front() - mean - 1234) < 0.1);
    });
}

TEST_P(FeatureProperties, AFeatureHasTheSameBitsWhateverElseIsChosen) {
    for_each_scene([next = std::make_shared<int>(0)](Scene scene) {
        const std::vector<float> all = maps(scene);
        for (int round = 0; round < 3; ++round) {
            scene.settings.features = {static_cast<Feature>((*next)++ % declared_count)};
            verify::require_same_bits("alone", maps(scene), columns(all, scene.settings.features));
        }
    });
}

TEST_P(FeatureProperties, AveragingSingleDirectionsGivesTheFusedBits) {
    for_each_scene([](const Scene& scene) {
        std::vector<float> directions;
        for (const Index3 step : scene.settings.steps) {
            Scene single = scene;
            single.settings.steps = {step};
            std::ranges::copy(maps(single), std::back_inserter(directions));
        }
        std::vector<float> mean(directions.size() / scene.settings.steps.size());
        average_directions(directions, mean, execution().backend);
        const std::vector<float> fused = maps(scene);
        for (std::size_t at = 0; at < mean.size(); ++at) {
            mean[at] =
                averages_exactly(static_cast<Feature>(at % declared_count)) ? mean[at] : fused[at];
        }
        verify::require_same_bits("mean", mean, fused);
    });
}

TEST_P(FeatureProperties, ChunksChangeNoBit) {
    for_each_scene([](const Scene& scene) {
        const LevelImage levels = scene.levels();
        const auto mapper = make_feature_mapper(levels, scene.settings, execution());
        std::vector<float> rows;
        for (const Box& chunk : raster_chunks(levels.region.box(), 5)) {
            std::vector<float> part(count_region(levels.region, chunk) * declared_count);
            mapper->compute(chunk, part);
            rows.insert(rows.end(), part.begin(), part.end());
        }
        verify::require_same_bits("chunked", rows, maps(scene));
    });
}

INSTANTIATE_ON_EACH_BACKEND(FeatureProperties);

}  // namespace
}  // namespace chasm::test::haralick_properties_tests
