#pragma once

// Which NVIDIA cards there are. To compute on one, make a GpuContext (gpu/context.hpp).

#include <cstdint>
#include <string>
#include <vector>

#include "core/error.hpp"

namespace chasm::gpu {

/// The card or its driver failed, and not the input. The CPU may still do the work.
class Failure : public Error {
public:
    using Error::Error;
};

class OutOfMemory : public Failure {
public:
    using Failure::Failure;
};

inline constexpr const char* not_built =
    "this chasm was built without CUDA; install the CUDA Toolkit and build it again";

struct Card {
    std::string name;
    /// The compute capability, as in sm_75.
    int architecture = 0;
    std::int64_t memory_bytes = 0;
};

/// The cards that the driver reports. Throws Error with the cause and its remedy when there is
/// none: no driver, an old driver, no card, or a build without CUDA.
std::vector<Card> list_cards();

/// One of them, without opening it. Throws Error like list_cards(), and if it does not exist.
Card find_card(int device);

/// Makes a card the calling thread's. Throws Error like find_card(), and for a card that this build
/// has no code for.
Card select_card(int device);

/// Gives the calling thread the card back that it had before this library took another.
void restore_card();

/// The CUDA runtime's version, such as "13.0"; empty in a build without CUDA.
std::string runtime_version();

}  // namespace chasm::gpu
