#include "filters/convolution.hpp"

#include "core/error.hpp"
#include "filters/backends.hpp"
#include "gpu/rows.hpp"

namespace chasm::filters {

int place_within(int place, int length, Border border) {
    if (place >= 0 && place < length) {
        return place;
    }
    const auto wrapped = [=](int period) { return (place % period + period) % period; };
    switch (border) {
        case Border::zero:
            return -1;
        case Border::nearest:
            return place < 0 ? 0 : length - 1;
        case Border::mirror:
            return std::min(wrapped(2 * length), 2 * length - 1 - wrapped(2 * length));
        default:
            return wrapped(length + (border == Border::periodic_even ? length % 2 : 0)) % length;
    }
}

Volume<double> convolve(const Volume<double>& values, int axis, const Kernel& kernel, Border border,
                        const Box& wanted, const Execution& execution) {
    expect(kernel.size() % 2 == 1 && clipped(wanted, values.size()) == wanted,
           "the kernel has a centre, and the box lies in the volume");
    Volume<double> result(wanted.size);
    if (execution.backend == Backend::reference) {
        convolve_reference(values, axis, kernel, border, wanted.start, result);
        return result;
    }
    const int length = static_cast<int>(kernel.size());
    Convolution job{axis, wanted};
    for (int tap = 0; tap < length; ++tap) {
        if (kernel[tap] != 0) {
            job.steps.push_back(length - 1 - tap);
            job.weights.push_back(kernel[tap]);
        }
    }
    for (int place = -length / 2; place < wanted.size[axis] + length / 2; ++place) {
        job.places.push_back(place_within(wanted.start[axis] + place, values.size()[axis], border));
    }
    if (job.steps.empty() || result.values().empty()) {
        return result;
    }
    if (execution.backend != Backend::cuda || !gpu::if_it_fits([&] {
            convolve_cuda(job, values, result, execution);
            return true;
        })) {
        convolve_cpu(job, values, result, execution.threads);
    }
    return result;
}

}  // namespace chasm::filters
