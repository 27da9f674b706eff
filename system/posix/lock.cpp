// The lock is on a regular file that is open for writing, since NFS and Lustre share no other
// between nodes. Where a file system has no locks, a link that names the exclusive holder stands
// in.

#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "system/files.hpp"
#include "system/posix/descriptors.hpp"

namespace chasm::system {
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

/// Whether no other process is named in the link. If `takes`, this one then is. Throws for
/// one of another host, which may have died.
bool pass_link(const std::filesystem::path& link, bool takes) {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    const std::string host = std::string(name.data()) + " ";
    if (takes && symlink((host + std::to_string(getpid())).c_str(), link.c_str()) == 0) {
        return true;
    }
    if (takes && errno != EEXIST) {
        throw Unlockable(
            link.parent_path().string() +
            " cannot be locked, since its file system has neither locks nor links; choose "
            "another output");
    }
    std::error_code absent;
    const std::string holder = std::filesystem::read_symlink(link, absent);
    if (absent) {
        return !takes;
    }
    if (!holder.starts_with(host)) {
        throw Unlockable(
            link.string() +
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

FolderLock::FolderLock(const std::filesystem::path& folder, bool is_exclusive,
                       const std::function<void()>& wait)
    : path_(folder / ".chasm-lock") {
    while (true) {
        const int file =
            past_standard_files(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
        if (file < 0) {
            throw std::system_error(errno, std::generic_category());
        }
        file_ = file;
        const bool locked = flock(file, (is_exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
        if (!locked && errno != EWOULDBLOCK && errno != ESTALE &&
            pass_link(folder / ".chasm-holder", is_exclusive)) {
            link_ = is_exclusive ? folder / ".chasm-holder" : "";
            return;
        }
        if (locked && is_still_named(file, path_)) {
            return;
        }
        close(file);
        if (!locked) {
            wait();
        }
    }
}

FolderLock::~FolderLock() {
    const auto file = static_cast<int>(file_);
    unlink(link_.c_str());
    if ((flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        is_still_named(file, path_)) {
        unlink(path_.c_str());
    }
    close(file);
}

}  // namespace chasm::system
