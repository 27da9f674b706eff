// A thread for each sample finds its shares. Then a thread for each sum and block of samples adds
// them in the host's order.

#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"
#include "gpu/rows.hpp"
#include "som/mixture_pass.hpp"

namespace chasm::som {
namespace cuda {
namespace {

struct MixturePass {
    Gaussians gaussians;
    const float* rows;
    std::int64_t count;
    /// A line of all samples for each component's shares, one for their log-likelihoods, and one
    /// for their likeliest components.
    double* lines;
    /// A row of sums for each block of samples.
    double* parts;

    CHASM_SHARED double* line(int index) const { return lines + index * count; }
    CHASM_SHARED std::int64_t blocks() const { return divide_up(count, ordered_block_samples); }
};

__global__ void shares_kernel(const MixturePass job, std::int64_t first_block) {
    const std::int64_t at = gpu::global_thread_index(first_block);
    if (at >= job.count) {
        return;
    }
    const int components = job.gaussians.components;
    double highest = -INFINITY;
    int likeliest = 0;
    for (int own = 0; own < components; ++own) {
        const double density = job.line(own)[at] =
            job.gaussians.log_density(own, job.rows + at * job.gaussians.features);
        likeliest = density > highest ? own : likeliest;
        highest = greater(highest, density);
    }
    double total = 0;
    for (int own = 0; own < components; ++own) {
        total += job.line(own)[at] = portable::exp(log_relative(job.line(own)[at], highest));
    }
    for (int own = 0; own < components; ++own) {
        const double whole = own == likeliest ? 1 : 0;
        job.line(own)[at] = job.gaussians.hard ? whole : job.line(own)[at] / total;
    }
    job.line(components)[at] = highest + portable::log(total);
    job.line(components + 1)[at] = likeliest;
}

__global__ void mixture_sums_kernel(const MixturePass job, std::int64_t first_block) {
    const Gaussians& gaussians = job.gaussians;
    const std::int64_t at = gpu::global_thread_index(first_block);
    if (at >= job.blocks() * gaussians.sums()) {
        return;
    }
    const std::int64_t first = at / gaussians.sums() * ordered_block_samples;
    const auto count = static_cast<int>(lesser(job.count - first, +ordered_block_samples));
    const auto term = static_cast<int>(at % gaussians.sums());
    const int component = term / gaussians.sums_each();
    const int moment = term % gaussians.sums_each() - 1;
    const double* weights = job.line(component) + first;
    const double* likeliest = job.line(gaussians.components + 1) + first;
    const bool is_count = component < gaussians.components && moment < 0;
    const bool has_feature = component < gaussians.components && moment > 0;
    int feature = 0;
    while (Gaussians::triangle(feature + 2) <= moment) {
        ++feature;
    }
    // A feature's row starts with its product with 1.
    const int other = moment - Gaussians::triangle(feature + 1) - 1;
    const int column = other < 0 ? feature : other;
    const double centre = has_feature ? gaussians.mean(component)[feature] : 0;
    const double column_centre = has_feature ? gaussians.mean(component)[column] : 0;
    const float* row = job.rows + first * gaussians.features;
    double sum = 0;
    // One loop for all kinds of sum keeps a warp together.
    for (int sample = 0; sample < count; ++sample, row += gaussians.features) {
        const double weight = is_count ? (likeliest[sample] == component ? 1 : 0) : weights[sample];
        sum = std::fma(weight * (has_feature && other >= 0 ? row[feature] - centre : 1),
                       has_feature ? row[column] - column_centre : 1, sum);
    }
    job.parts[at] = sum;
}

__global__ void join_mixture_sums_kernel(const MixturePass job, double* totals) {
    if (const std::int64_t at = gpu::global_thread_index(); at < job.gaussians.sums()) {
        double total = totals[at];
        for (std::int64_t block = 0; block < job.blocks(); ++block) {
            total += job.parts[block * job.gaussians.sums() + at];
        }
        totals[at] = total;
    }
}

}  // namespace
}  // namespace cuda

std::vector<double> sum_pass_on_card(const Gaussians& gaussians, const SampleSource& source) {
    const gpu::SharedRows rows = source.on_card();
    return !rows ? std::vector<double>() : gpu::if_it_fits([&] {
        const std::int64_t sums = gaussians.sums();
        const std::int64_t block_values = sums + (gaussians.components + 2) * ordered_block_samples;
        const std::int64_t blocks =
            std::clamp<std::int64_t>((std::int64_t{1} << 24) / block_values, 1,
                                     divide_up(rows->count(), ordered_block_samples));
        const gpu::Buffer<double> scratch(*rows->resources(), blocks * block_values + sums);
        const gpu::Stream stream(*rows->resources());
        const std::size_t size = std::size_t{1} * gaussians.components * gaussians.numbers_each();
        const gpu::Buffer<double> numbers(std::span(gaussians.numbers, size), stream);
        double* totals = scratch.data();
        stream.zero(totals, sums);
        cuda::MixturePass job{gaussians, nullptr, 0, totals + (blocks + 1) * sums, totals + sums};
        job.gaussians.numbers = numbers.data();
        for (std::int64_t first = 0; first < rows->count(); first += job.count) {
            job.rows = rows->row(first);
            job.count = std::min(blocks * ordered_block_samples, rows->count() - first);
            const gpu::LaunchShape shape = gpu::thread_for_each(job.count);
            gpu::launch_in_parts(
                cuda::shares_kernel, shape,
                shape.threads * (4 * sums + 100 * gaussians.components) * gpu::double_work, stream,
                job);
            // Few threads a block, so that these long chains spread over the multiprocessors.
            constexpr int threads = 64;
            gpu::launch_in_parts(
                cuda::mixture_sums_kernel, {divide_up(job.blocks() * sums, threads), threads},
                threads * ordered_block_samples * 8 * gpu::double_work, stream, job);
            gpu::launch(cuda::join_mixture_sums_kernel, gpu::thread_for_each(sums), stream, job,
                        totals);
        }
        return scratch.read(sums, stream);
    });
}

}  // namespace chasm::som
