#include "system/files.hpp"

#include <sys/stat.h>
#ifdef __linux__
#include <linux/memfd.h>
#include <sys/syscall.h>
#endif

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "system/posix/descriptors.hpp"

namespace chasm::system {

bool create_new_file(const std::filesystem::path& path) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file >= 0 && close(file) == 0;
}

bool flush_to_disk(const std::filesystem::path& path) {
    const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    const bool stored = file >= 0 && (fsync(file) == 0 || errno == EINVAL);
    return file >= 0 && close(file) == 0 && stored;
}

bool may_read(const std::filesystem::path& path) {
    return access(path.c_str(), R_OK) == 0;
}

bool may_write(const std::filesystem::path& path) {
    return access(path.c_str(), W_OK) == 0;
}

std::optional<std::filesystem::path> home_folder() {
    const char* home = std::getenv("HOME");
    return home == nullptr ? std::nullopt : std::optional<std::filesystem::path>(home);
}

ScratchFile::ScratchFile() {
#ifdef __linux__
    // glibc has a function for it only from 2.27 on.
    handle_ =
        past_standard_files(static_cast<int>(syscall(SYS_memfd_create, "chasm", MFD_CLOEXEC)));
    path_ = "/proc/self/fd/" + std::to_string(handle_);
#else
    std::string name = std::filesystem::temp_directory_path() / "chasm-XXXXXX";
    handle_ = past_standard_files(mkstemp(name.data()));
    path_ = name;
#endif
    if (handle_ < 0) {
        throw std::system_error(errno, std::generic_category());
    }
}

ScratchFile::~ScratchFile() {
#ifndef __linux__
    unlink(path_.c_str());
#endif
    close(static_cast<int>(handle_));
}

std::string ScratchFile::text(std::size_t most) const {
    struct stat facts{};
    fstat(static_cast<int>(handle_), &facts);
    std::string text(std::min<std::size_t>(facts.st_size, most), '\0');
    text.resize(
        std::max<ssize_t>(pread(static_cast<int>(handle_), text.data(), text.size(), 0), 0));
    return text;
}

void ScratchFile::clear() const {
    if (const auto file = static_cast<int>(handle_); ftruncate(file, 0) == 0) {
        lseek(file, 0, SEEK_SET);
    }
}

}  // namespace chasm::system
