#pragma once

// Where the method's steps run, how much memory they may take, and whom they tell. None of this
// changes a bit of a result, but for the `reference` back end. `Context{}` is one silent thread.

#include <algorithm>
#include <cstdint>

#include "core/doubts.hpp"
#include "core/error.hpp"
#include "core/execution.hpp"
#include "core/observer.hpp"

namespace chasm::habitat {

class Cards;

/// A case thread's part in the machine; see habitat/pool.hpp.
class CaseShare {
public:
    virtual ~CaseShare() = default;
    /// What all cases together may take.
    virtual std::int64_t budget() const = 0;
    /// Waits until the case may take that much more, which it then has until its work ends.
    virtual void hold(std::int64_t bytes) = 0;
    /// For a step that takes one core so long.
    virtual int threads_for(double core_seconds) const = 0;
};

struct Context {
    Execution execution = {};
    /// May be null.
    Observer* observer = nullptr;
    /// For each step's work. The images of the case in hand come on top.
    std::int64_t memory_bytes = std::int64_t{2} << 30;
    /// With `cpu`, large steps may move to these. With `cuda`, the cases are dealt out to them.
    Cards* cards = nullptr;
    /// Set on a case thread.
    CaseShare* share = nullptr;

    int threads() const { return execution.threads; }

    Context with(Observer* other) const { return {execution, other, memory_bytes, cards, share}; }

    /// Before a case takes much memory.
    void hold(std::int64_t bytes) const {
        if (share != nullptr) {
            share->hold(bytes);
        }
    }

    /// Throws Interrupted once the observer has cancelled. Each step starts with it.
    void check() const {
        if (threads() < 1) {
            throw UsageError("the execution has no thread; give it 1 or more");
        }
        if (observer != nullptr && observer->cancelled()) {
            throw Interrupted();
        }
    }
    /// Even the smallest budget allows this much for work that cannot be streamed.
    std::int64_t least_room() const { return std::max<std::int64_t>(memory_bytes, 32 << 20); }
    /// What one case can get, if it waits for the others.
    std::int64_t most_room() const {
        return std::max(share != nullptr ? share->budget() : 0, least_room());
    }
    /// Throws Error, before some work starts, unless it fits.
    void require_memory(std::int64_t bytes, const std::string& work,
                        const std::string& remedy) const {
        const std::int64_t budget = share != nullptr ? share->budget() : memory_bytes;
        if (bytes > most_room()) {
            throw Error(work + " needs " + std::to_string((bytes >> 20) + 1) +
                        " MB, but memory_mb is " + std::to_string(budget >> 20) +
                        "; raise that, or " + remedy);
        }
        hold(bytes);
    }

    void warn(const std::string& text) const {
        if (observer != nullptr) {
            observer->warn(text);
        }
    }
    /// Throws Error unless it is accepted, and then warns.
    void doubt(Doubt doubt, const Doubts& accepted, const std::string& text) const {
        warn(warning_if_accepted(doubt, accepted, text));
    }
    /// A doubt if it is grave, and else a warning.
    void doubt_if(bool grave, Doubt own, const Doubts& accepted, const std::string& text) const {
        grave ? doubt(own, accepted, text) : warn(text);
    }
    /// Tells the observer of a step's progress, and checks.
    Progress progress(std::string_view step) const {
        return [*this, step](double done) {
            if (observer != nullptr) {
                observer->progress(step, done);
            }
            check();
        };
    }
};

}  // namespace chasm::habitat
