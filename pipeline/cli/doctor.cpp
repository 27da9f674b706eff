#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/simd.hpp"
#include "core/version.hpp"
#include "gpu/device.hpp"
#include "io/versions.hpp"
#include "pipeline/cli/command.hpp"
#include "verify/checked_card.hpp"
#include "verify/self_check.hpp"

namespace chasm::cli {
namespace {

/// Prints the outcome, and returns whether the check passed.
template <class Check>
bool print_outcome(const std::string& subject, const char* success, const Check& check) {
    try {
        check();
        fmt::print("{}: ok, {}\n", subject, success);
        return true;
    } catch (const Error& error) {
        fmt::print("{}: FAILED, {}\n", subject, error.what());
        return false;
    }
}

void examine() {
    const std::string cuda = gpu::runtime_version();
    const int threads = available_threads();
    fmt::print("chasm {} with {}, {}\n", version, io::library_versions(),
               cuda.empty() ? "no CUDA" : "CUDA " + cuda);
    fmt::print("SIMD target: {} (available: {})\n", active_simd_target(),
               fmt::join(simd_targets(), ", "));
    fmt::print("reference: available\n");
    bool sound = print_outcome(fmt::format("cpu, {} threads", threads), "agrees with the reference",
                               [&] { verify::check_against_reference({Backend::cpu, threads}); });
    std::vector<gpu::Card> cards;
    try {
        cards = gpu::list_cards();
    } catch (const Error& error) {
        fmt::print("cuda: not available: {}\n", error.what());
    }
    for (int device = 0; device < std::ssize(cards); ++device) {
        const gpu::Card& card = cards[device];
        sound &= print_outcome(fmt::format("cuda, GPU {} ({}, sm_{}, {} MB)", device, card.name,
                                           card.architecture, card.memory_bytes >> 20),
                               "agrees with the reference and has the CPU's bits", [&] {
                                   const auto checked = verify::open_checked_card(device, threads);
                                   verify::check_against_reference(checked->execution(threads));
                               });
    }
    if (!sound) {
        throw Error(
            "a back end failed its check; choose another with \"backend\", and report the lines "
            "above");
    }
}

}  // namespace

Command doctor_command() {
    return {"doctor",
            "Shows versions, SIMD target and GPUs, and checks each back end",
            {},
            [](const Arguments& /*none*/) { examine(); }};
}

}  // namespace chasm::cli
