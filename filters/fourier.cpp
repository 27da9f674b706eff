#include "filters/fourier.hpp"

#include "core/eigen.hpp"

#include <complex>
#include <unsupported/Eigen/FFT>

#include "core/parallel.hpp"
#include "core/portable_math.hpp"
#include "filters/kernels.hpp"

namespace chasm::filters {
namespace {

using Complex = std::complex<double>;
using Spectrum = Volume<Complex>;
using Fft = Eigen::FFT<double>;

/// Transforms the lines along an axis that cross a box.
void transform_lines(Spectrum& values, int axis, const Box& box, bool backwards, Fft& fft) {
    const int length = values.size()[axis];
    const Index3 step{axis == 0, axis == 1, axis == 2};
    const std::int64_t stride = linear_index(step, values.size());
    std::vector<Complex> line(length);
    std::vector<Complex> result(length);
    const Box starts{box.start - box.start[axis] * step, box.size - (box.size[axis] - 1) * step};
    for_each_voxel(length > 1 ? starts : Box{}, [&](Index3 start) {
        Complex* first = &values[start];
        for (int place = 0; place < length; ++place) {
            line[place] = first[place * stride];
        }
        backwards ? fft.inv(result.data(), line.data(), length)
                  : fft.fwd(result.data(), line.data(), length);
        for (int place = 0; place < length; ++place) {
            first[place * stride] = result[place];
        }
    });
}

/// The next with no prime factor over 5.
int quick_length(int least) {
    for (int length = least;; ++length) {
        int rest = length;
        for (const int prime : {2, 3, 5}) {
            while (rest % prime == 0) {
                rest /= prime;
            }
        }
        if (rest == 1) {
            return length;
        }
    }
}

/// The Gabor filter in the planes of two axes.
class GaborPlanes {
public:
    GaborPlanes(std::array<int, 2> axes, const Box& wanted, const ImageFilter& filter,
                const Spacing& spacing)
        : axes_(axes), filter_(filter) {
        const Index3 reach = gabor_reach(filter, spacing);
        inner_ = {{reach[axes[0]], reach[axes[1]], 0},
                  {wanted.size[axes[0]], wanted.size[axes[1]], 1}};
        const Index3 padded = grown(inner_, inner_.start).size;
        size_ = {quick_length(padded.x), quick_length(padded.y), 1};
        // Opposite directions have the same modulus.
        const int angles = filter.invariance == Pooling::none
                               ? 1
                               : static_cast<int>(std::ceil(180 / filter.angle_step - 1e-9));
        Fft fft;
        for (int turn = 0; turn < angles; ++turn) {
            forwards(
                kernels_.emplace_back(kernel_at(filter.angle + turn * filter.angle_step, spacing)),
                fft);
        }
    }

    /// Adds the pooled response of the plane through `start` to that through `voxel` of the result.
    void add(const Volume<double>& values, Index3 start, double weight, Volume<double>& result,
             Index3 voxel, Fft& fft) const {
        Spectrum plane(size_);
        for_each_voxel(grown(inner_, inner_.start), [&](Index3 pixel) {
            const Index3 at = start + in_volume(pixel - inner_.start);
            const auto within = [&](int axis) {
                return place_within(at[axis], values.size()[axis], filter_.border);
            };
            const Index3 source{within(0), within(1), within(2)};
            plane[pixel] = is_inside(source, values.size()) ? values[source] : 0;
        });
        forwards(plane, fft);
        Volume<double> pooled(inner_.size);
        Spectrum product(size_);
        for (const Spectrum& kernel : kernels_) {
            std::ranges::transform(plane.values(), kernel.values(), product.values().begin(),
                                   std::multiplies{});
            transform_lines(product, 1, product.box(), true, fft);
            transform_lines(product, 0, inner_, true, fft);
            for_each_voxel(pooled.box(), [&](Index3 pixel) {
                const Complex own = product[inner_.start + pixel];
                const double modulus = std::sqrt(own.real() * own.real() + own.imag() * own.imag());
                pooled[pixel] =
                    filter_.invariance == Pooling::max
                        ? std::max(pooled[pixel], modulus)
                        : pooled[pixel] + modulus / static_cast<double>(kernels_.size());
            });
        }
        for_each_voxel(pooled.box(), [&](Index3 pixel) {
            result[voxel + in_volume(pixel)] += weight * pooled[pixel];
        });
    }

private:
    Index3 in_volume(Index3 pixel) const {
        const auto step = [](int axis) { return Index3{axis == 0, axis == 1, axis == 2}; };
        return pixel.x * step(axes_[0]) + pixel.y * step(axes_[1]);
    }

    static void forwards(Spectrum& plane, Fft& fft) {
        transform_lines(plane, 0, plane.box(), false, fft);
        transform_lines(plane, 1, plane.box(), false, fft);
    }

