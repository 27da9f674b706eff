// One thread runs at a time. A warp runs as far ahead of the others as barriers let it, and so does
// a lane within its warp, which makes a missing barrier change the result.

#include "tests/emulator/grid.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "core/random.hpp"
#include "tests/emulator/coroutine.hpp"
#include "tests/emulator/memory.hpp"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
dim3 threadIdx, blockIdx, blockDim, gridDim;

// Null unless ThreadSanitizer is linked in.
extern "C" __attribute__((weak)) void __tsan_release(void* address);
extern "C" __attribute__((weak)) void __tsan_acquire(void* address);
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

namespace emulator {
namespace {

constexpr unsigned warp_size = 32;

/// Where a thread waits. Line 0 is its end.
struct Stop {
    Meeting kind = Meeting::block_barrier;
    int line = 0;

    bool operator==(const Stop&) const = default;
    std::string text() const {
        return line == 0 ? "the kernel's end" : "line " + std::to_string(line);
    }
};

struct Thread {
    std::unique_ptr<Coroutine> coroutine;
    Stop stop;
    std::uint64_t offered = 0;
    unsigned source = 0;
    std::uint64_t received = 0;
    unsigned block_barriers = 0;
    unsigned warp_barriers = 0;
};

template <class Visit>
void in_order(unsigned count, const Visit& visit) {
    static std::uint64_t draws = 0;
    const Order order = options().order;
    const chasm::Shuffle shuffle(count, chasm::Random(options().seed).stream(draws++));
    for (unsigned step = 0; step < count; ++step) {
        const unsigned in_line = order == Order::forwards ? step : count - 1 - step;
        visit(order == Order::random ? static_cast<unsigned>(shuffle(step)) : in_line);
    }
}

Stop common_stop(std::span<const Thread> threads) {
    for (const Thread& thread : threads) {
        if (thread.stop != threads.front().stop) {
            reject("mismatched barriers: one thread is at " + thread.stop.text() + ", another at " +
                   threads.front().stop.text());
        }
    }
    return threads.front().stop;
}

void exchange(std::span<Thread> lanes) {
    std::uint64_t sum = 0;
    std::int32_t maximum = INT32_MIN;
    for (const Thread& lane : lanes) {
        sum += lane.offered;
        maximum = std::max(maximum, static_cast<std::int32_t>(lane.offered));
    }
    for (Thread& lane : lanes) {
        const std::uint64_t reduced = lane.stop.kind == Meeting::sum ? sum : maximum;
        lane.received =
            lane.stop.kind == Meeting::shuffle ? lanes[lane.source % warp_size].offered : reduced;
    }
}

class Block {
public:
    explicit Block(const cudaLaunchConfig_t& config)
        : shared_(config.dynamicSmemBytes), threads_(config.blockDim.x) {}

    void* shared_memory() const { return shared_.bytes().data(); }

    void run(const std::function<void()>& body) {
        shared_.poison();
        for (Thread& thread : threads_) {
            thread.coroutine = make_coroutine(options().carrier, [&body, &thread] {
                body();
                thread.stop = {};
            });
        }
        while (true) {
            in_order(chasm::divide_up(blockDim.x, warp_size),
                     [&](unsigned warp) { run_warp(warp * warp_size); });
            if (common_stop(threads_).line == 0) {
                break;
            }
            const bool any = std::ranges::any_of(
                threads_, [](const Thread& thread) { return thread.offered != 0; });
            for (Thread& thread : threads_) {
                thread.received = any ? 1 : 0;
            }
        }
        shared_.check_fences();
    }

    std::uint64_t wait(Stop stop, std::uint64_t value, unsigned source) {
        Thread& thread = threads_[threadIdx.x];
        thread.stop = stop;
        thread.offered = value;
        thread.source = source;
        // Barriers order memory; shuffles do not. Successive barriers use different tokens, or a
        // thread that leaves one late would be ordered after those already at the next.
        void* token = nullptr;
        if (stop.kind == Meeting::block_barrier) {
            token = &tokens_.back().at(thread.block_barriers++ % 2);
        } else if (stop.kind == Meeting::warp_barrier) {
            token = &tokens_.at(threadIdx.x / warp_size).at(thread.warp_barriers++ % 2);
        }
        const bool watched = token != nullptr && __tsan_release != nullptr;
        if (watched) {
            __tsan_release(token);
        }
        thread.coroutine->pause();
        if (watched) {
            __tsan_acquire(token);
        }
        return thread.received;
    }

private:
    /// Until it ends or reaches a block barrier.
    void run_warp(unsigned first) {
        const std::span<Thread> lanes =
            std::span(threads_).subspan(first, std::min(warp_size, blockDim.x - first));
        while (true) {
            in_order(lanes.size(), [&](unsigned lane) {
                threadIdx.x = first + lane;
                lanes[lane].coroutine->resume();
            });
            if (common_stop(lanes).kind == Meeting::block_barrier) {
                return;
            }
            if (lanes.size() != warp_size) {
                reject("a warp operation names lanes that do not exist");
            }
            exchange(lanes);
        }
    }

    FencedMemory shared_;
    std::vector<Thread> threads_;
    std::array<std::array<std::uint64_t, 2>, 33> tokens_{};
};

Block* running_block = nullptr;

}  // namespace

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& body) {
    gridDim = config.gridDim;
    blockDim = config.blockDim;
    threadIdx = blockIdx = {0, 0, 0};
    // Joining a block's system threads orders it before later ones, so that is put off.
    const std::size_t kept_blocks = options().carrier == Carrier::fibers ? 0 : 4096 / blockDim.x;
    std::deque<Block> blocks;
    in_order(gridDim.x, [&](unsigned block) {
        if (blocks.empty() || kept_blocks > 0) {
            blocks.emplace_back(config);
        }
        blockIdx.x = block;
        running_block = &blocks.back();
        running_block->run(body);
        if (kept_blocks > 0 && blocks.size() > kept_blocks) {
            blocks.pop_front();
        }
    });
    running_block = nullptr;
}

std::uint64_t meet(Meeting kind, int line, unsigned mask, std::uint64_t value, unsigned source) {
    if (mask != ~0U) {
        reject("only whole warps may shuffle or wait");
    }
    return running_block->wait({kind, line}, value, source);
}

void* dynamic_shared_memory() {
    return running_block->shared_memory();
}

}  // namespace emulator
