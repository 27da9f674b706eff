#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "core/host_device.hpp"
#include "system/machine.hpp"

namespace chasm {
namespace {

thread_local bool works_alone = false;

struct Loop {
    std::int64_t tasks;
    int threads;
    const std::function<void(std::int64_t, int)>& work;
    std::atomic<std::int64_t> next = 0;
    std::atomic<bool> failed = false;
    std::exception_ptr failure = nullptr;

    void take_tasks(int worker) {
        try {
            for (std::int64_t task = 0; worker < threads && !failed && (task = next++) < tasks;) {
                work(task, worker);
            }
        } catch (...) {
            if (!failed.exchange(true)) {
                failure = std::current_exception();
            }
        }
    }
};

/// In place of std::atomic::wait, which in GCC 12 can miss a change on Windows.
class Signal {
public:
    /// Most waits between loops are shorter than waking a thread.
    void await_change(const std::atomic<unsigned>& value, unsigned old) {
        const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
        while (value == old && std::chrono::steady_clock::now() < end) {
            std::this_thread::yield();
        }
        if (value == old) {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, [&] { return value != old; });
        }
    }

    /// After the change.
    void notify() {
        // A waiter has then either not looked yet, or is waiting.
        mutex_.lock();
        mutex_.unlock();
        changed_.notify_all();
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
};

/// A loop's helpers. A loop waits only for those that have entered it. OpenMP waits for all,
/// and spins meanwhile, which costs more than a slice's maps whenever two threads share a core.
class Team {
public:
    Team() = default;
    ~Team() {
        ending_ = true;
        call_helpers();
        std::ranges::for_each(helpers_, &std::thread::join);
    }
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;

    void run(Loop& loop) {
        grow(std::min<std::int64_t>(loop.threads, loop.tasks) - 1);
        loop_ = &loop;
        door_ += open;
        call_helpers();
        works_alone = true;
        loop.take_tasks(0);
        works_alone = false;
        for (unsigned inside = door_ -= open; inside != 0; inside = door_) {
            emptied_.await_change(door_, inside);
        }
    }

private:
    static constexpr unsigned open = 1U << 30;

    void call_helpers() {
        ++calls_;
        called_.notify();
    }

    void grow(std::int64_t count) try {
        while (std::ssize(helpers_) < count) {
            helpers_.emplace_back(&Team::help, this, helpers_.size() + 1);
        }
    } catch (const std::system_error&) {
        // Fewer threads give the same result.
        return;
    }

    void help(int worker) {
        works_alone = true;
        for (unsigned answered = calls_; !ending_; answered = calls_) {
            if (door_++ >= open) {
                loop_->take_tasks(worker);
            }
            if (--door_ == 0) {
                emptied_.notify();
            }
            called_.await_change(calls_, answered);
        }
    }

    Loop* loop_ = nullptr;
    std::atomic<bool> ending_ = false;
    alignas(64) std::atomic<unsigned> calls_ = 0;
    /// The helpers inside, plus `open` while they may begin the loop.
    alignas(64) std::atomic<unsigned> door_ = 0;
    Signal called_;
    Signal emptied_;
    std::vector<std::thread> helpers_;
};

/// The teams that no loop has now. They belong to no thread, and are never destroyed, since Windows
/// cannot join a thread while another thread or the process ends.
class IdleTeams {
public:
    static IdleTeams& all() {
        static auto* teams = new IdleTeams;
        return *teams;
    }

    std::unique_ptr<Team> take() {
        const std::lock_guard lock(mutex_);
        if (idle_.empty()) {
            return std::make_unique<Team>();
        }
        std::unique_ptr<Team> team = std::move(idle_.back());
        idle_.pop_back();
        return team;
    }

    void put(std::unique_ptr<Team> team) {
        const std::lock_guard lock(mutex_);
        idle_.push_back(std::move(team));
    }

private:
    /// A forked child would wait for threads that only its parent has.
    IdleTeams() {
        const auto unlock = [] { all().mutex_.unlock(); };
        system::around_forks(
            [] {
                all().mutex_.lock();
                all().idle_.clear();
            },
            unlock, unlock);
    }

    std::mutex mutex_;
    std::vector<std::unique_ptr<Team>> idle_;
};

}  // namespace

int available_threads() {
    const int cores = system::granted_cores();
    // Schedulers and joblib set it for all numerical libraries.
    const char* chosen = std::getenv("OMP_NUM_THREADS");
    const std::int64_t count = chosen == nullptr ? 0 : std::strtol(chosen, nullptr, 10);
    return count > 0 && count < cores ? static_cast<int>(count) : cores;
}

void parallel_for(std::int64_t tasks, int threads,
                  const std::function<void(std::int64_t, int)>& work) {
    if (threads <= 1 || tasks <= 1 || works_alone) {
        for (std::int64_t task = 0; task < tasks; ++task) {
            work(task, 0);
        }
        return;
    }
    std::unique_ptr<Team> team = IdleTeams::all().take();
    Loop loop{tasks, threads, work};
    team->run(loop);
    IdleTeams::all().put(std::move(team));
    if (loop.failure) {
        std::rethrow_exception(loop.failure);
    }
}

void parallel_ranges(std::int64_t count, std::int64_t grain, int threads,
                     const std::function<void(std::int64_t, std::int64_t, int)>& work) {
    parallel_for(divide_up(count, grain), threads, [&](std::int64_t task, int worker) {
        work(task * grain, std::min(count, (task + 1) * grain), worker);
    });
}

void parallel_copy(std::span<const float> from, float* to, int threads) {
    parallel_ranges(std::ssize(from), 1 << 16, threads,
                    [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                        std::copy_n(&from[begin], end - begin, to + begin);
                    });
}

}  // namespace chasm
