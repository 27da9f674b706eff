#include "som/mixture_pass.hpp"

#include <algorithm>
#include <utility>

#include "core/aligned.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "som/cpu/mixture_pass.cpp"
#include <hwy/foreach_target.h>

#include "som/cpu/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chasm::som::cpu::HWY_NAMESPACE {
namespace {

using Doubles = hn::CappedTag<double, 8>;
constexpr int double_lanes = static_cast<int>(hn::MaxLanes(Doubles{}));

/// Samples are taken this many at a time, so that loops run across them.
constexpr int tile = 64;
/// The padding keeps the lines of a column out of one cache set.
struct alignas(64) Line : std::array<double, tile + 8> {};

/// Adds to `Rows` rows of a vector of columns, which stay in registers for the whole tile.
template <int Rows>
void add_products(const Line* weighted, const double* offsets, std::int64_t pitch, int count,
                  double* sums) {
    std::array<hn::Vec<Doubles>, Rows> own;
    CHASM_UNROLL
    for (int row = 0; row < Rows; ++row) {
        own[row] = hn::Load(Doubles{}, sums + row * pitch);
    }
    for (int sample = 0; sample < count; ++sample) {
        const auto columns = hn::Load(Doubles{}, offsets + sample * pitch);
        CHASM_UNROLL
        for (int row = 0; row < Rows; ++row) {
            own[row] = fused_multiply_add<Doubles>(hn::Set(Doubles{}, weighted[row][sample]),
                                                   columns, own[row]);
        }
    }
    CHASM_UNROLL
    for (int row = 0; row < Rows; ++row) {
        hn::Store(own[row], Doubles{}, sums + row * pitch);
    }
}

template <int... Rows>
constexpr auto product_adders(std::integer_sequence<int, Rows...> /*counts*/) {
    return std::array{add_products<Rows + 1>...};
}

/// The expectation step for one tile after another.
class Expectation {
public:
    explicit Expectation(const Gaussians& gaussians)
        : shares(gaussians.components),
          gaussians_(gaussians),
          pitch_(round_up(gaussians.features, double_lanes)),
          values_(gaussians.features),
          scratch_(gaussians.features + 1),
          offsets_(tile * pitch_, 0) {}

    /// Takes up to a tile from the start of the rows, and leaves their log-densities in `shares`.
    /// Returns how many.
    int take_densities(std::span<const float> rows) {
        const std::int64_t features = gaussians_.features;
        rows_ = rows.data();
        count_ = static_cast<int>(std::min<std::int64_t>(std::ssize(rows) / features, tile));
        for (int feature = 0; feature < features; ++feature) {
            for (int sample = 0; sample < count_; ++sample) {
                values_[feature][sample] = rows_[sample * features + feature];
            }
        }
        for (int component = 0; component < gaussians_.components; ++component) {
            find_log_densities(component, shares[component]);
        }
        return count_;
    }

    /// The same, but for all results.
    int take(std::span<const float> rows) {
        take_densities(rows);
        Line highest;
        highest.fill(-INFINITY);
        likeliest.fill(0);
        for (int component = 0; component < gaussians_.components; ++component) {
            const Line& own = shares[component];
            CHASM_INDEPENDENT
            for (int sample = 0; sample < tile; ++sample) {
                likeliest[sample] = own[sample] > highest[sample] ? component : likeliest[sample];
                highest[sample] = greater(highest[sample], own[sample]);
            }
        }
        Line totals{};
        for (Line& own : shares) {
            for (int sample = 0; sample < tile; ++sample) {
                own[sample] = log_relative(own[sample], highest[sample]);
            }
            for (int first = 0; first < tile; first += portable::batch) {
                portable::exp_each<portable::batch>(&own[first]);
            }
            for (int sample = 0; sample < tile; ++sample) {
                totals[sample] += own[sample];
            }
        }
        for (int sample = 0; sample < tile; ++sample) {
            log_likelihoods[sample] = highest[sample] + portable::log(totals[sample]);
        }
        for (int component = 0; component < gaussians_.components; ++component) {
            Line& own = shares[component];
            for (int sample = 0; sample < tile; ++sample) {
                own[sample] /= totals[sample];
            }
            for (int sample = 0; sample < tile && gaussians_.hard; ++sample) {
                own[sample] = likeliest[sample] == component ? 1 : 0;
            }
        }
        return count_;
    }

