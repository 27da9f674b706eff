#include "haralick/cpu/sliding.hpp"

#include <algorithm>

#include "windowing/gather.hpp"

namespace chasm::haralick::cpu {

template <Statistics Wanted>
class SlidingCounter::Window {
public:
    Window(SlidingCounter& counter, const Tile& tile, const PairBox& box, const PairIds& pairs)
        : histogram_{counter.gains_.data(), counter.states_.data(), counter.reached_.data()},
          ids_(pairs.ids.data()),
          size_{box.size.x, box.size.y, pairs.depth},
          pitch_(tile.pitch),
          slice_cells_(tile.pair_cells(box)) {}

    void move_to(int x, int y) {
        if (x_ < 0) {
            x_ = x;
            y_ = y;
            for_each_voxel({{x, y, 0}, size_}, [&](Index3 at) {
                histogram_.add(ids_[at.z * slice_cells_ + at.y * pitch_ + at.x]);
            });
        }
        for (; x_ < x; ++x_) {
            exchange(0, size_.x, pitch_, size_.y);
        }
        for (; y_ < y; ++y_) {
            exchange(0, size_.y * pitch_, 1, size_.x);
        }
        for (; y_ > y; --y_) {
            exchange((size_.y - 1) * pitch_, -pitch_, 1, size_.x);
        }
    }

    void report(Counts& counts) {
        const int cell = y_ * pitch_ + x_;
        counts.log_sum[cell] = histogram_.log_sum;
        if constexpr (Wanted == Statistics::all) {
            while (histogram_.largest > 0 && histogram_.reached[histogram_.largest] == 0) {
                --histogram_.largest;
            }
            counts.sum[cell] = histogram_.sum;
            counts.largest[cell] = histogram_.largest;
        }
    }

    /// Goes down one column of the tile and up the next.
    void visit_region(const Tile& tile, Counts& counts) {
        for (int x = 0; x < tile.width; ++x) {
            const bool upwards = 2 * y_ > tile.height;
            for (int step = 0; step < tile.height; ++step) {
                const int y = upwards ? tile.height - 1 - step : step;
                if (tile.rows[y * tile.rows_pitch + x] != no_row) {
                    move_to(x, y);
                    report(counts);
                }
            }
        }
    }

private:
    struct Histogram {
        const Gain* gains;
        std::uint16_t* states;
        std::int32_t* reached;
        std::int64_t log_sum = 0;
        std::int32_t sum = 0;
        std::int32_t largest = 0;

        void add(std::uint32_t id) {
            const Gain& gain = gains[states[id]++];
            log_sum += gain.log_sum;
            if constexpr (Wanted == Statistics::all) {
                sum += gain.sum;
                largest = std::max(largest, gain.cell);
                ++reached[gain.cell];
            }
        }
        void drop(std::uint32_t id) {
            const Gain& gain = gains[--states[id]];
            log_sum -= gain.log_sum;
            if constexpr (Wanted == Statistics::all) {
                sum -= gain.sum;
                --reached[gain.cell];
            }
        }
    };

    /// In each slice, drops a line of pairs and adds another. Offsets are from the window's corner.
    void exchange(int leaving, int entering, std::int64_t stride, int length) {
        Histogram histogram = histogram_;  // A copy stays in registers.
        const std::uint32_t* corner = ids_ + y_ * pitch_ + x_;
        for (int slice = 0; slice < size_.z; ++slice) {
            const std::uint32_t* old_ids = corner + slice * slice_cells_ + leaving;
            const std::uint32_t* new_ids = corner + slice * slice_cells_ + entering;
            for (std::int64_t at = 0, end = length * stride; at < end; at += stride) {
                histogram.drop(old_ids[at]);
                histogram.add(new_ids[at]);
            }
        }
        histogram_ = histogram;
    }

    Histogram histogram_;
    const std::uint32_t* ids_;
    Index3 size_;
    int pitch_;
    int slice_cells_;
    int x_ = -1;
    int y_ = 0;
};

SlidingCounter::SlidingCounter(const Plan& plan)
    : states_each_(static_cast<int>(plan.logs.size())),
      gains_(3 * plan.logs.size()),
      reached_(plan.logs.size()) {
    for (int increment = 1; increment <= 2; ++increment) {
        for (int pairs = 0; (pairs + 1) * increment < states_each_; ++pairs) {
            const int before = pairs * increment;
            const int after = before + increment;
            gains_[increment * states_each_ + pairs] = {
                (pairs + 1) * plan.logs[after] - pairs * plan.logs[before],
                (pairs + 1) * after - pairs * before, after};
        }
    }
}

void SlidingCounter::count(const Tile& tile, const PairBox& box, const PairIds& pairs,
                           Statistics statistics, Counts& counts) {
    std::uint16_t* states = at_least(states_, pairs.id_limit);
    for (int pair = 0, end = tile.pair_cells(box) * pairs.depth; pair < end; ++pair) {
        states[pairs.ids[pair]] = static_cast<std::uint16_t>(pairs.increments[pair] * states_each_);
    }
    if (statistics == Statistics::all) {
        std::ranges::fill(reached_, 0);
        Window<Statistics::all>(*this, tile, box, pairs).visit_region(tile, counts);
    } else {
        Window<Statistics::entropy>(*this, tile, box, pairs).visit_region(tile, counts);
    }
}

}  // namespace chasm::haralick::cpu
