// From arrays to habitats and their descriptors, in an image whose right third is rougher.

#include <iostream>
#include <random>

#include "habitat/habitat.hpp"

int main() {
    using namespace chasm;

    const Index3 size{90, 40, 1};
    std::vector<std::int16_t> ct(voxel_count(size));
    std::minstd_rand noise;
    for_each_voxel({{}, size}, [&](Index3 at) {
        ct[linear_index(at, size)] = static_cast<std::int16_t>(noise() % (at.x < 60 ? 5 : 200));
    });

    const Grid grid{.size = size, .spacing = {0.8, 0.8, 3}};
    const habitat::Case patient{"p01", {{ImageView(ct.data(), size), grid}}};
    const habitat::Settings settings{
        .channels = {{.features = {"pair"}, .texture = {.windows = {5}}}},
        .scaling = {.smooth_mm = 1.5},
        .clustering = {.habitats = 2}};
    const habitat::Context context{{Backend::cpu, 2}};

    const habitat::Model model = habitat::fit(patient, settings, context);
    const habitat::Prediction result = habitat::predict(model, patient, context);

    const Volume<std::uint8_t> labels = result.labels.on_input_grid();
    std::cout << "left: habitat " << +labels[{0, 20, 0}] << ", right: habitat "
              << +labels[{89, 20, 0}] << '\n';
    for (const habitat::HabitatSummary& own : result.description.whole.habitats) {
        std::cout << own.voxels << " voxels with a mean of " << own.mean << " HU\n";
    }
}
