#pragma once

// The functions that return false leave the cause in errno.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

namespace chasm::system {

/// A file descriptor, or Windows' HANDLE.
using Handle = std::intptr_t;

/// An empty file, unless there is one of that name.
bool create_new_file(const std::filesystem::path& path);

bool flush_to_disk(const std::filesystem::path& path);

bool may_read(const std::filesystem::path& path);
bool may_write(const std::filesystem::path& path);

std::optional<std::filesystem::path> home_folder();

/// A private file that ends with this. On Linux it is in memory.
class ScratchFile {
public:
    /// Throws std::system_error.
    ScratchFile();
    ~ScratchFile();
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;

    Handle handle() const { return handle_; }
    /// It may hold only within this process.
    const std::filesystem::path& path() const { return path_; }
    /// Its first bytes.
    std::string text(std::size_t most = SIZE_MAX) const;
    void clear() const;

private:
    Handle handle_ = -1;
    std::filesystem::path path_;
};

/// Its message has the remedy.
struct Unlockable : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Holds a folder against other processes, also on other machines. It ends with the process, and
/// the last holder removes its file.
class FolderLock {
public:
    /// Calls `wait` for as long as another has the folder. Throws std::system_error if it cannot
    /// be written, and Unlockable.
    FolderLock(const std::filesystem::path& folder, bool is_exclusive,
               const std::function<void()>& wait);
    ~FolderLock();
    FolderLock(const FolderLock&) = delete;
    FolderLock& operator=(const FolderLock&) = delete;

private:
    std::filesystem::path path_;
    Handle file_ = -1;
    /// What stands in for a lock where there are none; empty unless this has made it.
    std::filesystem::path link_;
};

}  // namespace chasm::system
