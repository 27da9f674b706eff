#include "io/atomic_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <mutex>
#include <random>
#include <set>
#include <utility>

#include "core/error.hpp"
#include "system/files.hpp"

namespace chasm::io {

namespace {

constexpr std::string_view temporary_prefix = ".chasm-partial-";

struct Unfinished {
    std::mutex mutex;
    std::set<std::filesystem::path> files;
};

Unfinished& unfinished() {
    static Unfinished all;
    return all;
}

}  // namespace

void abandon_own_files() {
    unfinished().mutex.lock();
    for (std::error_code ignored; const std::filesystem::path& file : unfinished().files) {
        std::filesystem::remove(file, ignored);
    }
}

void remove_abandoned_files(const std::filesystem::path& folder) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
        if (entry.path().filename().string().starts_with(temporary_prefix)) {
            std::filesystem::remove_all(entry.path(), ignored);
        }
    }
}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent)
    : path_(parent / fmt::format("{}{:08x}", temporary_prefix, std::random_device{}())) {}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

void throw_write_error(const std::filesystem::path& path) {
    throw Error(fmt::format("cannot write {}: {}; check the folder's permissions and free space",
                            path.string(),
                            std::generic_category().message(errno == 0 ? EIO : errno)));
}

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
    // Random, because process ids repeat across the nodes of a cluster.
    temporary_ =
        path_.parent_path() / fmt::format("{}{:08x}-{}", temporary_prefix, std::random_device{}(),
                                          path_.filename().string());
    std::error_code error;
    if (path_.has_parent_path()) {
        std::filesystem::create_directories(path_.parent_path(), error);
    }
    const std::lock_guard lock(unfinished().mutex);
    errno = error.value();
    if (error || !system::create_new_file(temporary_)) {
        throw_write_error(path_);
    }
    unfinished().files.insert(temporary_);
}

AtomicFile::~AtomicFile() {
    const std::lock_guard lock(unfinished().mutex);
    std::error_code ignored;
    std::filesystem::remove(temporary_, ignored);
    unfinished().files.erase(temporary_);
}

void AtomicFile::commit() {
    // Otherwise a power cut could leave the new name on a file that lacks its content.
    if (!system::flush_to_disk(temporary_)) {
        throw_write_error(path_);
    }
    const std::lock_guard lock(unfinished().mutex);
    std::error_code error;
    std::filesystem::rename(temporary_, path_, error);
    if (error) {
        errno = error.default_error_condition().value();
        throw_write_error(path_);
    }
}

void StreamedFile::commit() {
    stream.close();
    if (!stream) {
        throw_write_error(file_.path());
    }
    if (!have_same_bytes(file_.path(), file_.temporary())) {
        file_.commit();
    }
}

bool have_same_bytes(const std::filesystem::path& one, const std::filesystem::path& other) {
    std::error_code absent;
    if (const std::uintmax_t size = std::filesystem::file_size(one, absent);
        absent || size != std::filesystem::file_size(other, absent)) {
        return false;
    }
    std::ifstream first(one, std::ios::binary);
    std::ifstream second(other, std::ios::binary);
    using Bytes = std::istreambuf_iterator<char>;
    return first.is_open() && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

void copy_file(const std::filesystem::path& from, const std::filesystem::path& to) {
    StreamedFile file(to);
    file.stream << std::ifstream(from, std::ios::binary).rdbuf();
    if (static_cast<std::uintmax_t>(file.stream.tellp()) != std::filesystem::file_size(from)) {
        throw_write_error(to);
    }
    file.commit();
}

void write_text(const std::filesystem::path& path, std::string_view text) {
    StreamedFile file(path);
    file.stream << text;
    file.commit();
}

}  // namespace chasm::io