    /// A component's moments have a row for each feature and a last one for 1, each of pitch()
    /// columns for the features.
    std::int64_t pitch() const { return pitch_; }

    void add_moments(int component, double* moments) {
        const int features = gaussians_.features;
        const double* mean = gaussians_.mean(component);
        const Line& weights = scratch_[features] = shares[component];
        for (int feature = 0; feature < features; ++feature) {
            CHASM_INDEPENDENT
            for (int sample = 0; sample < tile; ++sample) {
                scratch_[feature][sample] =
                    weights[sample] * (values_[feature][sample] - mean[feature]);
            }
        }
        for (int first = 0; first < features; first += double_lanes) {
            subtract_mean(mean, first);
        }
        constexpr auto adders = product_adders(std::make_integer_sequence<int, 13>());
        for (int column = 0; column < features; column += double_lanes) {
            for (int row = column; row <= features;) {
                const int left = features + 1 - row;
                const int rows = divide_up(left, divide_up(left, static_cast<int>(adders.size())));
                adders[rows - 1](&scratch_[row], &offsets_[column], pitch_, count_,
                                 moments + row * pitch_ + column);
                row += rows;
            }
        }
    }

    /// For each component.
    std::vector<Line> shares;
    std::array<std::int64_t, tile> likeliest{};
    Line log_likelihoods{};

private:
    void subtract_mean(const double* mean, int first) {
        const std::int64_t features = gaussians_.features;
        if (first + double_lanes <= features) {
            const auto centre = hn::LoadU(Doubles{}, mean + first);
            for (int sample = 0; sample < count_; ++sample) {
                const auto own =
                    hn::LoadU(hn::Rebind<float, Doubles>(), rows_ + sample * features + first);
                hn::Store(hn::PromoteTo(Doubles{}, own) - centre, Doubles{},
                          &offsets_[sample * pitch_ + first]);
            }
            return;
        }
        for (int feature = first; feature < features; ++feature) {
            for (int sample = 0; sample < count_; ++sample) {
                offsets_[sample * pitch_ + feature] = values_[feature][sample] - mean[feature];
            }
        }
    }

    /// As Gaussians::log_density().
    void find_log_densities(int component, Line& result) {
        constexpr int vectors = 8;
        const Doubles d;
        const double* mean = gaussians_.mean(component);
        const int features = gaussians_.features;
        Line* offsets = scratch_.data();
        result.fill(0);
        for (int first = 0; first < tile; first += vectors * double_lanes) {
            for (int row = 0; row < features; ++row) {
                const double* factors = gaussians_.whitening(component, row);
                std::array<hn::Vec<Doubles>, vectors> whitened;
                whitened.fill(hn::Zero(d));
                for (int column = 0; column < row; ++column) {
                    CHASM_UNROLL
                    for (int part = 0; part < vectors; ++part) {
                        whitened[part] = fused_multiply_add<Doubles>(
                            hn::Set(d, factors[column]),
                            hn::Load(d, &offsets[column][first + part * double_lanes]),
                            whitened[part]);
                    }
                }
                const auto centre = hn::Set(d, mean[row]);
                const auto factor = hn::Set(d, factors[row]);
                const double* values = values_[row].data();
                CHASM_UNROLL
                for (int part = 0; part < vectors; ++part) {
                    const int at = first + part * double_lanes;
                    const auto offset = hn::Load(d, values + at) - centre;
                    hn::Store(offset, d, &offsets[row][at]);
                    const auto own = fused_multiply_add<Doubles>(factor, offset, whitened[part]);
                    hn::Store(fused_multiply_add<Doubles>(own, own, hn::Load(d, &result[at])), d,
                              &result[at]);
                }
            }
        }
        const double peak = gaussians_.log_peak(component);
        for (int sample = 0; sample < tile; ++sample) {
            result[sample] = peak - result[sample] / 2;
        }
    }

