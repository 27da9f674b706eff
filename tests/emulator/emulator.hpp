#pragma once

// Controls the CUDA emulator. docs/developers/kernels.md says what it proves and what it cannot.

#include <cstdint>
#include <mutex>
#include <string>

namespace emulator {

/// The order of blocks, of warps in a block and of lanes in a warp.
enum class Order : std::uint8_t { forwards, backwards, random };

/// What runs an emulated thread. System threads are slow, and let ThreadSanitizer see races.
enum class Carrier : std::uint8_t { fibers, system_threads };

enum class Fault : std::uint8_t {
    none,
    no_driver,
    old_driver,
    no_card,
    unsupported_card,
    wrong_results
};

struct Options {
    Order order = Order::forwards;
    Carrier carrier = Carrier::fibers;
    /// Also chooses what fresh memory holds.
    std::uint64_t seed = 0;
    std::int64_t memory_bytes = std::int64_t{4} << 30;
    Fault fault = Fault::none;
    /// The allocation with this number, counted from 1, fails, and so does a second try.
    std::int64_t refused_allocation = 0;
    /// From the launch with this number on, counted from 1, each one reports an error.
    std::int64_t failed_launch = 0;
    /// Queued work is dropped, so that only the host's share takes time.
    bool does_nothing = false;
};

struct Counters {
    std::int64_t launches = 0;
    std::int64_t finished_launches = 0;
    std::int64_t copies = 0;
    std::int64_t uploaded_bytes = 0;
    std::int64_t downloaded_bytes = 0;
    std::int64_t waits = 0;
    std::int64_t allocations = 0;
    std::int64_t refused_allocations = 0;
    std::int64_t bytes_in_use = 0;
};

/// Host threads call the emulated runtime one at a time.
std::recursive_mutex& driver_mutex();

Options& options();
Counters& counters();

/// Sets the options while it lives.
class Configured {
public:
    explicit Configured(const Options& wanted) : before_(options()) { options() = wanted; }
    ~Configured() { options() = before_; }
    Configured(const Configured&) = delete;
    Configured& operator=(const Configured&) = delete;

private:
    Options before_;
};

/// Ends the process for something that is undefined on a GPU.
[[noreturn]] void reject(const std::string& reason);

}  // namespace emulator
