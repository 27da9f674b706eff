#pragma once

// Files of unknown state are read in a second process, so that a library that aborts or hangs costs
// one file and not the study. It is this program, started again. There is one for each job under
// way. It serves one after another, for any thread, and is replaced after any that fails.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "system/process.hpp"

namespace chasm::io {

/// Carries values from one of the processes to the other. Both make the same calls.
class Channel {
public:
    enum class Way : std::uint8_t { sends, receives };
    /// Thrown when the other process has ended, or is silent for too long.
    struct Broken {
        bool timed_out;
    };

    /// Gives up after `seconds` of silence; never if that is negative.
    Channel(system::Link link, Way way, double seconds)
        : link_(link), way_(way), seconds_(seconds) {}

    bool sends() const { return way_ == Way::sends; }
    void carry_bytes(std::span<std::byte> bytes);

    template <class T>
        requires std::is_trivially_copyable_v<T>
    void carry(T& value) {
        carry_bytes(std::as_writable_bytes(std::span(&value, 1)));
    }
    void carry(std::string& text);
    void carry(std::filesystem::path& path);

    /// With `carry_item(item)` for each.
    template <class T, class CarryItem>
    void carry(std::vector<T>& items, const CarryItem& carry_item) {
        std::size_t size = items.size();
        carry(size);
        items.resize(size);
        for (T& item : items) {
            carry_item(item);
        }
    }

private:
    system::Link link_;
    Way way_;
    double seconds_;
};

/// A request with room for its result. Each process has one, and the reader's does the reading.
class ReadJob {
public:
    virtual ~ReadJob() = default;

    virtual void carry_request(Channel& channel) = 0;
    virtual void read() = 0;
    /// Receives what read() sent with send_part().
    virtual void take_part(Channel& /*channel*/) {}
    virtual void carry_result(Channel& /*channel*/) {}
};

/// An empty job of each class that the reader can do.
using JobList = std::vector<std::unique_ptr<ReadJob>>;

/// Errors arrive as Error or std::bad_alloc; what libraries printed is returned. The time allowed
/// grows with `bytes`; CHASM_READ_SECONDS overrides it.
std::string run_in_reader(ReadJob& job, std::int64_t bytes);

/// In the reader: the channel for one part of a result that is sent before the job ends.
Channel send_part();

/// In a job of many files, names the one to blame if the reader crashes or hangs.
void now_reading(const std::string& name);

/// Set once, before anything is read.
struct ReaderHost {
    /// The chasm program, for a process that is another.
    std::filesystem::path program;
    /// Called while waiting for the reader. It may throw to stop.
    void (*check_interrupt)() = [] {};
    /// Set by serve_reads_if_asked().
    std::function<JobList()> jobs = {};
};
ReaderHost& reader_host();

/// Lets the reader load its libraries while this process does something else.
void start_reader();

/// Ends all idle readers but that many.
void stop_spare_readers(std::size_t kept);

/// While it lives, this thread also calls `check` as it waits for a reader. That may throw to stop.
class WhileReading {
public:
    explicit WhileReading(std::function<void()> check);
    ~WhileReading();
    WhileReading(const WhileReading&) = delete;
    WhileReading& operator=(const WhileReading&) = delete;

private:
    std::function<void()> check_;
};

/// A program that reads must call this first in main(). In the reader it does not return.
void serve_reads_if_asked(int count, char** arguments, const std::function<JobList()>& jobs);

}  // namespace chasm::io
