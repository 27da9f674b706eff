#pragma once

// First-order features of `Lanes` windows side by side. No step depends on the values, not even
// the sorting, which is a fixed network. So the CPU takes a window in each lane of a vector, and a
// GPU one in each thread of a warp.

#include <cmath>

#include "texture/recipe.hpp"

namespace chasm::texture {

/// Stands for a place without a voxel, and is sorted last.
inline constexpr double no_value = 1e300;

/// `values[place * Stride + lane]` has the windows, and is used up.
template <int Lanes, int Stride>
class ValueWindows {
public:
    CHASM_SHARED ValueWindows(const Recipe& recipe, double* values)
        : recipe_(recipe), values_(values) {}

    /// Calls `put(lane, statistic, value)`.
    template <class Put>
    CHASM_SHARED void describe(const Put& put) {
        using namespace of_values;
        add_up(put);
        if (recipe_.wants(Group::values, variance, mean_deviation)) {
            take_moments(put);
        }
        if (recipe_.wants(Group::values, percentile_10, robust_deviation)) {
            sort();
            take_percentiles(put);
        }
        if (recipe_.wants(Group::values, robust_deviation, robust_deviation)) {
            take_robust_deviation(put);
        }
    }

private:
    using Each = double[Lanes];

    template <class Visit>
    CHASM_SHARED void for_each(const Visit& visit) const {
        for (int place = 0; place < recipe_.places; ++place) {
            CHASM_INDEPENDENT_LANES
            for (int lane = 0; lane < Lanes; ++lane) {
                visit(lane, values_[place * Stride + lane]);
            }
        }
    }

    /// Sums are taken about the centre's value, so that a flat window has no variance at all.
    template <class Put>
    CHASM_SHARED void add_up(const Put& put) {
        Each squares{}, least, most;
        for (int lane = 0; lane < Lanes; ++lane) {
            centre_[lane] = least[lane] = most[lane] = values_[recipe_.places / 2 * Stride + lane];
        }
        const double shift = recipe_.energy_shift;
        for_each([&](int lane, double value) {
            const double weight = value < no_value ? 1.0 : 0.0;
            const double own = value < no_value ? value : centre_[lane];
            count_[lane] += weight;
            offset_[lane] += own - centre_[lane];
            squares[lane] += weight * ((own + shift) * (own + shift));
            least[lane] = lesser(least[lane], own);
            most[lane] = greater(most[lane], own);
        });
        using namespace of_values;
        for (int lane = 0; lane < Lanes; ++lane) {
            offset_[lane] /= count_[lane];
            put(lane, minimum, least[lane]);
            put(lane, maximum, most[lane]);
            put(lane, range, most[lane] - least[lane]);
            put(lane, mean, centre_[lane] + offset_[lane]);
            put(lane, energy, squares[lane]);
            put(lane, total_energy, squares[lane] * recipe_.voxel_mm3);
            put(lane, root_mean_squared, std::sqrt(squares[lane] / count_[lane]));
        }
    }

    template <class Put>
    CHASM_SHARED void take_moments(const Put& put) const {
        Each first{}, second{}, third{}, fourth{};
        for_each([&](int lane, double value) {
            const double from_mean = (value - centre_[lane]) - offset_[lane];
            const double own = value < no_value ? from_mean : 0.0;
            first[lane] += std::fabs(own);
            second[lane] += own * own;
            third[lane] += own * own * own;
            fourth[lane] += (own * own) * (own * own);
        });
        using namespace of_values;
        for (int lane = 0; lane < Lanes; ++lane) {
            const double share = 1 / count_[lane];
            const double spread = second[lane] * share;
            const bool varies = spread * spread > 0;
            const double unit = varies ? spread : 1.0;
            put(lane, mean_deviation, first[lane] * share);
            put(lane, variance, spread);
            put(lane, skewness, varies ? third[lane] * share / (unit * std::sqrt(unit)) : 0.0);
            put(lane, kurtosis, varies ? fourth[lane] * share / (unit * unit) - 3 : 0.0);
        }
    }

    CHASM_SHARED void sort() const {
        for (int index = 0; index < recipe_.comparator_count; ++index) {
            const Comparator comparator = recipe_.comparators[index];
            double* lower = values_ + comparator.lower * Stride;
            double* upper = values_ + comparator.upper * Stride;
            if constexpr (Lanes == 1) {
                // A thread stores under a condition at no cost, which a vector's lane cannot.
                if (const double first = *lower, second = *upper; second < first) {
                    *lower = second;
                    *upper = first;
                }
            } else {
                CHASM_INDEPENDENT_LANES
                for (int lane = 0; lane < Lanes; ++lane) {
                    const double first = lower[lane];
                    const double second = upper[lane];
                    lower[lane] = lesser(first, second);
                    upper[lane] = greater(first, second);
                }
            }
        }
    }

    template <class Put>
    CHASM_SHARED void take_percentiles(const Put& put) {
        using namespace of_values;
        for (int lane = 0; lane < Lanes; ++lane) {
            const int last = static_cast<int>(count_[lane]) - 1;
            const auto below = [&](int percent) {
                return values_[last * percent / 100 * Stride + lane];
            };
            const auto above = [&](int percent) {
                return values_[divide_up(last * percent, 100) * Stride + lane];
            };
            const auto at = [&](int percent) {
                return below(percent) +
                       (above(percent) - below(percent)) * (last * percent % 100 * 0.01);
            };
            put(lane, percentile_10, at(10));
            put(lane, median, at(50));
            put(lane, percentile_90, at(90));
            put(lane, interquartile_range, at(75) - at(25));
            from_[lane] = above(10);
            to_[lane] = below(90);
        }
    }

    template <class Put>
    CHASM_SHARED void take_robust_deviation(const Put& put) const {
        const auto if_kept = [&](int lane, double value, double term) {
            const double unless_low = value >= from_[lane] ? term : 0.0;
            return value <= to_[lane] ? unless_low : 0.0;
        };
        Each kept{}, offset{}, deviations{};
        for_each([&](int lane, double value) {
            kept[lane] += if_kept(lane, value, 1);
            offset[lane] += if_kept(lane, value, value - from_[lane]);
        });
        for (int lane = 0; lane < Lanes; ++lane) {
            kept[lane] = greater(kept[lane], 1.0);
            offset[lane] /= kept[lane];
        }
        for_each([&](int lane, double value) {
            deviations[lane] +=
                if_kept(lane, value, std::fabs((value - from_[lane]) - offset[lane]));
        });
        for (int lane = 0; lane < Lanes; ++lane) {
            put(lane, of_values::robust_deviation, deviations[lane] / kept[lane]);
        }
    }

    const Recipe& recipe_;
    double* values_;
    Each count_{}, centre_{}, offset_{};
    /// The least and the greatest value from the 10th to the 90th percentile.
    Each from_{}, to_{};
};

}  // namespace chasm::texture
