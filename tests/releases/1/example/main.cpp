// Finds two habitats in an image whose right third is rougher than the rest.

#include <iostream>
#include <numeric>
#include <random>

#include "clustering/habitats.hpp"
#include "filters/smooth.hpp"
#include "haralick/maps.hpp"
#include "som/scaling.hpp"
#include "som/train.hpp"
#include "som/winners.hpp"

int main() {
    using namespace chasm;
    const Execution execution{Backend::cpu, 2};

    Volume<double> image({90, 40, 1});
    std::minstd_rand noise;
    for_each_voxel(image.box(), [&](Index3 at) {
        image[at] = static_cast<double>(noise() % (at.x < 60 ? 5 : 200));
    });
    const Mask region(image.size(), 1);

    const haralick::Settings windows{.window = 5};
    const haralick::LevelImage levels =
        haralick::assign_levels(image, region, {}, haralick::window_reach(windows));
    std::vector<float> rows = haralick::compute_features(levels, windows, execution);

    const som::SampleView samples(rows, static_cast<int>(windows.features.size()));
    som::fit_scaling(samples, som::ScalingMethod::zscore, execution.threads)
        .apply(rows, execution.threads);
    std::vector<std::int64_t> voxels(samples.count());
    std::iota(voxels.begin(), voxels.end(), 0);
    filters::smooth_rows(rows, voxels, {image.size()}, 1.5, execution.threads);

    som::Settings training;
    training.lattice = {6, 6};
    training.epochs = 10;
    const som::TrainedMap map = som::train(samples, training, execution);
    const clustering::Habitats habitats =
        clustering::find_habitats(map.weights, map.hits, {.habitats = 2}, execution.threads);
    const std::vector<std::int32_t> units =
        som::WinnerSearch(map.weights, training, execution)(rows);
    std::cout << "left: habitat " << +habitats.unit_habitat[units.front()] << ", right: habitat "
              << +habitats.unit_habitat[units.back()] << '\n';
}
