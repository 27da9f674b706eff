#include "benchmarks/radiomics.hpp"

#include <benchmark/benchmark.h>

#include "core/parallel.hpp"
#include "habitat/filtered.hpp"
#include "pipeline/config/filter_keys.hpp"
#include "pipeline/study/pyradiomics_features.hpp"

namespace chasm {
namespace {

struct Scan {
    Grid grid;
    Volume<float> image;
    Mask mask;

    habitat::Case subject() const { return {"", {{image, grid}}, {{mask, grid}}}; }
};

/// In the middle of an image of that size.
Scan scan_of(const io::Image& image, const io::Image& mask, Index3 size) {
    Scan scan{image.grid, Volume<float>(size, -1000), Mask(size)};
    const Index3 room = size - std::exchange(scan.grid.size, size);
    for_each_voxel(image.values.box(), [&](Index3 at) {
        const Index3 place = at + Index3{room.x / 2, room.y / 2, room.z / 2};
        scan.image[place] = static_cast<float>(image.values[at]);
        scan.mask[place] = mask.values[at] != 0 ? 1 : 0;
    });
    return scan;
}

/// IBSI's 120 features beside the shape's, in 3D.
void time_ibsi(benchmark::State& state, const Scan& scan, const char* filters) {
    habitat::Settings settings{
        .descriptors = {"statistics", "histogram", "glcm", "glrlm", "glszm", "ngldm", "ngtdm"},
        .surroundings = false};
    settings.channels.front().described_filters =
        pipeline::described_filters_from(pipeline::parse_json(filters), settings.conventions);
    const habitat::Context context{{Backend::cpu, available_threads()}};
    const std::vector<habitat::RegionFeature> wanted =
        habitat::region_features_named(settings.descriptors);
    settings.channels.front().texture.masked = true;
    for ([[maybe_unused]] const auto iteration : state) {
        const habitat::PreparedCase prepared = prepare(scan.subject(), settings, context);
        const Box box = bounding_box(prepared.region);
        const Mask region = prepared.region.cropped(box);
        for (const habitat::DescribedImage& image : described_images(settings)) {
            const Volume<double> values = described_values(prepared, image, box, settings, context);
            const windowing::LevelImage levels = assign_levels(
                values, region,
                image.filter != nullptr
                    ? image.filter->bins
                    : windowing::LevelSettings{windowing::LevelMode::bin_width, 12, 0, true},
                {});
            benchmark::DoNotOptimize(measure_region({levels.region, levels, values, {}}, {}, {},
                                                    wanted, {}, haralick::Aggregation::merged_3d,
                                                    context));
        }
    }
}

void time_as_pyradiomics(benchmark::State& state, const Scan& scan) {
    const pipeline::PyRadiomicsFeatures features(
        "imageType: {Original: {}, LoG: {sigma: [1, 3, 5]}, Wavelet: {}}", "the parameters", {});
    const habitat::Context context{{Backend::cpu, available_threads()}};
    for ([[maybe_unused]] const auto iteration : state) {
        benchmark::DoNotOptimize(
            features.measure({std::vector<pipeline::ImageFile>(1),
                              place(scan.subject(), features.config().method, context)},
                             context));
    }
}

}  // namespace

void add_radiomics_benchmarks(const std::filesystem::path& image,
                              const std::filesystem::path& mask) {
    const auto add = [&](const char* name, std::optional<Index3> size,
                         const std::function<void(benchmark::State&, const Scan&)>& time) {
        benchmark::RegisterBenchmark(
            name,
            [=](benchmark::State& state) {
                const io::Image values = io::read_image(image);
                time(state, scan_of(values, io::read_image(mask), size.value_or(values.grid.size)));
            })
            ->Unit(benchmark::kMillisecond)
            ->UseRealTime();
    };
    add("radiomics/features:120", std::nullopt,
        [](benchmark::State& state, const Scan& scan) { time_ibsi(state, scan, "[]"); });
    add("filtered/images:12", std::nullopt, [](benchmark::State& state, const Scan& scan) {
        time_ibsi(state, scan, R"(["wavelet", {"type": "log", "sigma_mm": [1, 3, 5]}])");
    });
    add("extractor/slices:48", std::nullopt, time_as_pyradiomics);
    add("extractor/slices:120", Index3{512, 512, 120}, time_as_pyradiomics);
}

}  // namespace chasm
