#pragma once

#include <array>
#include <atomic>

#include "pipeline/console.hpp"
#include "pipeline/stage.hpp"

namespace chasm::pipeline {

/// Cases that overlap each count their own time.
struct StageSeconds {
    std::atomic<double> all = 0;
    /// Of that, in reading and writing.
    std::atomic<double> io = 0;

    /// The stage that this thread works on; may be null.
    static inline thread_local StageSeconds* current = nullptr;
};

using StageClock = std::array<StageSeconds, stage_names.size()>;

/// Adds the time for which it lives to a stage, or without one to the current stage's `io`.
class Timer {
public:
    Timer() : total_(StageSeconds::current != nullptr ? &StageSeconds::current->io : nullptr) {}
    Timer(StageClock& clock, Stage stage) : total_(&clock.at(static_cast<int>(stage)).all) {
        StageSeconds::current = &clock.at(static_cast<int>(stage));
    }
    ~Timer() {
        if (total_ != nullptr) {
            *total_ += watch_.seconds();
        }
        StageSeconds::current = outer_;
    }
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;

private:
    std::atomic<double>* total_;
    StageSeconds* outer_ = StageSeconds::current;
    Stopwatch watch_;
};

}  // namespace chasm::pipeline
