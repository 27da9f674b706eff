#include <algorithm>
#include <memory>

#include "haralick/backends.hpp"
#include "haralick/cpu/direct_moments.hpp"
#include "haralick/cpu/entropies.hpp"
#include "haralick/cpu/moments.hpp"
#include "haralick/cpu/transfer.hpp"
#include "windowing/tiles.hpp"

namespace chasm::haralick {
namespace cpu {
namespace {

int pitch_for(int width, int window) {
    return round_up(width + window - 1, 16);
}

/// Tiles of nearly equal size, wide enough to make up for their halo and small enough for L2.
Index3 tile_size(Index3 box, int window) {
    const int widest = pitch_for(54, window) - (window - 1);
    const int tallest = max_tile_cells / pitch_for(std::min(widest, box.x), window);
    return {divide_up(box.x, divide_up(box.x, widest)), divide_up(box.y, divide_up(box.y, tallest)),
            1};
}

class Worker final : public TileWorker {
public:
    Worker(const LevelImage& image, const Plan& plan)
        : image_(image), plan_(plan), entropies_(plan) {}

    void compute(const Box& centres, const RowMap& row_map, float* output) override {
        load(centres, row_map);
        std::fill_n(totals_.directions.data(), tile_.cells(), 0.0F);
        for (const int feature : plan_.totalled) {
            std::fill_n(totals_.features[feature].data(), tile_.cells(), 0.0F);
            if (fraction_slot(feature) >= 0) {
                std::fill_n(totals_.features[fraction_slot(feature)].data(), tile_.cells(), 0.0F);
            }
        }
        for (const PairBox& box : plan_.directions) {
            if (plan_.recipe.direct_moments) {
                add_direct_moments(plan_, tile_, box, direct_, moments_.pairs, totals_);
            } else {
                add_moments(plan_, tile_, box, moments_, totals_);
            }
            add_entropies(plan_, tile_, box, moments_.pairs, entropies_, totals_);
        }
        store_means(plan_, tile_, totals_, output);
    }

private:
    void load(const Box& centres, const RowMap& row_map) {
        const Index3 window = plan_.recipe.window;
        const Box block = grown(centres, {window.x / 2, window.y / 2, window.z / 2});
        tile_.width = centres.size.x;
        tile_.height = centres.size.y;
        tile_.pitch = pitch_for(tile_.width, window.x);
        tile_.slice_cells = tile_.pitch * block.size.y;
        tile_.rows = row_map.at(centres.start);
        tile_.rows_pitch = row_map.box.size.x;
        tile_.levels.assign(tile_.slice_cells * window.z + slack, no_level);
        gather_levels(image_, plan_.window, plan_.origin, block, tile_.pitch, tile_.levels.data());

        measure_levels(tile_, block.size.x);
    }

    const LevelImage& image_;
    const Plan& plan_;
    Tile tile_;
    DirectScratch direct_{};
    MomentScratch moments_{};
    EntropyScratch entropies_;
    Totals totals_{};
};

}  // namespace
}  // namespace cpu

std::unique_ptr<FeatureMapper> make_cpu_mapper(const LevelImage& image, const Settings& settings,
                                               int threads) {
    const auto plan = std::make_shared<const Plan>(image, settings);
    return make_tiled_mapper(
        image.region,
        {settings.shape, plan->columns.size(),
         [window = settings.window](Index3 box) { return cpu::tile_size(box, window); },
         [&image, plan] { return std::make_unique<cpu::Worker>(image, *plan); }},
        threads);
}

}  // namespace chasm::haralick
