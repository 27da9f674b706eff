#pragma once

// Brings features to comparable ranges before training. fit_scaling() learns a Scaling from the
// training samples, and its apply() must then be used on every sample that the map sees.

#include <cstdint>
#include <span>
#include <vector>

#include "som/samples.hpp"

namespace chasm::som {

enum class ScalingMethod : std::uint8_t { robust, zscore, minmax, none, coherence };

/// scaled = (f((x - center)/spread) - mean)/sd, where f is asinh for `robust` and `coherence`, and
/// else changes nothing. A feature with spread 0 is constant, and becomes 0. Of `coherence` this is
/// only the first step, with twice the interquartile range; habitat/weights.hpp has the rest.
struct Scaling {
    ScalingMethod method = ScalingMethod::none;
    std::vector<double> center;
    std::vector<double> spread;
    std::vector<double> mean;
    std::vector<double> sd;
    /// Unless they are empty, the scaled values are kept within these.
    std::vector<double> low = {};
    std::vector<double> high = {};

    /// Scales rows of samples in place.
    void apply(std::span<float> rows, int threads) const;
};

Scaling fit_scaling(const SampleSource& source, ScalingMethod method, int threads);

/// For `zscore` and `minmax`. Values more than `fence` interquartile ranges beyond the quartiles
/// are set to that limit first, unless the range is 0.
Scaling fit_scaling(const SampleSource& source, ScalingMethod method, double fence, int threads);

/// Scales another source's samples as they are read. Both arguments must outlive it.
class ScaledSource final : public SampleSource {
public:
    ScaledSource(const SampleSource& source, const Scaling& scaling, int threads)
        : source_(source), scaling_(scaling), threads_(threads) {}

    std::int64_t count() const override { return source_.count(); }
    int features() const override { return source_.features(); }
    std::span<const float> read(std::int64_t first, std::int64_t count,
                                std::vector<float>& scratch) const override;
    gpu::SharedRows on_card() const override;

private:
    const SampleSource& source_;
    const Scaling& scaling_;
    int threads_;
};

}  // namespace chasm::som
