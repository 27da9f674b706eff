#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"
#include "windowing/cuda/card_levels.cuh"
#include "windowing/gather.hpp"

namespace chasm::windowing::cuda {
namespace {

/// A box of the image as kernels see it. A warp takes each line.
struct Lines {
    Box box;
    Box source;
    WindowShape shape;

    gpu::LaunchShape launch_shape() const {
        return gpu::thread_for_each(std::int64_t{box.size.y} * box.size.z * gpu::warp_size);
    }
    __device__ static int own() {
        return static_cast<int>(gpu::global_thread_index() / gpu::warp_size);
    }
    __device__ bool has_own() const { return own() < box.size.y * box.size.z; }
    __device__ Index3 own_start() const { return {0, own() % box.size.y, own() / box.size.y}; }

    /// In a box of that size, stored in window axes.
    __device__ int place(Index3 at, Index3 size) const {
        return static_cast<int>(
            linear_index(to_window_axes(at, shape), to_window_axes(size, shape)));
    }
};

struct Padded {
    Index3 image_size;
    bool masked;
    bool mirrors;
    std::int32_t origin;
    std::int32_t beyond;
};

__global__ void gather_levels_kernel(const Lines lines, const Padded padded,
                                     const std::int32_t* source, const std::uint8_t* region,
                                     std::int32_t* levels) {
    if (!lines.has_own()) {
        return;
    }
    const Index3 size = padded.image_size;
    const auto mirrored = [&](int at, int length) {
        return padded.mirrors && (at < 0 || at >= length) ? reflect(at, length) : at;
    };
    const Index3 start = lines.box.start + lines.own_start();
    const Index3 line{0, mirrored(start.y, size.y), mirrored(start.z, size.z)};
    const std::int64_t first = linear_index(line - lines.source.start, lines.source.size);
    levels += lines.place(lines.own_start(), lines.box.size);
    const int stride = lines.place({1, 0, 0}, lines.box.size);
    CHASM_NO_UNROLL
    for (int x = gpu::lane_index(); x < lines.box.size.x; x += gpu::warp_size) {
        const int from = mirrored(start.x + x, size.x);
        std::int32_t level = padded.beyond;
        if (is_inside({from, line.y, line.z}, size)) {
            level = source[first + from];
            const bool joins = level != no_level && (!padded.masked || region[first + from] != 0);
            level = joins ? level - padded.origin : no_level;
        }
        levels[x * stride] = level;
    }
}

__global__ void gather_rows_kernel(const Lines lines, const Index3 halo_size,
                                   const std::uint8_t* region, const std::int32_t* first_rows,
                                   std::int32_t* rows, std::int32_t* corners) {
    if (!lines.has_own()) {
        return;
    }
    const Index3 start = lines.own_start();
    region += linear_index(lines.box.start + start - lines.source.start, lines.source.size);
    std::int32_t next = first_rows[Lines::own()];
    CHASM_NO_UNROLL
    for (int first = 0; first < lines.box.size.x; first += gpu::warp_size) {
        const Index3 at{first + gpu::lane_index(), start.y, start.z};
        const int inside = at.x < lines.box.size.x && region[at.x] != 0 ? 1 : 0;
        const std::int32_t row = next + gpu::warp_prefix_sum(inside) - 1;
        next = __shfl_sync(gpu::whole_warp, row, gpu::warp_size - 1) + 1;
        if (at.x < lines.box.size.x) {
            rows[lines.place(at, lines.box.size)] = inside != 0 ? row : no_row;
        }
        if (inside != 0) {
            corners[row] = lines.place(at, halo_size);
        }
    }
}

}  // namespace

void launch_gather_levels(const Gathering& job, std::int32_t* levels, const gpu::Stream& stream) {
    const Window& window = job.window;
    const Lines lines{grown(job.chunk, window.reach()), job.source.box, window.shape};
    gpu::launch(gather_levels_kernel, lines.launch_shape(), stream, lines,
                {job.image_size, window.masked, mirrors(window), job.origin,
                 level_beyond(window, job.origin)},
                job.source.levels.data(), job.source.region.data(), levels);
}

void launch_gather_rows(const Gathering& job, const std::int32_t* first_rows, std::int32_t* rows,
                        std::int32_t* corners, const gpu::Stream& stream) {
    const Lines lines{job.chunk, job.source.box, job.window.shape};
    gpu::launch(gather_rows_kernel, lines.launch_shape(), stream, lines,
                grown(job.chunk, job.window.reach()).size, job.source.region.data(), first_rows,
                rows, corners);
}

}  // namespace chasm::windowing::cuda
