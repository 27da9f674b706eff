#include "windowing/cuda/chunks.cuh"

#include <algorithm>
#include <array>

#include "core/parallel.hpp"
#include "windowing/gather.hpp"

namespace chasm::windowing::cuda {
namespace {

/// The memory and the stream of one chunk in flight.
struct Slot {
    Slot(gpu::Resources& resources, int host_threads) : threads(host_threads), stream(resources) {}

    int threads;
    gpu::PinnedBuffer<std::int32_t> host_input;
    gpu::PinnedBuffer<float> host_output;
    gpu::Buffer<std::int32_t> input;
    gpu::Buffer<float> output;
    /// Where the chunk's rows go once they arrive.
    std::span<float> destination;
    gpu::Stream stream;

    void finish() {
        stream.wait();
        parallel_copy({host_output.data(), destination.size()}, destination.data(), threads);
        destination = {};
    }

    void release() {
        finish();
        host_input = {};
        host_output = {};
        input = {};
        output = {};
    }
};

class ChunkedMapper final : public FeatureMapper {
public:
    ChunkedMapper(const LevelImage& image, Chunking chunking,
                  std::shared_ptr<gpu::Resources> resources, int threads)
        : resources_(std::move(resources)),
          image_(image),
          chunking_(std::move(chunking)),
          region_box_(bounding_box(image.region)),
          slots_{Slot(*resources_, threads), Slot(*resources_, threads)} {}

    void compute(const Box& box, std::span<float> rows) override {
        // Beyond the region's box, zero padding could bring in a level that the kernels do not
        // expect.
        Box occupied = clipped({box.start - region_box_.start, box.size}, region_box_.size);
        occupied.start = occupied.start + region_box_.start;
        if (std::min({occupied.size.x, occupied.size.y, occupied.size.z}) <= 0) {
            return;
        }
        for (Slot& slot : slots_) {
            slot.destination = {};
        }
        start_chunks(occupied, rows);
        for (Slot& slot : slots_) {
            slot.finish();
        }
    }

private:
    void start_chunks(const Box& box, std::span<float>& rows) {
        std::vector<Box> waiting{box};
        while (!waiting.empty()) {
            const Box chunk = waiting.back();
            waiting.pop_back();
            if (voxel_count(chunk.size) > chunk_voxels_) {
                const std::vector<Box> parts = raster_chunks(chunk, chunk_voxels_);
                waiting.insert(waiting.end(), parts.rbegin(), parts.rend());
                continue;
            }
            try {
                start(chunk, rows);
            } catch (const gpu::OutOfMemory&) {
                if (voxel_count(chunk.size) <= smallest_chunk_voxels) {
                    throw;
                }
                for (Slot& slot : slots_) {
                    slot.release();
                }
                chunk_voxels_ = voxel_count(chunk.size) / 2;
                waiting.push_back(chunk);
            }
        }
    }

    /// Queues one chunk, and takes its part off the front of `rows`.
    void start(const Box& chunk, std::span<float>& rows) {
        const std::size_t values = count_region(image_.region, chunk) * chunking_.columns;
        if (values == 0) {
            return;
        }
        expect(values <= rows.size(), "there is a row for each region voxel");
        const Window& window = chunking_.window;
        const Box block = to_window_axes(grown(chunk, window.reach()), window.shape);
        const std::size_t levels = voxel_count(block.size);
        const std::size_t inputs = levels + voxel_count(chunk.size);

        Slot& slot = slots_.at(next_slot_);
        slot.finish();
        slot.input.reserve(*resources_, inputs);
        slot.output.reserve(*resources_, values);
        slot.host_input.reserve(*resources_, inputs);
        slot.host_output.reserve(*resources_, values);
        gather_levels(image_, window, chunking_.origin, block, block.size.x,
                      slot.host_input.data());
        gather_rows(image_.region, window.shape, chunk, slot.host_input.data() + levels);

        slot.stream.upload(slot.input.data(), slot.host_input.data(), inputs);
        chunking_.launch({to_window_axes(chunk.size, window.shape), slot.input.data(),
                          slot.input.data() + levels, slot.output.data()},
                         slot.stream);
        slot.stream.download(slot.host_output.data(), slot.output.data(), values);
        slot.destination = rows.first(values);
        rows = rows.subspan(values);
        next_slot_ = 1 - next_slot_;
    }

    static constexpr std::int64_t smallest_chunk_voxels = 32;

    std::shared_ptr<gpu::Resources> resources_;
    const LevelImage& image_;
    Chunking chunking_;
    Box region_box_;
    /// Two chunks fill a large card, and a slice has four, so its copies overlap its kernels.
    std::int64_t chunk_voxels_ = 1 << 16;
    std::array<Slot, 2> slots_;
    int next_slot_ = 0;
};

}  // namespace

std::unique_ptr<FeatureMapper> make_chunked_mapper(const LevelImage& image, Chunking chunking,
                                                   std::shared_ptr<gpu::Resources> resources,
                                                   int threads) {
    return std::make_unique<ChunkedMapper>(image, std::move(chunking), std::move(resources),
                                           threads);
}

}  // namespace chasm::windowing::cuda
