#include "system/files.hpp"

#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "system/windows/wide.hpp"

namespace chasm::system {

bool create_new_file(const std::filesystem::path& path) {
    const int file =
        _wopen(path.c_str(), _O_WRONLY | _O_CREAT | _O_EXCL | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
    return file >= 0 && _close(file) == 0;
}

bool flush_to_disk(const std::filesystem::path& path) {
    const int file = _wopen(path.c_str(), _O_WRONLY | _O_BINARY | _O_NOINHERIT);
    const bool stored = file >= 0 && _commit(file) == 0;
    return file >= 0 && _close(file) == 0 && stored;
}

bool may_read(const std::filesystem::path& path) {
    return _waccess(path.c_str(), R_OK) == 0;
}

bool may_write(const std::filesystem::path& path) {
    return _waccess(path.c_str(), W_OK) == 0;
}

std::optional<std::filesystem::path> home_folder() {
    std::wstring home(32768, L'\0');
    home.resize(GetEnvironmentVariableW(L"USERPROFILE", home.data(), 32768));
    return home.empty() ? std::nullopt : std::optional<std::filesystem::path>(home);
}

ScratchFile::ScratchFile() {
    std::array<wchar_t, MAX_PATH + 1> name{};
    if (GetTempFileNameW(std::filesystem::temp_directory_path().c_str(), L"chm", 0, name.data()) ==
        0) {
        throw last_error();
    }
    path_ = name.data();
    // Not deleted on closing, since the C library could then not open it by its name.
    handle_ = reinterpret_cast<Handle>(
        CreateFileW(name.data(), GENERIC_READ | GENERIC_WRITE,
                    FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, OPEN_EXISTING,
                    FILE_ATTRIBUTE_TEMPORARY, nullptr));
    if (handle_ == -1) {
        throw last_error();
    }
}

ScratchFile::~ScratchFile() {
    CloseHandle(handle_of(handle_));
    DeleteFileW(path_.c_str());
}

std::string ScratchFile::text(std::size_t most) const {
    const auto file = handle_of(handle_);
    std::string text(std::min<std::size_t>(GetFileSize(file, nullptr), most), '\0');
    OVERLAPPED from_start{};
    DWORD count = 0;
    ReadFile(file, text.data(), static_cast<DWORD>(text.size()), &count, &from_start);
    text.resize(count);
    return text;
}

void ScratchFile::clear() const {
    SetFilePointer(handle_of(handle_), 0, nullptr, FILE_BEGIN);
    SetEndOfFile(handle_of(handle_));
}

}  // namespace chasm::system
