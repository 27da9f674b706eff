#pragma once

// While a card computes one case, the next can be read and uploaded. Two threads take the cases,
// but only one has the turn, so the run's records, HDF5 and the console need no locks of their own.
// A thread gives up its turn for long work that touches none of them.

#include <cstddef>
#include <functional>

namespace chasm::pipeline {

/// Calls `work(index)` for each index, starting them in order. A second thread joins in once
/// `overlaps()` holds. After an exception, no further one is started.
void take_turns(std::size_t count, const std::function<bool()>& overlaps,
                const std::function<void(std::size_t)>& work);

/// It never falls for things that would happen later with one thread.
std::size_t place_in_turns();

/// While it lives, the thread has its turn, or has given it up. Outside take_turns() it does
/// nothing.
class Turn {
public:
    enum class Is : bool { given_up, held };

    explicit Turn(Is wanted);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

private:
    bool held_before_;
};

template <class Work>
decltype(auto) out_of_turn(const Work& work) {
    const Turn turn(Turn::Is::given_up);
    return work();
}

}  // namespace chasm::pipeline