    /// Its centre is the first pixel.
    Spectrum kernel_at(double degrees, const Spacing& spacing) const {
        const double cosine = portable::cos_of_turns(degrees / 360);
        const double sine = portable::cos_of_turns(degrees / 360 - 0.25);
        Spectrum kernel(size_);
        for_each_voxel(grown({{}, {1, 1, 1}}, inner_.start), [&](Index3 pixel) {
            const double x = pixel.x * spacing.at(axes_[0]);
            const double y = pixel.y * spacing.at(axes_[1]);
            const double along = x * cosine + y * sine;
            const double across = filter_.gamma * (y * cosine - x * sine);
            const double squares =
                (along * along + across * across) / (filter_.sigma_mm * filter_.sigma_mm);
            const double turns = along / filter_.wavelength_mm;
            kernel[{(pixel.x + size_.x) % size_.x, (pixel.y + size_.y) % size_.y, 0}] =
                portable::exp(std::max(-squares / 2, -700.0)) *
                Complex(portable::cos_of_turns(turns), portable::cos_of_turns(turns - 0.25));
        });
        return kernel;
    }

    std::array<int, 2> axes_;
    const ImageFilter& filter_;
    /// The wanted pixels in a padded plane, and that plane's size.
    Box inner_;
    Index3 size_;
    std::vector<Spectrum> kernels_;
};

/// As a share of the highest. IBSI's reference maps spread them evenly from -1 to 1, so that an
/// axis of even length has none at 0.
double frequency_at(int place, int length) {
    return length == 1 ? 0 : 2.0 * ((place + length / 2) % length) / (length - 1) - 1;
}

}  // namespace

Index3 gabor_reach(const ImageFilter& filter, const Spacing& spacing) {
    const auto along = [&](int axis) {
        return kernel_half(filter.truncate * filter.sigma_mm / std::min(filter.gamma, 1.0) /
                           spacing.at(axis));
    };
    return {along(0), along(1), filter.dimensions == 3 ? along(2) : 0};
}

Volume<double> gabor_response(const Volume<double>& values, const Box& wanted,
                              const ImageFilter& filter, const Spacing& spacing, int threads,
                              const Progress& progress) {
    Volume<double> result(wanted.size);
    std::vector<Fft> ffts(threads);
    for (int across = 2; across >= (filter.dimensions == 3 ? 0 : 2); --across) {
        const GaborPlanes planes({across == 0 ? 1 : 0, across == 2 ? 1 : 2}, wanted, filter,
                                 spacing);
        parallel_for(wanted.size[across], threads, [&](std::int64_t place, int worker) {
            if (worker == 0) {
                progress(0);
            }
            const Index3 voxel =
                static_cast<int>(place) * Index3{across == 0, across == 1, across == 2};
            planes.add(values, wanted.start + voxel, filter.dimensions == 3 ? 1.0 / 3 : 1, result,
                       voxel, ffts[worker]);
        });
    }
    return result;
}

Volume<double> simoncelli_response(const Volume<double>& values, const Box& wanted,
                                   const ImageFilter& filter, int threads,
                                   const Progress& progress) {
    const bool is_flat = filter.dimensions == 2;
    const Box source{{0, 0, is_flat ? wanted.start.z : 0},
                     {values.size().x, values.size().y, is_flat ? wanted.size.z : values.size().z}};
    const Index3 size = source.size;
    Spectrum spectrum(size);
    std::copy_n(&values[source.start], voxel_count(size), spectrum.values().begin());
    std::vector<Fft> ffts(threads);
    const auto transform_all = [&](int axis, const Box& box, bool backwards) {
        const std::vector<Box> pieces =
            tiled(box, {size.x, axis == 2 ? 1 : size.y, axis == 2 ? size.z : 1});
        parallel_for(std::ssize(pieces), threads, [&](std::int64_t piece, int worker) {
            if (worker == 0) {
                progress(0);
            }
            transform_lines(spectrum, axis, pieces[piece], backwards, ffts[worker]);
        });
    };
    for (int axis = 0; axis < filter.dimensions; ++axis) {
        transform_all(axis, spectrum.box(), false);
    }
    for_each_voxel(spectrum.box(), [&](Index3 at) {
        double squares = 0;
        for (int axis = 0; axis < filter.dimensions; ++axis) {
            const double own = frequency_at(at[axis], size[axis]) * (1 << (filter.level - 1));
            squares += own * own;
        }
        // Two octaves pass.
        spectrum[at] *= squares >= 1.0 / 16 && squares <= 1
                            ? portable::cos_of_turns(portable::log2(4 * squares) / 8)
                            : 0;
    });
    const Box inner{wanted.start - source.start, wanted.size};
    if (!is_flat) {
        transform_all(2, spectrum.box(), true);
    }
    transform_all(1, {{0, 0, inner.start.z}, {size.x, size.y, inner.size.z}}, true);
    transform_all(0, inner, true);
    Volume<double> result(wanted.size);
    for_each_voxel(result.box(),
                   [&](Index3 at) { result[at] = spectrum[inner.start + at].real(); });
    return result;
}

}  // namespace chasm::filters
