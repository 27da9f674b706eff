#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

namespace chasm::io {

enum class Access : std::uint8_t { shared, exclusive };

/// Holds a folder, which it creates, against other processes. The lock is on a regular file that is
/// open for writing, since NFS and Lustre share no other between nodes. It ends with the process,
/// and the last holder removes the file. Where a file system has no locks, a link that
/// names the exclusive holder stands in.
class FolderLock {
public:
    /// Calls `waiting(first time)` ten times a second while another process has the folder. With
    /// exclusive access, removes the temporary files that a killed process left in it.
    FolderLock(const std::filesystem::path& folder, Access access,
               const std::function<void(bool)>& waiting);
    ~FolderLock();
    FolderLock(const FolderLock&) = delete;
    FolderLock& operator=(const FolderLock&) = delete;

private:
    std::filesystem::path path_;
    int file_ = -1;
    /// Empty unless this has made one.
    std::filesystem::path link_;
};

}  // namespace chasm::io
