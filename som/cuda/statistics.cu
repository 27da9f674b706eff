#include "gpu/algorithms.cuh"
#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"
#include "som/arithmetic.hpp"
#include "som/on_card.hpp"

namespace chasm::som {
namespace cuda {
namespace {

struct Gathering {
    const float* rows;
    std::int64_t count;
    int features;
    const Term* terms;
    std::int64_t term_count;
    /// May be null.
    const double* centre;
    /// A row of terms for each block of samples.
    double* parts;

    CHASM_SHARED std::int64_t blocks() const { return divide_up(count, ordered_block_samples); }
};

/// Joins `value_at(0)` to `value_at(count - 1)` in that order.
template <class ValueAt>
__device__ __forceinline__ double join(Term::Kind kind, std::int64_t count, ValueAt value_at) {
    const bool sums = kind == Term::Kind::sum || kind == Term::Kind::products;
    double result = sums ? 0 : value_at(0);
    for (std::int64_t at = 0; at < count; ++at) {
        const double value = value_at(at);
        const bool replaces = (kind == Term::Kind::least) == (value < result);
        result = sums ? result + value : (replaces ? value : result);
    }
    return result;
}

__global__ void terms_kernel(const Gathering job, std::int64_t first_block) {
    const std::int64_t at = gpu::global_thread_index(first_block);
    if (at >= job.blocks() * job.term_count) {
        return;
    }
    const Term term = job.terms[at % job.term_count];
    const std::int64_t first = at / job.term_count * ordered_block_samples;
    const float* rows = job.rows + first * job.features;
    const double centre = job.centre != nullptr ? job.centre[term.feature] : 0;
    const double other_centre = job.centre != nullptr ? job.centre[term.other] : 0;
    job.parts[at] =
        join(term.kind, lesser(job.count - first, +ordered_block_samples), [&](std::int64_t index) {
            const float* row = rows + index * job.features;
            // Adding 0 turns -0 into 0, as on the host.
            return term.kind == Term::Kind::products
                       ? (row[term.feature] - centre) * (row[term.other] - other_centre)
                       : row[term.feature] + 0.0F;
        });
}

/// Leaves the results in the first row of the parts.
__global__ void join_terms_kernel(const Gathering job) {
    const std::int64_t at = gpu::global_thread_index();
    if (at < job.term_count) {
        job.parts[at] = join(job.terms[at].kind, job.blocks(), [&](std::int64_t block) {
            return job.parts[block * job.term_count + at];
        });
    }
}

__global__ void keys_kernel(const float* column, int features, std::int64_t count,
                            std::uint32_t* keys) {
    if (const std::int64_t at = gpu::global_thread_index(); at < count) {
        keys[at] = sortable(column[at * features]);
    }
}

__global__ void pick_kernel(const std::uint32_t* keys, const std::int64_t* ranks,
                            std::uint32_t* picked) {
    picked[gpu::thread_index()] = keys[ranks[gpu::thread_index()]];
}

/// `numbers` has a row each of center, spread, mean and sd, and with `limited` of low and high.
struct ScalingJob {
    const float* from;
    float* to;
    std::int64_t values;
    int features;
    const double* numbers;
    bool compresses;
    bool limited;
};

__global__ void scale_kernel(const ScalingJob job, std::int64_t first_block) {
    const std::int64_t at = gpu::global_thread_index(first_block);
    if (at >= job.values) {
        return;
    }
    const double* own = job.numbers + at % job.features;
    const auto number = [&](int row) { return own[row * job.features]; };
    const float value =
        job.compresses
            ? scaled_value<true>(job.from[at], number(0), number(1), number(2), number(3))
            : scaled_value<false>(job.from[at], number(0), number(1), 0, 1);
    job.to[at] = job.limited ? limited_value(value, number(4), number(5)) : value;
}

__global__ void nearest_kernel(const float* rows, std::int64_t count, int features,
                               const double* centroids, int centroid_count, Nearest* nearest,
                               std::int64_t first_block) {
    if (const std::int64_t at = gpu::global_thread_index(first_block); at < count) {
        nearest[at] = nearest_centroid(rows + at * features, centroids, centroid_count, features);
    }
}

}  // namespace
}  // namespace cuda

std::vector<double> terms_on_card(const SampleSource& source, std::span<const Term> terms,
                                  std::span<const double> centre) {
    const gpu::SharedRows rows = source.on_card();
    return gpu::if_it_fits([&]() -> std::vector<double> {
        if (!rows) {
            return {};
        }
        const gpu::Stream stream(*rows->resources());
        const gpu::Buffer<Term> wanted(terms, stream);
        const gpu::Buffer<double> centres(centre, stream);
        const gpu::Buffer<double> parts(
            stream.resources(), divide_up(rows->count(), ordered_block_samples) * terms.size());
        const cuda::Gathering job{rows->row(0),      rows->count(),  rows->columns(), wanted.data(),
                                  std::ssize(terms), centres.data(), parts.data()};
        // Few threads a block, so that these long chains spread over the multiprocessors.
        constexpr int threads = 64;
        gpu::launch_in_parts(cuda::terms_kernel,
                             {divide_up(job.blocks() * job.term_count, threads), threads},
                             threads * ordered_block_samples * 8 * gpu::double_work, stream, job);
        gpu::launch(cuda::join_terms_kernel, gpu::thread_for_each(job.term_count), stream, job);
        return parts.read(terms.size(), stream);
    });
}

std::vector<std::uint32_t> ranked_on_card(const SampleSource& source,
                                          std::span<const std::int64_t> ranks) {
    const gpu::SharedRows rows = source.on_card();
    return gpu::if_it_fits([&]() -> std::vector<std::uint32_t> {
        if (!rows) {
            return {};
        }
        const gpu::Buffer<std::uint32_t> keys(*rows->resources(), rows->count());
        const gpu::Buffer<std::uint32_t> picked(*rows->resources(), rows->columns() * ranks.size());
        const gpu::Stream stream(*rows->resources());
        const gpu::Buffer<std::int64_t> wanted(ranks, stream);
        for (int feature = 0; feature < rows->columns(); ++feature) {
            gpu::launch(cuda::keys_kernel, gpu::thread_for_each(rows->count()), stream,
                        rows->row(0) + feature, rows->columns(), rows->count(), keys.data());
            // It may throw, and then no queued work may still read `wanted`.
            stream.wait();
            gpu::sort(keys.data(), rows->count(), stream);
            gpu::launch(cuda::pick_kernel, {1, static_cast<int>(ranks.size())}, stream, keys.data(),
                        wanted.data(), picked.data() + feature * ranks.size());
        }
        return picked.read(picked.size(), stream);
    });
}

std::shared_ptr<gpu::Rows> scaled_on_card(const gpu::SharedRows& rows, const Scaling& scaling) {
    return gpu::if_it_fits([&]() -> std::shared_ptr<gpu::Rows> {
        if (!rows) {
            return nullptr;
        }
        auto scaled =
            std::make_shared<gpu::Rows>(rows->resources(), rows->count(), rows->columns());
        if (scaling.method == ScalingMethod::none) {
            scaled->copy(0, *rows);
            return scaled;
        }
        std::vector<double> all;
        for (const std::vector<double>* row : {&scaling.center, &scaling.spread, &scaling.mean,
                                               &scaling.sd, &scaling.low, &scaling.high}) {
            all.insert(all.end(), row->begin(), row->end());
        }
        const gpu::Stream stream(*rows->resources());
        const gpu::Buffer<double> numbers(all, stream);
        const std::int64_t values = rows->count() * rows->columns();
        const gpu::LaunchShape shape = gpu::thread_for_each(values);
        gpu::launch_in_parts(
            cuda::scale_kernel, shape, shape.threads * 100 * gpu::double_work, stream,
            cuda::ScalingJob{rows->row(0), scaled->row(0), values, rows->columns(), numbers.data(),
                             compresses(scaling.method), !scaling.low.empty()});
        stream.wait();
        return scaled;
    });
}

std::vector<Nearest> nearest_on_card(const gpu::Rows& rows, std::span<const double> centroids) {
    const gpu::Stream stream(*rows.resources());
    const gpu::Buffer<double> points(centroids, stream);
    const gpu::Buffer<Nearest> nearest(stream.resources(), rows.count());
    const gpu::LaunchShape shape = gpu::thread_for_each(rows.count());
    gpu::launch_in_parts(cuda::nearest_kernel, shape,
                         shape.threads * std::ssize(centroids) * 5 * gpu::double_work, stream,
                         rows.row(0), rows.count(), rows.columns(), points.data(),
                         static_cast<int>(centroids.size()) / rows.columns(), nearest.data());
    return nearest.read(rows.count(), stream);
}

}  // namespace chasm::som
