#include "system/terminal.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <csignal>
#include <cstdlib>
#include <tuple>

#include "system/posix/descriptors.hpp"

namespace chasm::system {
namespace {

std::atomic<int> stop_requested = 0;

/// Waking takes one system call and no lock, so a signal's handler may do it.
void request_stop(int /*signal*/) {
    stop_requested = 1;
    stop_requested.notify_all();
}

}  // namespace

std::optional<int> terminal_width() {
    const char* kind = std::getenv("TERM");
    if (isatty(STDERR_FILENO) == 0 || (kind != nullptr && std::string_view(kind) == "dumb")) {
        return std::nullopt;
    }
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void write_last_error(std::string_view text) {
    if (pollfd errors{STDERR_FILENO, POLLOUT, 0}; poll(&errors, 1, 0) > 0) {
        std::ignore = write(STDERR_FILENO, text.data(), text.size());
    }
}

std::atomic<int>& stop_request() {
    return stop_requested;
}

void catch_stop_requests() {
    struct sigaction action{};
    action.sa_handler = request_stop;
    // A caller that dies sends SIGTERM once for each of its threads.
    action.sa_flags = SA_RESTART;
    sigaction(SIGTERM, &action, nullptr);
    action.sa_flags |= static_cast<int>(SA_RESETHAND);
    sigaction(SIGINT, &action, nullptr);
    // Past a limit on file size, a write should fail with a message, not kill the process.
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

void stop_with(std::int64_t parent) {
    // Its end closes the pipe of the messages, which must not cut the tidying short.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGTERM);
#else
    start_watcher([] {
        for (const pid_t first = getppid(); getppid() == first; usleep(200000)) {
        }
        request_stop(0);
    });
#endif
    if (getppid() != parent) {
        request_stop(0);
    }
}

void start_watcher(void (*watch)()) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 20);
    pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
    pthread_t watcher{};
    pthread_create(
        &watcher, &small,
        [](void* function) -> void* {
            reinterpret_cast<void (*)()>(function)();
            return nullptr;
        },
        reinterpret_cast<void*>(watch));
    pthread_attr_destroy(&small);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

SilencedStderr::SilencedStderr() : saved_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
    if (const int nowhere = saved_ < 0 ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
        nowhere >= 0) {
        dup2(nowhere, STDERR_FILENO);
        close(nowhere);
    }
}

SilencedStderr::~SilencedStderr() {
    if (saved_ >= 0) {
        dup2(saved_, STDERR_FILENO);
        close(saved_);
    }
}

}  // namespace chasm::system
