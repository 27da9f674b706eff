#include "system/process.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#ifdef __APPLE__
#include <crt_externs.h>
#include <mach-o/dyld.h>
#else
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "system/posix/descriptors.hpp"
#include "system/terminal.hpp"

namespace chasm::system {
namespace {

class Launch {
public:
    Launch() {
        posix_spawn_file_actions_init(&files_);
        posix_spawnattr_init(&attributes_);
    }
    ~Launch() {
        posix_spawnattr_destroy(&attributes_);
        posix_spawn_file_actions_destroy(&files_);
    }
    Launch(const Launch&) = delete;
    Launch& operator=(const Launch&) = delete;

    void give(Handle file, int number) {
        posix_spawn_file_actions_adddup2(&files_, static_cast<int>(file), number);
    }

    void drop_errors() {
        posix_spawn_file_actions_addopen(&files_, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    }

    /// Ctrl-C reaches both processes, and must not look like a crash.
    void block_stops() {
        sigset_t stops;
        sigemptyset(&stops);
        sigaddset(&stops, SIGINT);
        sigaddset(&stops, SIGTERM);
        posix_spawnattr_setsigmask(&attributes_, &stops);
        posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGMASK);
    }

    /// Returns 0, or the cause of failure.
    int start(const std::string& program, std::vector<std::string> texts, pid_t& child) {
        std::vector<char*> words(texts.size() + 1);
        std::ranges::transform(texts, words.begin(), [](std::string& text) { return text.data(); });
#ifdef __APPLE__
        char** environ = *_NSGetEnviron();
#endif
        return posix_spawnp(&child, program.c_str(), &files_, &attributes_, words.data(), environ);
    }

private:
    posix_spawn_file_actions_t files_{};
    posix_spawnattr_t attributes_{};
};

/// It may need a further word after its name.
std::string own_program([[maybe_unused]] std::vector<std::string>& words) {
#ifdef __APPLE__
    std::array<char, 4096> path{};
    std::uint32_t size = path.size();
    _NSGetExecutablePath(path.data(), &size);
    return path.data();
#else
    // Where the program was started through the dynamic loader, /proc/self/exe is the loader.
    if (getauxval(AT_BASE) == 0) {
        words.insert(words.begin() + 1, program_invocation_name);
    }
    return "/proc/self/exe";
#endif
}

std::optional<std::size_t> bytes_moved(ssize_t count) {
    return count > 0 || (count < 0 && errno == EINTR)
               ? std::optional<std::size_t>(std::max<ssize_t>(count, 0))
               : std::nullopt;
}

}  // namespace

std::optional<std::size_t> Link::send(std::span<const std::byte> bytes) const {
    return bytes_moved(::send(static_cast<int>(handle), bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

std::optional<std::size_t> Link::receive(std::span<std::byte> bytes, int milliseconds) const {
    pollfd waiting{static_cast<int>(handle), POLLIN, 0};
    return poll(&waiting, 1, milliseconds) <= 0
               ? 0
               : bytes_moved(read(waiting.fd, bytes.data(), bytes.size()));
}

Helper::Helper(const std::filesystem::path& program, const std::string& flag) : owner_(getpid()) {
    std::array<int, 2> ends{-1, -1};
#ifdef SOCK_CLOEXEC
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
#else
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
#endif
    std::ranges::transform(ends, ends.begin(), past_standard_files);
    Launch launch;
    launch.give(printed_.handle(), STDOUT_FILENO);
    launch.give(printed_.handle(), STDERR_FILENO);
    // A copy stays open across exec, and unlike a changed flag it reaches no other child.
    const int copy = ends[1] == 3 ? 4 : 3;
    launch.give(ends[1], copy);
    launch.block_stops();
    std::vector<std::string> words{"chasm", flag, std::to_string(copy)};
    const std::string file = program.empty() ? own_program(words) : program.string();
    pid_t child = 0;
    const int cause = ends[0] < 0 || ends[1] < 0 ? EMFILE : launch.start(file, words, child);
    close(ends[1]);
    if (cause != 0) {
        close(ends[0]);
        throw std::system_error(cause, std::generic_category());
    }
    link_ = {ends[0]};
    process_ = child;
}

Helper::~Helper() {
    if (owner_ == getpid()) {
        kill(static_cast<pid_t>(process_), SIGKILL);
        waitpid(static_cast<pid_t>(process_), nullptr, 0);
    }
    close(static_cast<int>(link_.handle));
}

bool Helper::is_idle() const {
    pollfd ended{static_cast<int>(link_.handle), POLLIN, 0};
    return owner_ == getpid() && poll(&ended, 1, 0) == 0;
}

bool Helper::was_killed() const {
    siginfo_t ending{};
    for (int tries = 0;
         tries < 200 &&
         waitid(P_PID, static_cast<id_t>(process_), &ending, WEXITED | WNOWAIT | WNOHANG) == 0 &&
         ending.si_pid == 0;
         ++tries) {
        usleep(1000);
    }
    return ending.si_code == CLD_KILLED && ending.si_status == SIGKILL;
}

Link serve_parent(const char* argument) {
#ifdef __linux__
    prctl(PR_SET_NAME, "chasm-reader");
#endif
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    static const auto socket = static_cast<int>(std::strtol(argument, nullptr, 10));
    const int buffer_bytes = 1 << 20;
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
    // A library that hangs must not keep this process after its parent.
    start_watcher([] {
        const pid_t parent = getppid();
        for (pollfd ended{socket, 0, 0}; poll(&ended, 1, 1000) <= 0 && getppid() == parent;) {
        }
        _exit(0);
    });
    return {socket};
}

std::optional<int> run_and_wait(const std::vector<std::string>& words, const ScratchFile* output) {
    Launch launch;
    if (output != nullptr) {
        launch.give(output->handle(), STDOUT_FILENO);
        launch.drop_errors();
    }
    pid_t child = 0;
    if (launch.start(words.at(0), words, child) != 0) {
        return std::nullopt;
    }
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

}  // namespace chasm::system
