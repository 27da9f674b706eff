#include "io/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include <array>
#include <csignal>
#include "core/error.hpp"
#include "io/atomic_file.hpp"
#include "io/library_messages.hpp"

namespace chasm::io {
namespace {

/// Whether the last holder has not removed the file meanwhile. Opening it makes NFS ask the server.
bool is_still_named(int file, const std::filesystem::path& path) {
    const int again = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    struct stat held{};
    struct stat named{};
    const bool same = again >= 0 && fstat(file, &held) == 0 && fstat(again, &named) == 0 &&
                      held.st_ino == named.st_ino;
    close(again);
    return same;
}

/// Whether no other process is named in the link. If `takes`, this one then is. Throws Error for
/// one of another host, which may have died.
bool pass_link(const std::filesystem::path& link, bool takes) {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    const std::string host = std::string(name.data()) + " ";
    if (takes && symlink((host + std::to_string(getpid())).c_str(), link.c_str()) == 0) {
        return true;
    }
    if (takes && errno != EEXIST) {
        throw Error(link.parent_path().string() +
                    " cannot be locked, since its file system has neither locks nor links; choose "
                    "another output");
    }
    std::error_code absent;
    const std::string holder = std::filesystem::read_symlink(link, absent);
    if (absent) {
        return !takes;
    }
    if (!holder.starts_with(host)) {
        throw Error(link.string() +
                    " says that a chasm on another machine works in that folder; wait for it, or "
                    "if it has ended, remove that file");
    }
    if (kill(static_cast<pid_t>(std::strtol(&holder[host.size()], nullptr, 10)), 0) != 0 &&
        errno == ESRCH) {
        unlink(link.c_str());
    }
    return false;
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder, Access access,
                       const std::function<void(bool)>& waiting)
    : path_(folder / ".chasm-lock") {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    for (bool first = true;;) {
        errno = error.value();
        file_ = error ? -1 : open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (file_ < 0) {
            throw_write_error(folder);
        }
        file_ = past_standard_files(file_);
        const bool locked =
            flock(file_, (access == Access::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0;
        if (!locked && errno != EWOULDBLOCK && errno != ESTALE) {
            if (pass_link(folder / ".chasm-holder", access == Access::exclusive)) {
                link_ = access == Access::exclusive ? folder / ".chasm-holder" : "";
                break;
            }
        }
        if (locked && is_still_named(file_, path_)) {
            break;
        }
        close(file_);
        if (!locked) {
            waiting(std::exchange(first, false));
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
        }
    }
    if (access == Access::exclusive) {
        remove_abandoned_files(folder);
    }
}

FolderLock::~FolderLock() {
    unlink(link_.c_str());
    if ((flock(file_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        is_still_named(file_, path_)) {
        unlink(path_.c_str());
    }
    close(file_);
}

}  // namespace chasm::io
