#pragma once

#include <memory>
#include <string>

#include "habitat/cards.hpp"
#include "pipeline/config/config.hpp"

namespace chasm::pipeline {

/// Settles what the config leaves open. Under `auto` no card is touched until there is work for it.
struct Machine {
    /// Throws Error when `cuda` is asked for and cannot be used. `known` are the cards of an
    /// earlier machine with the same back end and devices.
    explicit Machine(const Config& config, std::shared_ptr<habitat::Cards> known = nullptr);
    /// For work that no card shortens.
    static Machine host(const Config& config);

    habitat::Context context(Observer& observer) const {
        return {execution, &observer, memory_bytes, cards.get()};
    }

    /// For people. It looks for the cards of `auto`, and drops them if there are none.
    std::string description();

    Execution execution;
    std::int64_t memory_bytes;
    std::vector<int> devices;
    std::shared_ptr<habitat::Cards> cards;
    /// The first GPU's name, or the SIMD target.
    std::string hardware;
    /// Why `auto` takes no GPU.
    std::string why_no_gpu;
};

}  // namespace chasm::pipeline
