#include "habitat/cards.hpp"

#include <bit>
#include <chrono>
#include <cmath>
#include <utility>

namespace chasm::habitat {
namespace {

/// One computes while the other copies.
constexpr int steps_per_card = 2;

void require_same_sample(const LargeStep& step, const Execution& card) {
    const auto bits = [](float value) {
        return std::isnan(value) ? UINT32_MAX : std::bit_cast<std::uint32_t>(value);
    };
    if (!std::ranges::equal(step.sample(card), step.sample({Backend::cpu, card.threads}), {}, bits,
                            bits)) {
        throw gpu::Failure("a sample of the work differs from the CPU's; run chasm doctor");
    }
}

}  // namespace

Cards::Cards(const std::vector<int>& devices, Open open) : open_(std::move(open)) {
    for (const int device : devices) {
        cards_.push_back({device});
    }
}

void Cards::open_all() {
    for (Card& card : cards_) {
        card.gpu = open_(card.device);
    }
}

Cards::Card* Cards::take(const LargeStep& step, int threads) {
    std::unique_lock lock(mutex_);
    const auto kind = static_cast<std::size_t>(step.kind);
    const Pace& cpu = cpu_paces_.at(kind);
    const double on_cpu = step.core_seconds * (cpu.steps > 0 ? cpu.best : 1) / threads;
    for (Card& card : cards_) {
        // Its first step also loads the kernels.
        const Pace& own = card.paces.at(kind);
        const double saved =
            on_cpu - std::max(step.least_on_card, own.steps > 1 ? step.core_seconds * own.best : 0);
        if (card.is_given_up || card.users >= steps_per_card || saved <= 0) {
            continue;
        }
        if (!card.gpu) {
            offered_seconds_ += saved;
            if (offered_seconds_ < opening_seconds) {
                return nullptr;
            }
            offered_seconds_ = 0;
            // Other cases go on with the CPU meanwhile.
            card.users = steps_per_card;
            lock.unlock();
            std::unique_ptr<const GpuContext> gpu;
            try {
                gpu = open_(card.device);
            } catch (const Error& error) {
                give_up(card, error.what());
                return nullptr;
            }
            lock.lock();
            card = {card.device, std::move(gpu)};
            if (on_change) {
                on_change(card.device, card.gpu.get(), "");
            }
        }
        ++card.users;
        return &card;
    }
    return nullptr;
}

void Cards::give_up(Card& card, const std::string& cause) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(card.is_given_up, true) && on_change) {
        on_change(card.device, nullptr, cause);
    }
}

void Cards::run_timed(const LargeStep& step, Paces& paces, int cores,
                      const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    const std::lock_guard lock(mutex_);
    // A short step measures mostly its overhead.
    if (Pace& pace = paces.at(static_cast<std::size_t>(step.kind));
        step.core_seconds > step.least_on_card) {
        const double own = cores * taken.count() / step.core_seconds;
        pace = {pace.steps > 0 ? std::min(pace.best, own) : own, pace.steps + 1};
    }
}

void run_step(const LargeStep& step, const Context& context,
              const std::function<void(const Context&)>& work) {
    Context here = context;
    if (context.share != nullptr) {
        here.execution.threads = context.share->threads_for(step.core_seconds);
    }
    Cards* cards = context.cards;
    if (cards == nullptr || here.execution.backend != Backend::cpu) {
        work(here);
        return;
    }
    if (Cards::Card* card = cards->take(step, here.threads())) {
        const auto leave = [&](Cards::Card* used) {
            const std::lock_guard lock(cards->mutex_);
            --used->users;
        };
        const std::unique_ptr<Cards::Card, decltype(leave)> user(card, leave);
        Context there = here;
        there.execution = card->gpu->execution(here.threads());
        there.execution.is_optional = true;
        try {
            cards->run_timed(step, card->paces, 1, [&] {
                require_same_sample(step, there.execution);
                work(there);
            });
            return;
        } catch (const gpu::OutOfMemory&) {
            // A smaller step may still fit.
            here.check();
        } catch (const gpu::Failure& failure) {
            cards->give_up(*card, failure.what());
        }
    }
    cards->run_timed(step, cards->cpu_paces_, here.threads(), [&] { work(here); });
}

bool has_one_card(const Context& context) {
    return context.cards == nullptr || context.cards->count() == 1;
}

}  // namespace chasm::habitat
