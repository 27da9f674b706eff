#include "pipeline/console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "io/atomic_file.hpp"
#include "io/reader.hpp"
#include "system/terminal.hpp"

namespace chasm::pipeline {
namespace {

std::mutex last_words_mutex;
std::function<void()> last_words;

bool on_terminal() {
    static const bool terminal = system::terminal_width().has_value();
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

/// Some work cannot look for a signal, such as a library's call. Every file is written whole or not
/// at all, so it is safe to end the process in the middle of it.
void end_soon_after_signal() {
    system::stop_request().wait(0);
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
    system::write_last_error(message);
    std::_Exit(interrupted_status);
}

}  // namespace

void catch_interrupts() {
    io::reader_host().check_interrupt = check_interrupt;
    // Where no thread can be started, the work still stops at its next report.
    system::start_watcher(end_soon_after_signal);
    system::catch_stop_requests();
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
    if (system::stop_request() != 0) {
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
                                   system::terminal_width().value_or(80) - 1));
    } else {
        say(fmt::format("{}: {}", step_, state));
    }
}

bool Listener::cancelled() {
    return system::stop_request() != 0;
}

}  // namespace chasm::pipeline
