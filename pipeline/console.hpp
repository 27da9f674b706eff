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

/// In a forked copy of the process. It stops for signals as its parent does, but in silence, and
/// what it says from now on is added to the result.
std::string& become_worker();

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

/// The same from a worker too, whose other lines are lost if it does not finish its case.
void say_at_once(const std::string& line);

/// Each line of an error's message, after `prefix`.
void say_lines(const std::string& prefix, const std::string& text);

/// While one lives, say() prints nothing.
class Quiet {
public:
    Quiet();
    ~Quiet();
    Quiet(const Quiet&) = delete;
    Quiet& operator=(const Quiet&) = delete;
};

/// Such as "0.42 s", "37 s" or "12 min".
std::string duration_text(double seconds);

class Stopwatch {
public:
    double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

/// Shows a job's progress with the time left: as a bar on a terminal, or as a line every ten
/// seconds in a log.
class Job {
public:
    explicit Job(std::string name);
    ~Job();
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;

    void advance(double share);
    /// Says what the job did, and how long it took.
    void finish(const std::string& summary) const;

private:
    std::string name_;
    Stopwatch watch_;
    double shown_at_ = 0;
    /// The time and the share of the first report that was shown.
    std::pair<double, double> paced_from_;
};

using Warn = std::function<void(const std::string&)>;

/// Passes the library's warnings on, shows its progress in a job, and cancels it after a signal.
class Listener final : public Observer {
public:
    explicit Listener(Warn warn, Job* job = nullptr) : warn_(std::move(warn)), job_(job) {}

    void progress(std::string_view /*step*/, double share) override;
    void warn(const std::string& text) override;
    bool cancelled() override;

private:
    Warn warn_;
    Job* job_;
};

}  // namespace chasm::pipeline
