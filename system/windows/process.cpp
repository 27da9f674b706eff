#include "system/process.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "system/windows/wide.hpp"

namespace chasm::system {
namespace {

using Owned = std::unique_ptr<void, decltype(&CloseHandle)>;

Owned owned(HANDLE handle) {
    if (handle == nullptr || handle == INVALID_HANDLE_VALUE) {
        throw last_error();
    }
    return {handle, CloseHandle};
}

/// As the C library splits it again: backslashes are doubled only before a quote.
std::wstring command_line(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) {
        line += '"';
        std::size_t backslashes = 0;
        for (const char letter : word) {
            line.append(letter == '"' ? backslashes + 1 : 0, '\\') += letter;
            backslashes = letter == '\\' ? backslashes + 1 : 0;
        }
        line.append(backslashes, '\\') += "\" ";
    }
    return widen(line);
}

/// It inherits `output`, `errors` and any `link`, and no handle that is meant for another child.
Owned launch(const std::vector<std::string>& words, HANDLE output, HANDLE errors, HANDLE link,
             DWORD flags) {
    std::vector<HANDLE> inherited{output};
    for (const HANDLE other : {errors, link}) {
        inherited.insert(inherited.end(), other != nullptr && other != output ? 1 : 0, other);
    }
    for (const HANDLE own : inherited) {
        SetHandleInformation(own, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    std::vector<std::byte> attributes(size);
    STARTUPINFOEXW start{{}, reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data())};
    InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size);
    UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                              static_cast<void*>(inherited.data()),
                              inherited.size() * sizeof(HANDLE), nullptr, nullptr);
    start.StartupInfo.cb = sizeof start;
    start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    start.StartupInfo.hStdOutput = output;
    start.StartupInfo.hStdError = errors;
    PROCESS_INFORMATION started{};
    CreateProcessW(nullptr, command_line(words).data(), nullptr, nullptr, TRUE,
                   flags | EXTENDED_STARTUPINFO_PRESENT, nullptr, nullptr, &start.StartupInfo,
                   &started);
    Owned process = owned(started.hProcess);
    DeleteProcThreadAttributeList(start.lpAttributeList);
    CloseHandle(started.hThread);
    return process;
}

/// `begin` starts a read or a write.
template <class Begin>
std::optional<std::size_t> transfer(HANDLE pipe, DWORD milliseconds, const Begin& begin) {
    const Owned event = owned(CreateEventW(nullptr, TRUE, FALSE, nullptr));
    OVERLAPPED pending{};
    pending.hEvent = event.get();
    if (begin(&pending) == 0) {
        if (GetLastError() != ERROR_IO_PENDING) {
            return std::nullopt;
        }
        if (WaitForSingleObject(pending.hEvent, milliseconds) == WAIT_TIMEOUT) {
            CancelIoEx(pipe, &pending);
        }
    }
    DWORD count = 0;
    return GetOverlappedResult(pipe, &pending, &count, TRUE) != 0 ||
                   GetLastError() == ERROR_OPERATION_ABORTED
               ? std::optional<std::size_t>(count)
               : std::nullopt;
}

constexpr std::size_t pipe_bytes = 1 << 20;

}  // namespace

std::optional<std::size_t> Link::send(std::span<const std::byte> bytes) const {
    return transfer(handle_of(handle), INFINITE, [&](OVERLAPPED* pending) {
        return WriteFile(handle_of(handle), bytes.data(), std::min(bytes.size(), pipe_bytes),
                         nullptr, pending);
    });
}

std::optional<std::size_t> Link::receive(std::span<std::byte> bytes, int milliseconds) const {
    return transfer(handle_of(handle), milliseconds < 0 ? INFINITE : milliseconds,
                    [&](OVERLAPPED* pending) {
                        return ReadFile(handle_of(handle), bytes.data(),
                                        std::min(bytes.size(), pipe_bytes), nullptr, pending);
                    });
}

Helper::Helper(const std::filesystem::path& program, const std::string& flag) {
    // Only a named pipe can be read with a time limit. It takes one client, which is opened here.
    static std::atomic<int> pipes = 0;
    const std::wstring name = widen(R"(\\.\pipe\chasm-)" + std::to_string(GetCurrentProcessId()) +
                                    "-" + std::to_string(++pipes));
    Owned own = owned(CreateNamedPipeW(
        name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
        PIPE_REJECT_REMOTE_CLIENTS, 1, pipe_bytes, pipe_bytes, 0, nullptr));
    const Owned other = owned(CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr,
                                          OPEN_EXISTING, FILE_FLAG_OVERLAPPED, nullptr));
    Owned job = owned(CreateJobObjectW(nullptr, nullptr));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    std::wstring self(32768, L'\0');
    self.resize(GetModuleFileNameW(nullptr, self.data(), 32768));
    const HANDLE printed = handle_of(printed_.handle());
    Owned process = launch({(program.empty() ? std::filesystem::path(self) : program).string(),
                            flag, std::to_string(reinterpret_cast<Handle>(other.get()))},
                           printed, printed, other.get(), DETACHED_PROCESS);
    AssignProcessToJobObject(job.get(), process.get());
    link_ = {reinterpret_cast<Handle>(own.release())};
    process_ = reinterpret_cast<Handle>(process.release());
    owner_ = reinterpret_cast<Handle>(job.release());
}

Helper::~Helper() {
    TerminateProcess(handle_of(process_), 1);
    // Until it has ended, it holds its files and its folder.
    WaitForSingleObject(handle_of(process_), 2000);
    for (const Handle own : {process_, owner_, link_.handle}) {
        CloseHandle(handle_of(own));
    }
}

bool Helper::is_idle() const {
    DWORD waiting = 0;
    return PeekNamedPipe(handle_of(link_.handle), nullptr, 0, nullptr, &waiting, nullptr) != 0 &&
           waiting == 0;
}

bool Helper::was_killed() const {
    // Windows refuses an allocation instead.
    return false;
}

Link serve_parent(const char* argument) {
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    SetUnhandledExceptionFilter(
        [](EXCEPTION_POINTERS* /*crash*/) -> LONG { return EXCEPTION_EXECUTE_HANDLER; });
    return {std::strtoll(argument, nullptr, 10)};
}

std::optional<int> run_and_wait(const std::vector<std::string>& words,
                                const ScratchFile* output) try {
    const Owned nowhere = owned(
        CreateFileW(L"NUL", GENERIC_WRITE, FILE_SHARE_WRITE, nullptr, OPEN_EXISTING, 0, nullptr));
    const Owned process = output != nullptr ? launch(words, handle_of(output->handle()),
                                                     nowhere.get(), nullptr, CREATE_NO_WINDOW)
                                            : launch(words, GetStdHandle(STD_OUTPUT_HANDLE),
                                                     GetStdHandle(STD_ERROR_HANDLE), nullptr, 0);
    DWORD status = 1;
    WaitForSingleObject(process.get(), INFINITE);
    GetExitCodeProcess(process.get(), &status);
    return static_cast<int>(status);
} catch (const std::system_error&) {
    return std::nullopt;
}

}  // namespace chasm::system
