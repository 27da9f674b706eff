#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

namespace chasm::system {

/// First in main().
void start_program();

/// That of standard error; nothing unless it is a terminal that takes escape codes.
std::optional<int> terminal_width();

/// Past the stream and its lock, and only if that will not block.
void write_last_error(std::string_view text);

/// Becomes 1, and wakes who waits for that, once the process has been asked to stop.
std::atomic<int>& stop_request();

/// Ctrl-C and a request to terminate then only set stop_request(). A second Ctrl-C ends the
/// process.
void catch_stop_requests();

/// The end of that process becomes a request to stop.
void stop_with(std::int64_t parent);

/// A small thread that takes no signals. Nothing happens if none can be started.
void start_watcher(void (*watch)());

/// Drops what libraries print on standard error while it lives.
class SilencedStderr {
public:
    SilencedStderr();
    ~SilencedStderr();
    SilencedStderr(const SilencedStderr&) = delete;
    SilencedStderr& operator=(const SilencedStderr&) = delete;

private:
    int saved_;
};

}  // namespace chasm::system
