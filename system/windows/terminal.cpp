#include "system/terminal.hpp"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <system_error>
#include <thread>

namespace chasm::system {
namespace {

std::atomic<int> stop_requested = 0;

/// Returns whether it is the first.
bool request_stop() {
    const bool is_first = stop_requested.exchange(1) == 0;
    stop_requested.notify_all();
    return is_first;
}

}  // namespace

std::optional<int> terminal_width() {
    const HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    CONSOLE_SCREEN_BUFFER_INFO screen{};
    DWORD mode = 0;
    return GetConsoleScreenBufferInfo(errors, &screen) != 0 && GetConsoleMode(errors, &mode) != 0 &&
                   SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0
               ? std::optional<int>(screen.dwSize.X)
               : std::nullopt;
}

void write_last_error(std::string_view text) {
    // A pipe may be full, and does not tell.
    if (const HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
        GetFileType(errors) != FILE_TYPE_PIPE) {
        DWORD written = 0;
        WriteFile(errors, text.data(), static_cast<DWORD>(text.size()), &written, nullptr);
    }
}

std::atomic<int>& stop_request() {
    return stop_requested;
}

void catch_stop_requests() {
    SetConsoleCtrlHandler([](DWORD /*event*/) -> BOOL { return request_stop() ? TRUE : FALSE; },
                          TRUE);
}

void stop_with(std::int64_t parent) {
    static const HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(parent));
    start_watcher([] {
        WaitForSingleObject(process, INFINITE);
        request_stop();
    });
}

void start_watcher(void (*watch)()) try {
    std::thread(watch).detach();
} catch (const std::system_error&) {
    return;
}

SilencedStderr::SilencedStderr() : saved_(_dup(2)) {
    if (const int nowhere = saved_ < 0 ? -1 : _open("NUL", _O_WRONLY); nowhere >= 0) {
        _dup2(nowhere, 2);
        _close(nowhere);
    }
}

SilencedStderr::~SilencedStderr() {
    if (saved_ >= 0) {
        _dup2(saved_, 2);
        _close(saved_);
    }
}

}  // namespace chasm::system
