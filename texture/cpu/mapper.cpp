#include "texture/cpu/tile.hpp"
#include "texture/formulas/values.hpp"
#include "windowing/tiles.hpp"

namespace chasm::texture {
namespace cpu {
namespace {

class Worker final : public windowing::TileWorker {
public:
    Worker(const MapSource& source, const Plan& plan)
        : source_(source),
          plan_(plan),
          recipe_(plan.recipe([](const auto& table) { return table.data(); })) {
        tile_.scratch.resize(recipe_.scratch.bytes);
    }

    void compute(const Box& centres, const windowing::RowMap& row_map, float* output) override {
        const Index3 window = recipe_.window;
        load(grown(centres, {window.x / 2, window.y / 2, window.z / 2}));
        tile_.corners.clear();
        tile_.rows.clear();
        for_each_voxel({{}, centres.size}, [&](Index3 at) {
            if (const std::int64_t row = *row_map.at(centres.start + at);
                row != windowing::no_row) {
                tile_.corners.push_back(static_cast<int>(linear_index(at, tile_.size)));
                tile_.rows.push_back(output + row * recipe_.column_count);
            }
        });
        survey_tile(plan_, recipe_, tile_);
        describe_windows(recipe_, tile_);
    }

private:
    void load(const Box& block) {
        tile_.size = block.size;
        tile_.margin = static_cast<int>(linear_index(recipe_.window - Index3{1, 1, 1}, block.size));
        at_least(tile_.padded_levels, tile_.cells() + 2 * tile_.margin);
        std::int32_t* levels = tile_.padded_levels.data() + tile_.margin;
        gather_levels(source_.levels, plan_.window, recipe_.origin, block, block.size.x, levels);
        if (recipe_.wants(Group::values)) {
            double* values = at_least(tile_.values, tile_.cells());
            gather_values(source_, plan_.window, block, block.size.x, values);
            for (int cell = 0; cell < tile_.cells(); ++cell) {
                values[cell] = levels[cell] >= 0 ? values[cell] : no_value;
            }
        }
        tile_.cell_at.clear();
        for_each_voxel({{}, recipe_.window}, [&](Index3 at) {
            tile_.cell_at.push_back(static_cast<int>(linear_index(at, block.size)));
        });
    }

    MapSource source_;
    const Plan& plan_;
    Recipe recipe_;
    Tile tile_;
};

Index3 tile_size(Index3 box) {
    const auto even = [](int length, int most) {
        return divide_up(length, divide_up(length, most));
    };
    return {even(box.x, 64), even(box.y, 24), 1};
}

}  // namespace
}  // namespace cpu

std::unique_ptr<FeatureMapper> make_cpu_mapper(const MapSource& source, const Window& window,
                                               std::span<const int> features, int threads) {
    const auto plan = std::make_shared<const Plan>(source, window, features);
    return windowing::make_tiled_mapper(
        source.levels.region,
        {window.shape, features.size(), cpu::tile_size,
         [source, plan] { return std::make_unique<cpu::Worker>(source, *plan); }},
        threads);
}

}  // namespace chasm::texture
