#pragma once

// Where the method's steps run, how much memory they may take, and whom they tell. None of this
// changes a bit of a result, but for the `reference` back end. `Context{}` is one silent thread.

#include <cstdint>

#include "core/error.hpp"
#include "core/execution.hpp"
#include "core/observer.hpp"

namespace chasm::habitat {

struct Context {
    Execution execution = {};
    /// May be null.
    Observer* observer = nullptr;
    /// For features and training samples. The case in hand comes on top.
    std::int64_t memory_bytes = std::int64_t{2} << 30;

    int threads() const { return execution.threads; }

    /// Throws Interrupted once the observer has cancelled. Each step starts with it.
    void check() const {
        if (threads() < 1) {
            throw UsageError("the execution has no thread; give it 1 or more");
        }
        if (observer != nullptr && observer->cancelled()) {
            throw Interrupted();
        }
    }
    void warn(const std::string& text) const {
        if (observer != nullptr) {
            observer->warn(text);
        }
    }
    /// Tells the observer of a step's progress, and checks.
    Progress progress(std::string_view step) const {
        return [*this, step](double share) {
            if (observer != nullptr) {
                observer->progress(step, share);
            }
            check();
        };
    }
};

}  // namespace chasm::habitat