    Gaussians gaussians_;
    std::int64_t pitch_;
    const float* rows_ = nullptr;
    int count_ = 0;
    /// A line for each feature.
    std::vector<Line> values_;
    std::vector<Line> scratch_;
    /// A row for each sample.
    AlignedVector<double> offsets_;
};

void sum_pass(const Gaussians& gaussians, std::span<const float> rows, std::span<double> sums) {
    const std::int64_t features = gaussians.features;
    const std::int64_t each = gaussians.sums_each();
    Expectation step(gaussians);
    const std::int64_t moments_each = (features + 1) * step.pitch();
    AlignedVector<double> moments(gaussians.components * moments_each, 0);
    std::vector<std::int64_t> hits(gaussians.components);
    double log_likelihoods = 0;
    while (!rows.empty()) {
        const int count = step.take(rows);
        for (int component = 0; component < gaussians.components; ++component) {
            step.add_moments(component, &moments[component * moments_each]);
        }
        for (int sample = 0; sample < count; ++sample) {
            log_likelihoods += step.log_likelihoods[sample];
            ++hits[step.likeliest[sample]];
            for (int component = 0; component < gaussians.components; ++component) {
                sums[component * each + 1] += step.shares[component][sample];
            }
        }
        rows = rows.subspan(count * features);
    }
    sums.back() = log_likelihoods;
    for (int component = 0; component < gaussians.components; ++component) {
        const double* own = &moments[component * moments_each];
        sums[component * each] = static_cast<double>(hits[component]);
        double* next = &sums[component * each + 2];
        for (std::int64_t feature = 0; feature < features; ++feature) {
            *next++ = own[features * step.pitch() + feature];
            next = std::copy_n(own + feature * step.pitch(), feature + 1, next);
        }
    }
}

void find_densities(const Gaussians& gaussians, std::span<const float> rows, float* densities) {
    for (Expectation step(gaussians); !rows.empty();) {
        const int count = step.take_densities(rows);
        for (int sample = 0; sample < count; ++sample) {
            for (const Line& own : step.shares) {
                *densities++ = static_cast<float>(own[sample] > -1e30 ? own[sample] : -1e30);
            }
        }
        rows = rows.subspan(std::size_t{1} * count * gaussians.features);
    }
}

void find_posteriors(const Gaussians& gaussians, std::span<const float> rows,
                     std::int32_t* components, float* probabilities) {
    for (Expectation step(gaussians); !rows.empty();) {
        const int count = step.take(rows);
        for (int sample = 0; sample < count; ++sample) {
            *components++ = static_cast<std::int32_t>(step.likeliest[sample]);
            *probabilities++ = static_cast<float>(step.shares[step.likeliest[sample]][sample]);
        }
        rows = rows.subspan(std::size_t{1} * count * gaussians.features);
    }
}

}  // namespace
}  // namespace chasm::som::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::som {
namespace cpu {
HWY_EXPORT(sum_pass);
HWY_EXPORT(find_densities);
HWY_EXPORT(find_posteriors);
}  // namespace cpu

void sum_pass_cpu(const Gaussians& gaussians, std::span<const float> rows, std::span<double> sums) {
    using namespace cpu;
    HWY_DYNAMIC_DISPATCH(sum_pass)(gaussians, rows, sums);
}

void find_log_densities_cpu(const Gaussians& gaussians, std::span<const float> rows,
                            float* densities) {
    using namespace cpu;
    HWY_DYNAMIC_DISPATCH(find_densities)(gaussians, rows, densities);
}

void find_posteriors_cpu(const Gaussians& gaussians, std::span<const float> rows,
                         std::int32_t* components, float* probabilities) {
    using namespace cpu;
    HWY_DYNAMIC_DISPATCH(find_posteriors)(gaussians, rows, components, probabilities);
}

}  // namespace chasm::som
#endif
