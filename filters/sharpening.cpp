#include "filters/sharpening.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/portable_math.hpp"

namespace chasm::filters {
namespace {

/// Over twice the bins, so that a convolution does not wrap around.
constexpr int padded_bins = 512;
constexpr int first_bin = (padded_bins - sharpened_bins) / 2;
constexpr double wiener_noise = 0.01;

struct Signal {
    std::array<double, padded_bins> real{};
    std::array<double, padded_bins> imaginary{};
};

/// Entry n + k is exp(-i pi k / n), for each power of two n. Square roots give equal bits
/// everywhere, which sines need not.
Signal roots_of_unity() {
    Signal roots;
    roots.real[1] = 1;
    double cosine = 0;
    double sine = -1;
    for (int n = 2; n < padded_bins; n *= 2) {
        for (int k = 0; k < n; ++k) {
            const double real = roots.real[(n + k) / 2];
            const double imaginary = roots.imaginary[(n + k) / 2];
            roots.real[n + k] = k % 2 == 0 ? real : real * cosine - imaginary * sine;
            roots.imaginary[n + k] = k % 2 == 0 ? imaginary : real * sine + imaginary * cosine;
        }
        cosine = std::sqrt((1 + cosine) / 2);
        sine /= 2 * cosine;
    }
    return roots;
}

/// The Fourier transform, which leaves the frequencies in bit-reversed order. `Back` takes them
/// so, and gives the signal times its length.
template <bool Back>
void transform(Signal& signal) {
    static const Signal roots = roots_of_unity();
    auto& [real, imaginary] = signal;
    for (int n = Back ? 1 : padded_bins / 2; n > 0 && n < padded_bins; n = Back ? 2 * n : n / 2) {
        for (int first = 0; first < padded_bins; first += 2 * n) {
            for (int k = 0; k < n; ++k) {
                const int a = first + k;
                const int b = a + n;
                const double cosine = roots.real[n + k];
                const double sine = roots.imaginary[n + k];
                const double x = Back ? real[b] * cosine + imaginary[b] * sine : real[b];
                const double y = Back ? imaginary[b] * cosine - real[b] * sine : imaginary[b];
                const double u = real[a] - x;
                const double v = imaginary[a] - y;
                real[a] += x;
                imaginary[a] += y;
                real[b] = Back ? u : u * cosine - v * sine;
                imaginary[b] = Back ? v : u * sine + v * cosine;
            }
        }
    }
}

template <class Gain>
void filter_with(Signal& signal, const Gain& gain_at) {
    transform<false>(signal);
    for (int at = 0; at < padded_bins; ++at) {
        const double gain = gain_at(at) / padded_bins;
        signal.real[at] *= gain;
        signal.imaginary[at] *= gain;
    }
    transform<true>(signal);
}

}  // namespace

BiasHistogram sharpened(const BiasHistogram& counts, double width) {
    Signal blur;
    const double steepness = 4 * portable::ln2 / (width * width);
    for (int bin = 0; bin <= padded_bins / 2 && steepness * bin * bin < 50; ++bin) {
        blur.real[bin] = blur.real[(padded_bins - bin) % padded_bins] =
            std::sqrt(steepness / std::numbers::pi) * portable::exp(-steepness * bin * bin);
    }
    transform<false>(blur);

    Signal sharp;
    std::ranges::copy(counts, &sharp.real[first_bin]);
    filter_with(sharp, [&](int at) {
        return blur.real[at] / (blur.real[at] * blur.real[at] + wiener_noise);
    });
    // The counts and their moments are blurred again together, as the two parts of one signal.
    for (int bin = 0; bin < padded_bins; ++bin) {
        sharp.real[bin] = std::max(sharp.real[bin], 0.0);
        sharp.imaginary[bin] = sharp.real[bin] * (bin - first_bin);
    }
    filter_with(sharp, [&](int at) { return blur.real[at]; });

    const double rounding = 1e-10 * std::accumulate(counts.begin(), counts.end(), 0.0);
    BiasHistogram expected;
    for (int bin = 0; bin < sharpened_bins; ++bin) {
        const double weight = sharp.real[first_bin + bin];
        expected[bin] = weight > rounding ? sharp.imaginary[first_bin + bin] / weight : bin;
    }
    return expected;
}

}  // namespace chasm::filters
