#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>

namespace chasm::io {

/// A file that appears under its name only when it is whole. Write to temporary(), then commit().
/// Without a commit, the temporary file is removed and an earlier file stays as it was.
class AtomicFile {
public:
    /// Creates the folders that lead to `path`.
    explicit AtomicFile(std::filesystem::path path);
    ~AtomicFile();
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;

    const std::filesystem::path& path() const { return path_; }
    /// A hidden file in the same folder, with the same extension.
    const std::filesystem::path& temporary() const { return temporary_; }
    void commit();

private:
    std::filesystem::path path_;
    std::filesystem::path temporary_;
};

/// An AtomicFile that is written as a stream.
class StreamedFile {
public:
    explicit StreamedFile(std::filesystem::path path) : file_(std::move(path)) {
        stream.open(file_.temporary(), std::ios::binary);
    }

    std::ofstream stream;

    /// Leaves an earlier file with the same bytes alone.
    void commit();

private:
    AtomicFile file_;
};

/// Removes the temporary files in a folder that no process writes to now.
void remove_abandoned_files(const std::filesystem::path& folder);

/// Just before _exit(): removes this process's temporary files, and holds up any thread that would
/// begin or commit one.
void abandon_own_files();

/// A hidden folder that ends with this, and that remove_abandoned_files() takes for abandoned. It
/// is made when something is written to it.
class TemporaryFolder {
public:
    explicit TemporaryFolder(const std::filesystem::path& parent);
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

/// Throws Error for a failed write, with errno's cause.
[[noreturn]] void throw_write_error(const std::filesystem::path& path);

/// False unless both are files.
bool have_same_bytes(const std::filesystem::path& one, const std::filesystem::path& other);

void copy_file(const std::filesystem::path& from, const std::filesystem::path& to);

void write_text(const std::filesystem::path& path, std::string_view text);

}  // namespace chasm::io
