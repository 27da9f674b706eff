#include "habitat/pool.hpp"

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "core/host_device.hpp"
#include "habitat/cards.hpp"

namespace chasm::habitat {
namespace {

using CaseWork = std::function<Sequel(std::size_t, const Context&)>;

/// For a case's buffers and its reader.
constexpr std::int64_t least_case_memory = 128 << 20;
/// While one case computes on a card, the others are read.
constexpr int cases_per_card = 4;

std::size_t case_threads(const Context& context, std::size_t cases) {
    std::int64_t most =
        std::min<std::int64_t>(context.threads(), context.memory_bytes / least_case_memory);
    if (context.execution.backend == Backend::cuda) {
        const int cards = context.cards != nullptr ? context.cards->count() : 1;
        most = std::clamp<std::int64_t>(most, cards, std::int64_t{cases_per_card} * cards);
    }
    return context.share != nullptr ? 1 : std::clamp<std::size_t>(most, 1, cases);
}

/// One case's progress as a part of all cases'.
struct AmongCases final : Relay {
    using Relay::Relay;
    void progress(std::string_view /*own*/, double share) override {
        if (!step.empty()) {
            most = std::max(most, (index + share) / cases);
            Relay::progress(step, most);
        }
    }

    std::string_view step;
    double index = 0;
    double cases = 1;
    double most = 0;
};

class Pool {
public:
    Pool(const Context& context, std::size_t cases, std::size_t threads, const CaseWork& work)
        : context_(context), cases_(cases), threads_(threads), work_(work) {
        try {
            while (workers_.size() < threads) {
                workers_.emplace_back(&Pool::serve, this, workers_.size());
            }
        } catch (const std::system_error&) {
            // Fewer threads give the same result.
            return;
        }
    }
    ~Pool() {
        {
            const std::lock_guard lock(mutex_);
            stopped_ = true;
            changed_.notify_all();
        }
        std::ranges::for_each(workers_, &std::thread::join);
    }
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;

    bool has_threads() const { return !workers_.empty(); }

    void take_all(std::string_view step) {
        for (std::size_t index = 0; index < cases_;) {
            std::unique_lock lock(mutex_);
            taken_ = index;
            changed_.notify_all();
            changed_.wait_for(lock, std::chrono::milliseconds(50),
                              [&] { return outcomes_.contains(index); });
            const auto outcome = outcomes_.extract(index);
            lock.unlock();
            step.empty() ? context_.check()
                         : context_.progress(step)(done_ / static_cast<double>(cases_));
            if (outcome) {
                const auto& [warnings, sequel] = outcome.mapped();
                std::ranges::for_each(warnings,
                                      [&](const std::string& text) { context_.warn(text); });
                if (sequel) {
                    sequel();
                }
                ++index;
            }
        }
    }

private:
    struct Outcome {
        std::vector<std::string> warnings;
        Sequel sequel;
    };

    struct Running final : Observer, CaseShare {
        Running(Pool& whole, std::size_t own) : pool(whole), index(own) {}

        void progress(std::string_view /*step*/, double now) override {
            pool.done_ += std::max(now - share, 0.0);
            share = std::max(share, now);
        }
        void warn(const std::string& text) override { outcome.warnings.push_back(text); }
        bool cancelled() override { return pool.stopped_; }

        std::int64_t budget() const override { return pool.context_.memory_bytes; }
        void hold(std::int64_t bytes) override { pool.admit(*this, bytes); }
        int threads_for(double core_seconds) const override {
            const int all = pool.context_.threads();
            const auto left = static_cast<int>(pool.cases_ - pool.finished_);
            const auto threads = static_cast<int>(pool.threads_);
            // A step that would outlast all other cases takes every core.
            return core_seconds > 2.0 * divide_up(left, threads)
                       ? all
                       : std::max(all / std::min(left, threads), 1);
        }

        Pool& pool;
        std::size_t index;
        double share = 0;
        std::int64_t held = 0;
        Outcome outcome;
    };

    /// The earliest case goes first, and goes on in any case once no other can give memory back.
    void admit(Running& own, std::int64_t bytes) {
        std::unique_lock lock(mutex_);
        waiting_.insert(own.index);
        holding_.erase(own.index);
        changed_.notify_all();
        changed_.wait(lock, [&] {
            return stopped_ || (own.index == *waiting_.begin() &&
                                (held_ + bytes <= context_.memory_bytes || holding_.empty()));
        });
        waiting_.erase(own.index);
        holding_.insert(own.index);
        held_ += bytes;
        own.held += bytes;
        changed_.notify_all();
        if (stopped_) {
            throw Interrupted();
        }
    }

    void serve(std::size_t thread) {
        for (std::unique_lock lock(mutex_);;) {
            // Outcomes that wait for a slow case take memory too.
            changed_.wait(lock, [&] { return stopped_ || next_ < taken_ + 8 * threads_; });
            if (stopped_ || next_ == cases_) {
                return;
            }
            Running own(*this, next_++);
            lock.unlock();
            Context part{context_.execution, &own,
                         context_.memory_bytes / static_cast<std::int64_t>(threads_),
                         context_.cards, &own};
            if (part.execution.backend == Backend::cuda && part.cards != nullptr) {
                part.execution = part.cards->execution(thread);
            }
            part.execution.threads = own.threads_for(0);
            try {
                own.outcome.sequel = work_(own.index, part);
            } catch (...) {
                own.outcome.sequel = [failure = std::current_exception()] {
                    std::rethrow_exception(failure);
                };
            }
            own.progress("", 1);
            lock.lock();
            ++finished_;
            held_ -= own.held;
            holding_.erase(own.index);
            outcomes_.emplace(own.index, std::move(own.outcome));
            changed_.notify_all();
        }
    }

    const Context& context_;
    const std::size_t cases_;
    const std::size_t threads_;
    const CaseWork& work_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<bool> stopped_ = false;
    std::atomic<std::size_t> finished_ = 0;
    std::atomic<double> done_ = 0;
    std::size_t next_ = 0;
    std::size_t taken_ = 0;
    std::map<std::size_t, Outcome> outcomes_;
    std::int64_t held_ = 0;
    /// The cases that wait for memory, and those that have some and work.
    std::set<std::size_t> waiting_, holding_;
    std::vector<std::thread> workers_;
};

}  // namespace

void for_each_case(const Context& context, std::size_t cases, std::string_view step,
                   const CaseWork& work) {
    if (const std::size_t threads = cases > 1 ? case_threads(context, cases) : 1; threads > 1) {
        if (Pool pool(context, cases, threads, work); pool.has_threads()) {
            pool.take_all(step);
            return;
        }
    }
    AmongCases observer(context.observer);
    observer.step = step;
    observer.cases = static_cast<double>(cases);
    for (std::size_t index = 0; index < cases; ++index) {
        context.check();
        observer.index = static_cast<double>(index);
        if (const Sequel sequel = work(index, cases > 1 ? context.with(&observer) : context)) {
            sequel();
        }
    }
}

}  // namespace chasm::habitat
