#include "pipeline/turns.hpp"

#include <atomic>
#include <future>
#include <mutex>

namespace chasm::pipeline {
namespace {

std::mutex turn_mutex;
std::atomic<std::size_t> places_given = 0;

struct Taker {
    /// 0 outside take_turns().
    std::size_t place = 0;
    bool holds = false;

    void hold(bool wanted) {
        if (place != 0 && wanted != holds) {
            wanted ? turn_mutex.lock() : turn_mutex.unlock();
            holds = wanted;
        }
    }
};

thread_local Taker taker;

}  // namespace

Turn::Turn(Is wanted) : held_before_(taker.holds) {
    taker.hold(wanted == Is::held);
}

Turn::~Turn() {
    taker.hold(held_before_);
}

std::size_t place_in_turns() {
    return taker.place != 0 ? taker.place : places_given.load();
}

void take_turns(std::size_t count, const std::function<bool()>& overlaps,
                const std::function<void(std::size_t)>& work) {
    const std::size_t first_place = places_given.fetch_add(count) + 1;
    std::atomic<std::size_t> next = 0;
    const auto take_one = [&] {
        const std::size_t index = next++;
        if (index >= count) {
            return false;
        }
        taker.place = first_place + index;
        try {
            const Turn turn(Turn::Is::held);
            work(index);
        } catch (...) {
            next = count;
            taker = {};
            throw;
        }
        taker = {};
        return true;
    };
    const auto take_all = [&] {
        while (take_one()) {
        }
    };
    while (next + 1 >= count || !overlaps()) {
        if (!take_one()) {
            return;
        }
    }
    // Where no thread can be started, it is deferred, and finds nothing left.
    std::future<void> second = std::async(take_all);
    take_all();
    second.get();
}

}  // namespace chasm::pipeline
