#pragma once

// The cards that work may use. Under the `cpu` back end they can only help: a step moves to one
// that is free and has proved quicker, only after a sample of that very step has given the CPU's
// bits there, and it is done again on the CPU if the card fails.

#include <array>
#include <functional>
#include <mutex>
#include <vector>

#include "gpu/context.hpp"
#include "habitat/context.hpp"

namespace chasm::habitat {

/// Work that may move to a card.
struct LargeStep {
    enum class Kind : std::uint8_t { features, training, labels };

    Kind kind;
    /// Rough; measured times correct it. 0 keeps the step on the CPU.
    double core_seconds;
    /// A small piece of the same work.
    std::function<std::vector<float>(const Execution&)> sample;
    double least_on_card = 1e-3;
};

/// `work` must be able to start again after it has thrown.
void run_step(const LargeStep& step, const Context& context,
              const std::function<void(const Context&)>& work);

/// Whether features should stay on the card that computes them, since later steps use no other.
bool has_one_card(const Context& context);

/// Threads may share one.
class Cards {
public:
    /// Throws Error if that card cannot be used.
    using Open = std::function<std::unique_ptr<const GpuContext>(int device)>;
    /// What the driver and a self-check are taken to need. A card is opened once the steps so far
    /// would have repaid that, so no job loses more time to the choice.
    static constexpr double opening_seconds = 0.5;

    Cards(const std::vector<int>& devices, Open open);

    int count() const { return static_cast<int>(cards_.size()); }

    /// For the `cuda` back end, which needs them all at once. Threads take them in turn.
    void open_all();
    Execution execution(std::size_t thread) const {
        return cards_[thread % cards_.size()].gpu->execution();
    }

    /// Hears of a card that is opened, or with null of the cause for which it is given up.
    std::function<void(int device, const GpuContext*, const std::string& cause)> on_change;

private:
    friend void run_step(const LargeStep&, const Context&,
                         const std::function<void(const Context&)>&);

    /// For each kind of step: the least seconds that one took for each of its core_seconds.
    struct Pace {
        double best = 0;
        int steps = 0;
    };
    using Paces = std::array<Pace, 3>;

    struct Card {
        int device;
        std::unique_ptr<const GpuContext> gpu = nullptr;
        bool is_given_up = false;
        int users = 0;
        Paces paces = {};
    };

    /// Null leaves the step to the CPU.
    Card* take(const LargeStep& step, int threads);
    void give_up(Card& card, const std::string& cause);
    void run_timed(const LargeStep& step, Paces& paces, int cores,
                   const std::function<void()>& work);

    std::mutex mutex_;
    std::vector<Card> cards_;
    Open open_;
    Paces cpu_paces_;
    double offered_seconds_ = 0;
};

}  // namespace chasm::habitat
