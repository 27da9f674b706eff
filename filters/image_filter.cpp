#include "filters/image_filter.hpp"

#include <fmt/format.h>

#include <set>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "filters/fourier.hpp"
#include "filters/kernels.hpp"

namespace chasm::filters {
namespace {

/// An axis without kernels is left as it is.
using Bank = std::array<KernelChain, 3>;

bool wraps(Border border) {
    return border == Border::periodic || border == Border::periodic_even;
}

int half_of(const KernelChain& chain) {
    int half = 0;
    for (const Kernel& kernel : chain) {
        half += static_cast<int>(kernel.size()) / 2;
    }
    return half;
}

/// `reach`, but the whole axis where that wraps around an edge.
Index3 reach_in(Index3 size, const Box& box, Index3 reach, Border border) {
    const auto along = [&](int axis) {
        const bool crosses = box.start[axis] < reach[axis] ||
                             box.start[axis] + box.size[axis] + reach[axis] > size[axis];
        return wraps(border) && crosses ? size[axis] : std::min(reach[axis], size[axis]);
    };
    return {along(0), along(1), along(2)};
}

template <class Join>
void join_into(Volume<double>& result, const Volume<double>& other, const Join& join) {
    std::ranges::transform(result.values(), other.values(), result.values().begin(), join);
}

/// The voxels of an image from `start` on. Its faces are the image's, or beyond what is to come.
struct Part {
    Volume<double> values;
    Index3 start;
};

class Separable {
public:
    Separable(const ImageFilter& filter, const Execution& execution, const Progress& progress)
        : border_(filter.border), execution_(execution), progress_(progress) {}

    /// Keeps `wanted`, and what kernels of the reach `later` need around it.
    Part pass(const Volume<double>& values, Index3 start, int axis, const Kernel& kernel,
              const Box& wanted, Index3 later) const {
        progress_(0);
        const Box own{wanted.start - start, wanted.size};
        const Box kept =
            clipped(grown(own, reach_in(values.size(), own, later, border_)), values.size());
        return {convolve(values, axis, kernel, border_, kept, execution_), start + kept.start};
    }

