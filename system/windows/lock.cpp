// The lock is the way in which its file is open, which also holds on a network share.

#include "system/files.hpp"
#include "system/windows/wide.hpp"

namespace chasm::system {

FolderLock::FolderLock(const std::filesystem::path& folder, bool is_exclusive,
                       const std::function<void()>& wait)
    : path_(folder / ".chasm-lock") {
    // Access is also denied for a moment while the last holder removes the file.
    for (int denials = 0;; wait()) {
        file_ = reinterpret_cast<Handle>(CreateFileW(path_.c_str(), GENERIC_READ,
                                                     is_exclusive ? 0 : FILE_SHARE_READ, nullptr,
                                                     OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr));
        if (file_ != -1) {
            return;
        }
        if (const DWORD cause = GetLastError();
            cause != ERROR_SHARING_VIOLATION && (cause != ERROR_ACCESS_DENIED || ++denials > 3)) {
            throw last_error();
        }
    }
}

FolderLock::~FolderLock() {
    CloseHandle(handle_of(file_));
    // That fails while another process holds it.
    DeleteFileW(path_.c_str());
}

}  // namespace chasm::system
