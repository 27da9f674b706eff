#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "system/files.hpp"

namespace chasm::system {

/// One end of a two-way connection between processes. Both functions return how many bytes they
/// have moved, or nothing once the other process has ended.
struct Link {
    Handle handle = -1;

    std::optional<std::size_t> send(std::span<const std::byte> bytes) const;
    /// Waits that long at most, or with a negative time for ever.
    std::optional<std::size_t> receive(std::span<std::byte> bytes, int milliseconds) const;
};

/// A process that serves this one, and ends with it. Ctrl-C does not reach it.
class Helper {
public:
    /// Starts the program, or with an empty path this one, with `flag` and an argument for
    /// serve_parent(). Throws std::system_error.
    Helper(const std::filesystem::path& program, const std::string& flag);
    ~Helper();
    Helper(const Helper&) = delete;
    Helper& operator=(const Helper&) = delete;

    Link link() const { return link_; }
    /// What it has written to its standard output and error.
    const ScratchFile& printed() const { return printed_; }
    /// Whether it lives and has nothing to say. After a fork, it belongs to the parent.
    bool is_idle() const;
    /// Once its link has closed: whether the system ended it, as for lack of memory.
    bool was_killed() const;

private:
    ScratchFile printed_;
    Link link_;
    Handle process_ = -1;
    /// What ties it to its parent: that one's id, or a job object.
    Handle owner_ = -1;
};

/// In a Helper. From now on it crashes silently.
Link serve_parent(const char* argument);

/// Runs a program, which may be on the PATH, and returns its exit status; nothing if it cannot be
/// started. With `output`, that gets what it prints, and its errors are dropped.
std::optional<int> run_and_wait(const std::vector<std::string>& words, const ScratchFile* output);

}  // namespace chasm::system