    Volume<double> apply(const Volume<double>& values, const Bank& bank, const Box& wanted) const {
        Index3 later{half_of(bank[0]), half_of(bank[1]), half_of(bank[2])};
        Part part;
        // Lines along x are the slowest, so they come when the box is smallest. But whole values
        // give
        // responses on the edges of bins, which fall to PyRadiomics' side only in its order.
        for (const int axis :
             border_ == Border::periodic_even ? std::array{0, 1, 2} : std::array{1, 2, 0}) {
            for (const Kernel& kernel : bank.at(axis)) {
                later = later - half_of({kernel}) * Index3{axis == 0, axis == 1, axis == 2};
                part = pass(part.values.values().empty() ? values : part.values, part.start, axis,
                            kernel, wanted, later);
            }
        }
        return std::move(part.values);
    }

private:
    Border border_;
    const Execution& execution_;
    const Progress& progress_;
};

Bank bank_of(const ImageFilter& filter) {
    Bank bank;
    for (int axis = 0; axis < filter.dimensions; ++axis) {
        bank.at(axis) = kernels_along(axis, filter);
    }
    return bank;
}

/// By right angles: 24 of them, or 4 in a slice. Each that differs comes once, and stands for
/// equally many.
std::set<Bank> rotations_of(const Bank& bank, int dimensions) {
    std::set<Bank> all;
    std::array axes{0, 1, 2};
    do {
        const int swaps =
            (axes[0] > axes[1] ? 1 : 0) + (axes[0] > axes[2] ? 1 : 0) + (axes[1] > axes[2] ? 1 : 0);
        for (unsigned flips = 0; flips < 1U << dimensions; ++flips) {
            Bank turned;
            for (int axis = 0; axis < dimensions; ++axis) {
                for (Kernel kernel : bank.at(axes.at(axis))) {
                    std::ranges::reverse(
                        std::span(kernel).first((flips >> axis & 1U) * kernel.size()));
                    turned.at(axis).push_back(kernel);
                }
            }
            if ((swaps + std::popcount(flips)) % 2 == 0) {
                all.insert(turned);
            }
        }
    } while (std::next_permutation(axes.begin(), axes.begin() + dimensions));
    return all;
}

Volume<double> pooled_response(const Volume<double>& values, const Box& wanted,
                               const ImageFilter& filter, const Separable& separable) {
    const std::set<Bank> banks = filter.invariance == Pooling::none
                                     ? std::set{bank_of(filter)}
                                     : rotations_of(bank_of(filter), filter.dimensions);
    if (banks.size() == 1) {
        return separable.apply(values, *banks.begin(), wanted);
    }
    const bool takes_most = filter.invariance == Pooling::max;
    Volume<double> result(wanted.size, takes_most ? -INFINITY : 0);
    for (const Bank& bank : banks) {
        join_into(result, separable.apply(values, bank, wanted), [&](double earlier, double own) {
            return takes_most ? std::max(earlier, own)
                              : earlier + own / static_cast<double>(banks.size());
        });
    }
    return result;
}

Volume<double> laws_energy(const Volume<double>& values, const Box& wanted,
                           const ImageFilter& filter, int distance, const Separable& separable) {
    const Index3 reach{distance, distance, filter.dimensions == 3 ? distance : 0};
    const Box around = clipped(grown(wanted, reach_in(values.size(), wanted, reach, filter.border)),
                               values.size());
    Volume<double> sizes = pooled_response(values, around, filter, separable);
    std::ranges::for_each(sizes.values(), [](double& value) { value = std::abs(value); });
    return separable.apply(sizes,
                           bank_of({.dimensions = filter.dimensions, .size = 2 * distance + 1}),
                           {wanted.start - around.start, wanted.size});
}

/// The sum over the axes of the second derivative along one, smoothed along the others.
Volume<double> laplacian(const Volume<double>& values, const Box& wanted, const ImageFilter& filter,
                         const Spacing& spacing, const Separable& separable) {
    // IBSI's derivatives are by the voxels of a slice, and PyRadiomics' by the deviation.
    const double area =
        filter.as_pyradiomics ? filter.sigma_mm * filter.sigma_mm : spacing[0] * spacing[1];
    Index3 later = filter_reach(filter, spacing, values.size(), wanted);
    Part smoothed;
    Part sum;
    // The first pass has the most voxels, so it gets the shorter kernel.
    std::vector axes = spacing[2] > spacing[1] ? std::vector{2, 1, 0} : std::vector{1, 2, 0};
    std::erase(axes, filter.dimensions);
    for (const int axis : axes) {
        auto [smooth, second] = gaussian_kernels(filter, spacing.at(axis));
        for (double& weight : second) {
            weight *= area / (spacing.at(axis) * spacing.at(axis));
        }
        later = later - later[axis] * Index3{axis == 0, axis == 1, axis == 2};
        const Volume<double>& source = axis == axes.front() ? values : smoothed.values;
        Part next = separable.pass(source, smoothed.start, axis, second, wanted, later);
        if (axis != axes.front()) {
            join_into(next.values,
                      separable.pass(sum.values, sum.start, axis, smooth, wanted, later).values,
                      std::plus{});
        }
        sum = std::move(next);
        if (axis != 0) {
            smoothed = separable.pass(source, smoothed.start, axis, smooth, wanted, later);
        }
    }
    return std::move(sum.values);
}

Volume<double> gradient(const Volume<double>& values, const Box& wanted, const ImageFilter& filter,
                        const Spacing& spacing, const Separable& separable) {
    Volume<double> result(wanted.size);
    for (int axis = 0; axis < filter.dimensions; ++axis) {
        join_into(result,
                  separable.pass(values, {}, axis, kernels_along(axis, filter).front(), wanted, {})
                      .values,
                  [step = spacing.at(axis)](double sum, double own) {
                      return sum + (own / step) * (own / step);
                  });
    }
    std::ranges::for_each(result.values(), [](double& value) { value = std::sqrt(value); });
    return result;
}

Volume<double> voxel_by_voxel(const Volume<double>& values, const Box& wanted, FilterType type) {
    const double most = std::abs(std::ranges::max(values.values(), {}, magnitude<double>));
    Volume<double> result = values.cropped(wanted);
    const double rate =
        most > 0 ? portable::log(type == FilterType::logarithm ? most + 1 : most) / most : 0;
    for (double& value : rate != 0 || most == 1 ? result.values() : std::span<double>()) {
        if (type == FilterType::square) {
            value = value * value / most;
        } else if (type == FilterType::exponential) {
            value = portable::exp(std::clamp(rate * value, -700.0, 700.0));
        } else {
            value = std::copysign(type == FilterType::squareroot
                                      ? std::sqrt(most * std::abs(value))
                                      : portable::log(std::abs(value) + 1) / rate,
                                  value);
        }
    }
    return result;
}

}  // namespace

void validate(const ImageFilter& filter) {
    const auto require = [](bool holds, const std::string& message) {
        if (!holds) {
            throw UsageError(message);
        }
    };
    const auto axes = static_cast<std::size_t>(filter.dimensions);
    require(axes == 2 || axes == 3, R"("dimensions" must be 2 or 3)");
    require(filter.size > 0 && filter.size % 2 == 1,
            R"("size" must be odd, so that it has a centre)");
    require(std::min({filter.sigma_mm, filter.truncate, filter.wavelength_mm, filter.gamma,
                      filter.angle_step}) > 0 &&
                filter.level >= 1 && filter.level <= 8 && filter.energy.value_or(0) >= 0,
            R"(its sizes must be above 0, and its "level" from 1 to 8)");
    require(filter.type != FilterType::laws || filter.kernels.size() == 2 * axes,
            fmt::format(R"("kernels" must name one for each of the {} dimensions, as in {})", axes,
                        std::string_view("L5E5E5", 2 * axes)));
    require(filter.type != FilterType::wavelet ||
                (filter.band.size() == axes &&
                 filter.band.find_first_not_of("LH") == std::string::npos),
            fmt::format(R"("band" must have an L or H for each of the {} dimensions, as in {})",
                        axes, std::string_view("LHH", axes)));
    bank_of(filter);
}

Index3 filter_reach(const ImageFilter& filter, const Spacing& spacing, Index3 size,
                    const Box& box) {
    const bool is_flat = filter.dimensions == 2;
    if (filter.type >= FilterType::square || filter.type == FilterType::simoncelli) {
        return {size.x, size.y, is_flat && filter.type == FilterType::simoncelli ? 0 : size.z};
    }
    std::array<int, 3> halves{};
    for (int axis = 0; axis < filter.dimensions; ++axis) {
        halves.at(axis) = filter.energy.value_or(0) + (filter.type == FilterType::log
                                                           ? gaussian_half(filter, spacing.at(axis))
                                                           : half_of(kernels_along(axis, filter)));
    }
    if (filter.invariance != Pooling::none) {
        std::fill_n(halves.begin(), filter.dimensions, std::ranges::max(halves));
    }
    return reach_in(size, box,
                    filter.type == FilterType::gabor ? gabor_reach(filter, spacing)
                                                     : Index3{halves[0], halves[1], halves[2]},
                    filter.border);
}

std::int64_t filter_bytes(const ImageFilter& filter, const Spacing& spacing, Index3 size,
                          const Box& wanted) {
    if (filter.type == FilterType::gabor) {
        const Index3 padded = grown(wanted, gabor_reach(filter, spacing)).size;
        const std::int64_t side = std::max({padded.x, padded.y, padded.z});
        return 8 * voxel_count(wanted.size) +
               24 * side * side * static_cast<int>(8 + 180 / filter.angle_step);
    }
    const Index3 reach =
        filter.type >= FilterType::square ? Index3{} : filter_reach(filter, spacing, size, wanted);
    return (filter.type == FilterType::simoncelli || filter.type == FilterType::log ? 16 : 24) *
               voxel_count(clipped(grown(wanted, reach), size).size) +
           16 * voxel_count(wanted.size);
}

Volume<double> filter_image(const Volume<double>& values, const Box& wanted,
                            const ImageFilter& filter, const Spacing& spacing,
                            const Execution& execution, const Progress& progress) {
    validate(filter);
    expect(voxel_count(wanted.size) > 0 && clipped(wanted, values.size()) == wanted,
           "the box lies in the image");
    const Separable separable(filter, execution, progress);
    switch (filter.type) {
        case FilterType::mean:
        case FilterType::laws:
        case FilterType::wavelet:
            return filter.energy ? laws_energy(values, wanted, filter, *filter.energy, separable)
                                 : pooled_response(values, wanted, filter, separable);
        case FilterType::log:
            return laplacian(values, wanted, filter, spacing, separable);
        case FilterType::gradient:
            return gradient(values, wanted, filter, spacing, separable);
        case FilterType::gabor:
            return gabor_response(values, wanted, filter, spacing, execution.threads, progress);
        case FilterType::simoncelli:
            return simoncelli_response(values, wanted, filter, execution.threads, progress);
        default:
            return voxel_by_voxel(values, wanted, filter.type);
    }
}

}  // namespace chasm::filters
