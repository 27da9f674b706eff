// The work that compare/correction_peers.py gives SimpleITK.

#include "benchmarks/corrections.hpp"

#include <benchmark/benchmark.h>

#include "filters/bias_field.hpp"
#include "filters/registration.hpp"
#include "io/image_file.hpp"

namespace chasm {
namespace {

void time_n4(benchmark::State& state, const std::filesystem::path& glioma) {
    constexpr int step = 8;
    const Volume<double> image = io::read_image(glioma / "t1.nii.gz").values;
    const Index3 size = image.size();
    Volume<float> samples(
        {divide_up(size.x, step), divide_up(size.y, step), divide_up(size.z, step)});
    for_each_voxel(samples.box(),
                   [&](Index3 at) { samples[at] = static_cast<float>(image[step * at]); });
    for ([[maybe_unused]] const auto iteration : state) {
        benchmark::DoNotOptimize(
            filters::fit_bias_field(samples, static_cast<int>(state.range(0))));
    }
}

void time_rigid(benchmark::State& state, const std::filesystem::path& glioma) {
    const io::Image fixed = io::read_image(glioma / "t1c.nii.gz");
    io::Image moving = io::read_image(glioma / "t2.nii.gz");
    const io::Image labels = io::read_image(glioma / "labels.nii.gz");
    const Box box =
        clipped(grown(ImageView(labels.values).region_box(), {30, 30, 30}), fixed.grid.size);
    const std::array<double, 3> centre = physical_point(
        fixed.grid, box.start + Index3{box.size.x / 2, box.size.y / 2, box.size.z / 2});
    const auto shift_mm = static_cast<double>(state.range(0));
    moving.grid.origin[0] += shift_mm;
    for ([[maybe_unused]] const auto iteration : state) {
        const std::optional<filters::MotionFit> fit =
            filters::fit_motion({fixed.values, fixed.grid, box, centre},
                                {moving.values, moving.grid,
                                 clipped(grown(box, {40, 40, 40}), moving.grid.size), centre},
                                false);
        if (!fit || std::abs(fit->motion.offset[0] - shift_mm) > 0.5) {
            state.SkipWithError("the planted shift was not found");
        }
    }
}

}  // namespace

void add_correction_benchmarks(const std::filesystem::path& glioma) {
    for (benchmark::internal::Benchmark* added :
         {benchmark::RegisterBenchmark("n4", time_n4, glioma)->ArgName("levels")->Arg(3),
          benchmark::RegisterBenchmark("rigid", time_rigid, glioma)->ArgName("shift")->Arg(8)}) {
        added->Unit(benchmark::kMillisecond)->UseRealTime();
    }
}

}  // namespace chasm
