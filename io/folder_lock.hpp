#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "system/files.hpp"

namespace chasm::io {

enum class Access : std::uint8_t { shared, exclusive };

/// Holds a folder, which it creates, against other processes.
class FolderLock {
public:
    /// Calls `waiting(first time)` ten times a second while another process has the folder. With
    /// exclusive access, removes the temporary files that a killed process left in it.
    FolderLock(const std::filesystem::path& folder, Access access,
               const std::function<void(bool)>& waiting);

private:
    std::optional<system::FolderLock> held_;
};

}  // namespace chasm::io
