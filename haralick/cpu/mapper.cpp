#include <algorithm>
#include <memory>

#include "haralick/backends.hpp"
#include "haralick/cpu/direct_moments.hpp"
#include "haralick/cpu/entropies.hpp"
#include "haralick/cpu/histograms.hpp"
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
    Worker(const LevelImage& image, const Plan& plan) : image_(image), plan_(plan) {}

    void compute(const Box& centres, const RowMap& row_map, float* output) override {
        load(centres, row_map);
        if (plan_.recipe.count_products) {
            compare_pairs();
            store_means(plan_, tile_, totals_, output);
        } else if (start_histograms(plan_, tile_, histograms_)) {
            const Tile line = region_as_line();
            add_histograms(line.width);
            store_means(plan_, line, totals_, output);
        } else {
            slide_windows();
            store_means(plan_, tile_, totals_, output);
        }
    }

private:
    void clear_totals(int cells) {
        std::fill_n(totals_.directions.data(), cells, 0.0F);
        for (const int feature : plan_.totalled) {
            std::fill_n(totals_.features[feature].data(), cells, 0.0F);
            if (fraction_slot(feature) >= 0) {
                std::fill_n(totals_.features[fraction_slot(feature)].data(), cells, 0.0F);
            }
        }
    }

    void compare_pairs() {
        clear_totals(tile_.cells());
        for (const PairBox& box : plan_.directions) {
            if (plan_.recipe.direct_moments) {
                add_direct_moments(plan_, tile_, box, direct_, sums_.pairs, totals_);
            } else {
                sum_moments(plan_, tile_, box, moments_, sums_);
                add_moments(plan_.recipe, tile_.cells(), sums_, totals_);
            }
            add_entropies_by_comparing(plan_, tile_, box, sums_.pairs, entropies_, totals_);
        }
    }

    /// Calls `visit(the directions of a matrix)` for each matrix.
    template <class Visit>
    void for_each_matrix(const Visit& visit) const {
        const std::size_t each = plan_.recipe.merged ? plan_.directions.size() : 1;
        for (std::size_t first = 0; first < plan_.directions.size(); first += each) {
            visit(std::span(plan_.directions).subspan(first, each));
        }
    }

    void add_merged(const MergedSums& merged, std::int64_t origin, int cell) {
        merged.add_features(plan_.recipe, origin, AddTo{totals_, cell});
        sums_.pairs[cell] = merged.pairs();
        totals_.directions[cell] = merged.pairs() > 0 ? 1 : 0;
    }

    void add_histograms(int cells) {
        clear_totals(cells);
        for_each_matrix([&](std::span<const PairBox> boxes) {
            count_histograms(plan_, tile_, boxes, histograms_, sums_, entropies_.counts);
            for (int cell = 0; cell < cells && plan_.recipe.merged; ++cell) {
                MergedSums merged;
                merge_moments(sums_, cell, merged);
                add_merged(merged, std::int64_t{plan_.origin} + tile_.lowest, cell);
            }
            if (!plan_.recipe.merged) {
                add_moments(plan_.recipe, cells, sums_, totals_);
            }
            add_entropies(plan_, cells, sums_.pairs, entropies_, totals_);
        });
    }

    void slide_windows() {
        const int cells = tile_.cells();
        clear_totals(cells);
        merged_.assign(plan_.recipe.merged ? cells : 0, {});
        for_each_matrix([&](std::span<const PairBox> boxes) {
            for (const PairBox& box : boxes) {
                sum_moments(plan_, tile_, box, moments_, sums_);
                for (int cell = 0; cell < std::ssize(merged_); ++cell) {
                    merge_moments(sums_, cell, merged_[cell]);
                }
            }
            for (int cell = 0; cell < std::ssize(merged_); ++cell) {
                add_merged(merged_[cell], plan_.origin, cell);
            }
            if (!plan_.recipe.merged) {
                add_moments(plan_.recipe, cells, sums_, totals_);
            }
            count_by_sliding(plan_, tile_, boxes, entropies_);
            add_entropies(plan_, cells, sums_.pairs, entropies_, totals_);
        });
    }

    /// A tile of one row, which holds the region's voxels alone.
    Tile region_as_line() {
        line_rows_.clear();
        for (int y = 0; y < tile_.height; ++y) {
            const std::span row(tile_.rows + y * tile_.rows_pitch, tile_.width);
            std::ranges::remove_copy(row, std::back_inserter(line_rows_), no_row);
        }
        Tile line;
        line.width = static_cast<int>(line_rows_.size());
        line.height = 1;
        line.rows = line_rows_.data();
        return line;
    }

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
    std::vector<std::int32_t> line_rows_;
    std::vector<MergedSums> merged_;
    MomentScratch moments_;
    HistogramScratch histograms_;
    DirectScratch direct_{};
    Sums sums_{};
    EntropyScratch entropies_{};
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
         [window = settings.side](Index3 box) { return cpu::tile_size(box, window); },
         [&image, plan] { return std::make_unique<cpu::Worker>(image, *plan); }},
        threads);
}

}  // namespace chasm::haralick
