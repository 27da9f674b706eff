// Times what the host does for a 512² slice's features, beside a card whose calls all do nothing.

#include <fmt/format.h>

#include <chrono>

#include "gpu/rows.hpp"
#include "haralick/maps.hpp"
#include "tests/emulator/emulator.hpp"
#include "verify/images.hpp"

int main() try {
    using namespace chasm;
    const emulator::Configured idle({.does_nothing = true});
    const Volume<double> image = verify::make_image(verify::Pattern::ct_like, {512, 512, 1}, 0);
    const windowing::LevelImage levels =
        windowing::assign_levels(image, Mask(image.size(), 1), {}, {});
    const haralick::Settings settings;
    const GpuContext gpu;
    gpu::Rows card(gpu.resources(), voxel_count(image.size()),
                   static_cast<int>(settings.features.size()));
    std::vector<float> host(card.count() * card.columns());
    for (const bool to_host : {false, true}) {
        std::chrono::duration<double, std::milli> best(INFINITY);
        for (int run = 0; run < 50; ++run) {
            const auto start = std::chrono::steady_clock::now();
            make_feature_mapper(levels, settings, gpu.execution())
                ->compute_on_card(image.box(), card, 0, to_host ? host : std::span<float>());
            best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
        }
        fmt::print("{}: {:.2f} ms\n", to_host ? "downloaded too" : "kept on the card",
                   best.count());
    }
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
