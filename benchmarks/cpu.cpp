// Compute time of the CPU back end on one image, on all cores. Reading and writing are left out.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "benchmarks/corrections.hpp"
#include "benchmarks/radiomics.hpp"
#include "clustering/ward.hpp"
#include "core/parallel.hpp"
#include "core/simd.hpp"
#include "filters/mald.hpp"
#include "filters/similarity.hpp"
#include "habitat/habitat.hpp"
#include "haralick/maps.hpp"
#include "haralick/region.hpp"
#include "io/image_file.hpp"
#include "pipeline/console.hpp"
#include "som/scaling.hpp"
#include "som/train.hpp"
#include "verify/images.hpp"

namespace chasm {
namespace {

constexpr int features = 16;

struct Lesion {
    Volume<double> image;
    Mask region;
};

Execution all_cores() {
    return {Backend::cpu, available_threads()};
}

/// From values to averaged maps, in `rows`.
void map_features(const Volume<double>& image, int window, std::vector<float>& rows) {
    haralick::Settings settings;
    settings.side = window;
    const windowing::LevelImage levels = windowing::assign_levels(
        image, Mask(image.size(), 1), {}, settings.reach(), available_threads());
    rows.resize(count_region(levels.region, image.box()) * features);
    haralick::make_feature_mapper(levels, settings, all_cores())->compute(image.box(), rows);
}

void time_features(benchmark::State& state, const Volume<double>* image) {
    std::vector<float> rows;
    for ([[maybe_unused]] const auto iteration : state) {
        map_features(*image, static_cast<int>(state.range(0)), rows);
    }
}

/// The library's whole call on an array, as the Python module makes it.
void time_extract(benchmark::State& state, const Volume<double>* image) {
    Volume<std::int16_t> array(image->size());
    std::ranges::copy(image->values(), array.values().begin());
    const habitat::Case subject{"", {ImageView(array.values().data(), array.size())}};
    habitat::Settings settings;
    settings.channels.front().texture.windows = {static_cast<int>(state.range(0))};
    const habitat::Context context{all_cores()};
    for ([[maybe_unused]] const auto iteration : state) {
        benchmark::DoNotOptimize(extract(prepare(subject, settings, context), settings, context));
    }
}

/// Masked 3D windows on bins of 12 HU, with all distinct features.
void time_lesion(benchmark::State& state, const Lesion* lesion) {
    haralick::Settings settings{{.side = static_cast<int>(state.range(0)),
                                 .shape = haralick::WindowShape::cube,
                                 .masked = true}};
    settings.steps = haralick::all_steps(settings.shape);
    settings.features = haralick::ibsi_features();
    settings.features.resize(haralick::distinct_feature_count);
    for ([[maybe_unused]] const auto iteration : state) {
        const windowing::LevelImage levels = windowing::assign_levels(
            lesion->image, lesion->region, {windowing::LevelMode::bin_width, 12, 0, true}, {},
            available_threads());
        benchmark::DoNotOptimize(haralick::compute_features(levels, settings, all_cores()));
    }
}

/// Whole trainings, with their start and quality measures, because early and late epochs differ.
void time_training(benchmark::State& state, const std::vector<float>* samples) {
    som::Settings settings;
    settings.lattice = {static_cast<int>(state.range(0)), static_cast<int>(state.range(0))};
    const pipeline::Stopwatch watch;
    for ([[maybe_unused]] const auto iteration : state) {
        state.counters["quantization_error"] =
            som::train(som::SampleView(*samples, features), settings, all_cores())
                .quantization_error.back();
    }
    state.counters["ms_per_epoch"] =
        1000 * watch.seconds() / static_cast<double>(state.iterations() * settings.epochs);
}

void time_ward(benchmark::State& state, const std::vector<float>* samples) {
    const std::int64_t available = std::ssize(*samples) / features;
    std::vector<std::int64_t> spread(std::min(state.range(0), available));
    for (std::int64_t point = 0; point < std::ssize(spread); ++point) {
        spread[point] = point * available / std::ssize(spread);
    }
    const std::vector<float> rows = som::gather(som::SampleView(*samples, features), spread);
    const std::vector<double> weights(spread.size(), 1);
    for ([[maybe_unused]] const auto iteration : state) {
        benchmark::DoNotOptimize(clustering::ward({rows, weights}, available_threads()));
    }
}

/// The image repeated to that size, with levels from 0.
windowing::LevelImage repeated_levels(const Volume<double>& image, Index3 size, int count) {
    Volume<double> large(size);
    for_each_voxel(large.box(), [&](Index3 at) {
        large[at] = image[{at.x % image.size().x, at.y % image.size().y, 0}];
    });
    return windowing::assign_levels(large, Mask(size, 1),
                                    {windowing::LevelMode::linear, 0, 0, false, count}, {});
}

template <class T>
Volume<T> repeated_pixels(const Volume<double>& image, Index3 size) {
    Volume<T> pixels(size);
    std::ranges::copy(repeated_levels(image, size, 256).levels.values(), pixels.values().begin());
    return pixels;
}

void time_region(benchmark::State& state, const Volume<double>* image) {
    const windowing::LevelImage levels =
        repeated_levels(*image, {1024, 1024, 1}, static_cast<int>(state.range(0)));
    for ([[maybe_unused]] const auto iteration : state) {
        benchmark::DoNotOptimize(
            region_features(levels, {}, haralick::Aggregation::averaged_2d, all_cores()));
    }
}

constexpr Index3 paper_size{4500, 3500, 1};

template <filters::MaldMethod Method>
void time_defects(benchmark::State& state, const Volume<double>* image) {
    const auto pixels = repeated_pixels<std::uint8_t>(*image, paper_size);
    Mask defects(paper_size);
    for ([[maybe_unused]] const auto iteration : state) {
        filters::find_defects(pixels, {.width = static_cast<int>(state.range(0)), .method = Method},
                              all_cores(), defects);
    }
    state.SetItemsProcessed(state.iterations() * voxel_count(paper_size));
}

void time_similarity(benchmark::State& state, const Volume<double>* image) {
    const auto pixels = repeated_pixels<float>(*image, paper_size);
    std::vector<float> minimum(voxel_count(paper_size));
    std::vector<std::uint8_t> neighbor(state.range(0) * minimum.size());
    for ([[maybe_unused]] const auto iteration : state) {
        filters::chi_square_similarity(pixels, all_cores(), {minimum, neighbor});
    }
}

/// Reads and writes as many bytes as a filter whose pixels take that many, on all cores.
void time_copy(benchmark::State& state, const Volume<double>* /*image*/) {
    const std::vector<char> from(voxel_count(paper_size) * state.range(0), 1);
    std::vector<char> to(from.size());
    for ([[maybe_unused]] const auto iteration : state) {
        parallel_ranges(std::ssize(from), 1 << 20, available_threads(),
                        [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                            std::copy_n(&from[begin], end - begin, &to[begin]);
                        });
    }
    state.SetItemsProcessed(state.iterations() * voxel_count(paper_size));
}

void run_benchmarks(std::span<char*> paths) {
    const char* path = paths[0];
    const Volume<double> image = io::read_image(path).values;
    const Volume<double> noise =
        verify::make_image(verify::Pattern::full_range_noise, image.size(), 0);
    std::vector<float> samples;
    map_features(image, 5, samples);
    som::fit_scaling(som::SampleView(samples, features), som::ScalingMethod::zscore, 1)
        .apply(samples, 1);

    const auto add = [](const char* name, auto time, const auto* input, const char* argument,
                        const std::vector<std::int64_t>& values) {
        benchmark::RegisterBenchmark(name, time, input)
            ->ArgName(argument)
            ->ArgsProduct({values})
            ->Unit(benchmark::kMillisecond)
            ->UseRealTime();
    };
    add("features", time_features, &image, "window", {3, 5, 9, 11, 13, 31});
    add("extract", time_extract, &image, "window", {5, 9, 31});
    add("features_of_noise", time_features, &noise, "window", {5, 9, 31});
    Lesion lesion;
    if (paths.size() == 4) {
        add_correction_benchmarks(paths[3]);
        lesion.image = io::read_image(paths[1]).values;
        lesion.region = Mask(lesion.image.size());
        std::ranges::transform(io::read_image(paths[2]).values.values(),
                               lesion.region.values().begin(),
                               [](double value) { return value != 0; });
        add("lesion", time_lesion, &lesion, "window", {3, 7});
        add_radiomics_benchmarks(paths[1], paths[2]);
    }
    add("som_100_epochs", time_training, &samples, "side", {20, 66});
    add("ward", time_ward, &samples, "points", {22500});
    add("region", time_region, &image, "levels", {128, 65536});
    add("defects_integral", time_defects<filters::MaldMethod::integral>, &image, "width",
        {8, 32, 128});
    add("defects_running", time_defects<filters::MaldMethod::running>, &image, "width",
        {8, 32, 128});
    add("similarity", time_similarity, &image, "with_neighbor", {0, 1});
    add("plain_copy", time_copy, &image, "bytes_a_pixel", {1, 4});
    benchmark::AddCustomContext("image", path);
    benchmark::AddCustomContext("simd", active_simd_target());
    benchmark::AddCustomContext("threads", std::to_string(available_threads()));
    benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace chasm

int main(int count, char** arguments) try {
    chasm::io::serve_reads_if_asked(count, arguments, chasm::io::image_jobs);
    benchmark::Initialize(&count, arguments);
    if (count != 2 && count != 5) {
        chasm::pipeline::say(
            "usage: chasm-bench IMAGE [CT MASK GLIOMA_FOLDER] [Google Benchmark's flags]");
        return 2;
    }
    chasm::run_benchmarks({arguments + 1, arguments + count});
    return 0;
} catch (const std::exception& error) {
    chasm::pipeline::say(error.what());
    return 1;
}
