#pragma once

// The one way to work on several cases at once. Small cases cannot keep many cores busy, so each
// gets a thread with a share of the machine. Results and warnings reach the calling thread in the
// order of the cases, so nothing depends on the number of threads.

#include <functional>

#include "habitat/context.hpp"

namespace chasm::habitat {

/// What is left of a case's work for the calling thread. May be empty.
using Sequel = std::function<void()>;

/// Calls `work(index, its context)` for each case, and then its sequel. A case waits in
/// Context::hold() while the others have the memory; one that exceeds it runs alone. The first
/// case's exception ends all work, and is thrown here. An empty `step` reports no progress.
void for_each_case(const Context& context, std::size_t cases, std::string_view step,
                   const std::function<Sequel(std::size_t, const Context&)>& work);

/// The same, with `take(index, what work returned)` for a sequel.
template <class Work, class Take>
void map_cases(const Context& context, std::size_t cases, std::string_view step, const Work& work,
               const Take& take) {
    for_each_case(context, cases, step, [&](std::size_t index, const Context& own) -> Sequel {
        return [&take, index, result = work(index, own)]() mutable { take(index, result); };
    });
}

/// Passes all on to another observer, which may be null.
class Relay : public Observer {
public:
    explicit Relay(Observer* outer) : outer_(outer) {}

    void progress(std::string_view step, double share) override {
        if (outer_ != nullptr) {
            outer_->progress(step, share);
        }
    }
    void warn(const std::string& text) override {
        if (outer_ != nullptr) {
            outer_->warn(text);
        }
    }
    bool cancelled() override { return outer_ != nullptr && outer_->cancelled(); }

private:
    Observer* outer_;
};

/// For work that has been done before, or that the user did not ask for. It can only be cancelled.
struct Silent final : Relay {
    using Relay::Relay;
    void progress(std::string_view /*step*/, double /*share*/) override {}
    void warn(const std::string& /*text*/) override {}
};

}  // namespace chasm::habitat
