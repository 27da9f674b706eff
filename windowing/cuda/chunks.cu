#include "windowing/cuda/chunks.cuh"

#include <algorithm>
#include <array>
#include <optional>

#include "core/parallel.hpp"
#include "gpu/rows.hpp"
#include "windowing/cuda/card_levels.cuh"
#include "windowing/gather.hpp"

namespace chasm::windowing::cuda {
namespace {

/// The memory and the stream of one chunk in flight.
struct Slot {
    Slot(gpu::Resources& resources, int host_threads)
        : threads(host_threads),
          stages(threads >= resources.tuning.fewest_copying_threads),
          stream(resources) {}

    int threads;
    /// Whether rows come through pinned memory of our own, and not the driver's.
    bool stages;
    /// Only for an image that is not on the card.
    std::optional<CardLevels> part;
    std::vector<std::int32_t> first_rows;
    gpu::Buffer<std::int32_t> input;
    gpu::Buffer<float> output;
    gpu::PinnedBuffer<float> staging;
    /// The chunk's rows on the card, and where they go on the host.
    const float* computed = nullptr;
    std::span<float> destination;
    gpu::Stream stream;

    /// A copy to memory that is not pinned holds up the host, so it is put off until now.
    void finish() {
        if (!stages && !destination.empty()) {
            stream.download(destination.data(), computed, destination.size());
        }
        stream.wait();
        if (stages) {
            parallel_copy({staging.data(), destination.size()}, destination.data(), threads);
        }
        destination = {};
    }

    void release() {
        finish();
        part.reset();
        input = {};
        output = {};
        staging = {};
    }
};

/// Where the next rows go. Either may be missing.
struct Destination {
    std::span<float> host;
    float* card;
};

class ChunkedMapper final : public FeatureMapper {
public:
    ChunkedMapper(const LevelImage& image, Chunking chunking,
                  std::shared_ptr<gpu::Resources> resources, int threads)
        : resources_(std::move(resources)),
          image_(image),
          whole_(image.on_card),
          chunking_(std::move(chunking)),
          region_box_(bounding_box(image.region)),
          chunk_voxels_(resources_->tuning.chunk_voxels),
          slots_{Slot(*resources_, threads), Slot(*resources_, threads)} {
        if (!whole_) {
            whole_ = gpu::if_it_fits([&] {
                auto levels = std::make_shared<CardLevels>(resources_, seen_from(region_box_),
                                                           gpu::Stay::for_a_step);
                upload(*levels, slots_.front().stream);
                return levels;
            });
        }
    }

    void compute(const Box& box, std::span<float> rows) override { compute(box, {rows, nullptr}); }

    bool compute_on_card(const Box& box, gpu::Rows& card, std::int64_t first,
                         std::span<float> rows) override {
        compute(box, {rows, card.row(first)});
        return true;
    }

private:
    void compute(const Box& box, Destination destination) {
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
        start_chunks(occupied, destination);
        slots_.at(next_slot_).finish();
        slots_.at(1 - next_slot_).finish();
    }

    /// It holds the mirror images too.
    Box seen_from(const Box& box) const {
        return clipped(grown(box, chunking_.window.reach()), image_.levels.size());
    }

    void upload(const CardLevels& part, const gpu::Stream& stream) const {
        upload_box(part.levels.data(), image_.levels, part.box, stream);
        upload_box(part.region.data(), image_.region, part.box, stream);
    }

    void start_chunks(const Box& box, Destination& destination) {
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
                start(chunk, destination);
            } catch (const gpu::OutOfMemory&) {
                for (Slot& slot : slots_) {
                    slot.release();
                }
                if (voxel_count(chunk.size) <= smallest_chunk_voxels) {
                    throw;
                }
                chunk_voxels_ = voxel_count(chunk.size) / 2;
                waiting.push_back(chunk);
            }
        }
    }

    /// Queues one chunk, and moves the destination past its rows.
    void start(const Box& chunk, Destination& destination) {
        std::vector<std::int32_t> first_rows;
        std::int32_t count = 0;
        for_each_voxel({chunk.start, {1, chunk.size.y, chunk.size.z}}, [&](Index3 at) {
            first_rows.push_back(count);
            count +=
                static_cast<std::int32_t>(count_region(image_.region, {at, {chunk.size.x, 1, 1}}));
        });
        if (count == 0) {
            return;
        }
        const std::size_t values = count * chunking_.columns;
        const std::size_t to_host =
            destination.card == nullptr || !destination.host.empty() ? values : 0;
        expect(to_host <= destination.host.size(), "there is a row for each region voxel");
        const Window& window = chunking_.window;
        const std::size_t halo_voxels = voxel_count(grown(chunk, window.reach()).size);

        Slot& slot = slots_.at(next_slot_);
        slot.finish();
        slot.input.reserve(*resources_,
                           halo_voxels + voxel_count(chunk.size) + count + first_rows.size());
        slot.output.reserve(*resources_, destination.card == nullptr ? values : 0);
        slot.staging.reserve(*resources_, slot.stages ? to_host : 0);
        if (!whole_) {
            upload(slot.part.emplace(resources_, seen_from(chunk), gpu::Stay::in_passing),
                   slot.stream);
        }

        std::int32_t* levels = slot.input.data();
        std::int32_t* rows = levels + halo_voxels;
        std::int32_t* corners = rows + voxel_count(chunk.size);
        float* output = destination.card != nullptr ? destination.card : slot.output.data();
        slot.first_rows = std::move(first_rows);
        slot.stream.upload(corners + count, slot.first_rows.data(), slot.first_rows.size());
        const Gathering gathering{whole_ ? *whole_ : *slot.part, image_.levels.size(), window,
                                  chunking_.origin, chunk};
        launch_gather_levels(gathering, levels, slot.stream);
        launch_gather_rows(gathering, corners + count, rows, corners, slot.stream);
        chunking_.launch(
            {to_window_axes(chunk.size, window.shape), levels, rows, count, corners, output, chunk},
            slot.stream);
        if (slot.stages && to_host > 0) {
            slot.stream.download(slot.staging.data(), output, to_host);
        }
        slot.computed = output;
        slot.destination = destination.host.first(to_host);
        destination = {destination.host.subspan(to_host),
                       destination.card != nullptr ? output + values : nullptr};
        next_slot_ = 1 - next_slot_;
    }

    static constexpr std::int64_t smallest_chunk_voxels = 32;

    std::shared_ptr<gpu::Resources> resources_;
    const LevelImage& image_;
    std::shared_ptr<const CardLevels> whole_;
    Chunking chunking_;
    Box region_box_;
    std::int64_t chunk_voxels_;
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
