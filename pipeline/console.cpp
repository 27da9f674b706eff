#include "pipeline/console.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <thread>
#include <tuple>
#include <utility>

#include "core/error.hpp"
#include "io/atomic_file.hpp"
#include "io/reader.hpp"

namespace chasm::pipeline {
namespace {

std::atomic<bool> interrupted = false;

sem_t signalled;
std::mutex last_words_mutex;
std::function<void()> last_words;

bool on_terminal() {
    static const bool terminal = [] {
        const char* kind = std::getenv("TERM");
        return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
    }();
    return terminal;
}

/// Replaces the progress bar, if there is one.
void write_over_bar(const std::string& text) {
    static_cast<void>(std::fputs(((on_terminal() ? "\r\x1b[K" : "") + text).c_str(), stderr));
}

std::string printable(std::string text) {
    std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
    return text;
}

int terminal_width() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// Some work cannot look for a signal, such as a library's call. Every file is written whole or not
/// at all, so it is safe to end the process in the middle of it.
void* end_soon_after_signal(void* /*unused*/) {
    while (sem_wait(&signalled) != 0) {
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    last_words_mutex.lock();
    std::string message = on_terminal() ? "\r\x1b[K" : "";
    try {
        if (last_words) {
            last_words();
        }
    } catch (const std::exception& error) {
        message += fmt::format("warning: {}\n", error.what());
    }
    io::abandon_own_files();
    message += fmt::format("{}\n", interrupted_message);
    // The work may hang in a message that nobody reads, with the stream's lock in hand.
    if (pollfd errors{STDERR_FILENO, POLLOUT, 0}; poll(&errors, 1, 0) > 0) {
        std::ignore = write(STDERR_FILENO, message.data(), message.size());
    }
    _exit(interrupted_status);
}

}  // namespace

void catch_interrupts() {
    io::reader_host().check_interrupt = check_interrupt;
    sem_init(&signalled, 0, 0);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    // Where no thread can be started, the work still stops at its next report.
    if (pthread_t watcher{};
        pthread_create(&watcher, nullptr, end_soon_after_signal, nullptr) == 0) {
        pthread_detach(watcher);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) {
        interrupted = true;
        sem_post(&signalled);
    };
    // A caller that dies sends SIGTERM once for each of its threads.
    action.sa_flags = SA_RESTART;
    sigaction(SIGTERM, &action, nullptr);
    // A second Ctrl-C ends the program at once.
    action.sa_flags |= static_cast<int>(SA_RESETHAND);
    sigaction(SIGINT, &action, nullptr);
    // Past a limit on file size, a write should fail with a message, not kill the process.
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

LastWords::LastWords(std::function<void()> words) {
    const std::lock_guard lock(last_words_mutex);
    earlier_ = std::exchange(last_words, std::move(words));
}

LastWords::~LastWords() {
    const std::lock_guard lock(last_words_mutex);
    last_words = std::move(earlier_);
}

void check_interrupt() {
    if (interrupted) {
        throw Interrupted();
    }
}

void say(const std::string& line) {
    write_over_bar(printable(line) + "\n");
}

void say_lines(const std::string& prefix, const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        say(prefix + line);
    }
}

std::string duration_text(double seconds) {
    if (seconds < 100) {
        return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
    }
    return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

void say_done(const std::string& name, const std::string& summary, const Stopwatch& watch) {
    say(fmt::format("{}: {} ({})", name, summary, duration_text(watch.seconds())));
}

Listener::~Listener() {
    write_over_bar("");
}

void Listener::progress(std::string_view step, double share) {
    if (step != step_) {
        step_ = step;
        paced_from_ = {};
    }
    const double now = watch_.seconds();
    if (share <= 0 || now - shown_at_ < (on_terminal() ? 0.1 : 10)) {
        return;
    }
    shown_at_ = now;
    // A step may begin with work that shows no progress, so the pace counts from the first
    // report, and is told only once it rests on enough of the step.
    if (paced_from_.first == 0 || share < paced_from_.second) {
        paced_from_ = {now, share};
    }
    const double done = share - paced_from_.second;
    const double left = done > 0 ? (now - paced_from_.first) * (1 - share) / done : 0;
    const std::string state =
        (done < 0.05 && now - paced_from_.first < 120) || done == 0
            ? fmt::format("{:.0f}%", 100 * share)
            : fmt::format("{:.0f}%, {} left", 100 * share,
                          left < 10 ? fmt::format("{:.0f} s", left + 0.5) : duration_text(left));
    if (on_terminal()) {
        const std::string bar(static_cast<std::size_t>(20 * share), '#');
        write_over_bar(fmt::format("{:.{}}", fmt::format("{:.30} [{:<20}] {}", step_, bar, state),
                                   terminal_width() - 1));
    } else {
        say(fmt::format("{}: {}", step_, state));
    }
}

bool Listener::cancelled() {
    return interrupted;
}

}  // namespace chasm::pipeline
