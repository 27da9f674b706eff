#pragma once

// Progress and messages, on stderr.

#include <chrono>
#include <functional>
#include <string>

#include "core/observer.hpp"

namespace chasm::pipeline {

inline constexpr int interrupted_status = 130;
inline constexpr const char* interrupted_message = "interrupted; finished files are kept";

/// Makes Ctrl-C and SIGTERM stop the work at its next progress report, or end the process if that
/// takes half a second. A second signal ends it at once.
void catch_interrupts();

/// While it lives, `words` run on another thread before the process is so ended.
class LastWords {
public:
    explicit LastWords(std::function<void()> words);
    ~LastWords();
    LastWords(const LastWords&) = delete;
    LastWords& operator=(const LastWords&) = delete;

private:
    std::function<void()> earlier_;
};

/// Throws Interrupted after such a signal.
void check_interrupt();

/// A line of its own. Control characters, which users' text may hold, become spaces.
void say(const std::string& line);

/// Each line of an error's message, after `prefix`.
void say_lines(const std::string& prefix, const std::string& text);

/// Such as "0.42 s", "37 s" or "12 min".
std::string duration_text(double seconds);

class Stopwatch {
public:
    double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

/// Says what some work did, and how long it took.
void say_done(const std::string& name, const std::string& summary, const Stopwatch& watch);

using Warn = std::function<void(const std::string&)>;

/// Prints the library's warnings, and cancels its work after a signal. It shows each step's
/// progress with the time left: as a bar on a terminal, or as a line every ten seconds in a log.
class Listener final : public Observer {
public:
    explicit Listener(Warn warn = [](const std::string& text) { say("warning: " + text); })
        : warn_(std::move(warn)) {}
    ~Listener() override;
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;

    void progress(std::string_view step, double share) override;
    void warn(const std::string& text) override { warn_(text); }
    bool cancelled() override;

private:
    Warn warn_;
    std::string step_;
    Stopwatch watch_;
    double shown_at_ = 0;
    /// The time and the share of the step's first report that was shown.
    std::pair<double, double> paced_from_;
};

}  // namespace chasm::pipeline
