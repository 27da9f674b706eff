// Proves and times the CUDA back end on a card. It makes its own inputs. Usage: [--short]
// The short mode checks every few cases and times nothing, to suit compute-sanitizer.

#include "benchmarks/gpu_check/check.hpp"
#include "core/simd.hpp"
#include "core/version.hpp"
#include "filters/image_filter.hpp"
#include "filters/similarity.hpp"
#include "haralick/maps.hpp"
#include "som/scaling.hpp"
#include "texture/maps.hpp"
#include "verify/feature_cases.hpp"
#include "verify/filter_cases.hpp"
#include "verify/method_cases.hpp"
#include "verify/self_check.hpp"
#include "verify/som_cases.hpp"
#include "verify/texture_cases.hpp"

namespace chasm::gpu_check {
namespace {

using gpu::Tuning;

/// Returns the features at window 5.
std::vector<float> time_features(Check& check, int side) {
    std::vector<float> samples;
    for (const bool cube : {false, true}) {
        const Volume<double> image = verify::make_image(
            verify::Pattern::ct_like,
            cube ? Index3{side / 8, side / 8, side / 8} : Index3{side, side, 1}, 0);
        const windowing::LevelImage levels =
            windowing::assign_levels(image, Mask(image.size(), 1), {}, {});
        for (const int window :
             cube ? std::vector{3, 5, 7} : std::vector{3, 5, 7, 9, 11, 15, 19, 23, 27, 31}) {
            haralick::Settings settings{
                {window, 1, cube ? haralick::WindowShape::cube : haralick::WindowShape::xy}};
            settings.steps = all_steps(settings.shape);
            const std::string name = fmt::format("features, {}D, window {}", cube ? 3 : 2, window);
            const auto compute = [&](const Execution& execution, std::vector<float>& rows) {
                rows.resize(voxel_count(image.size()) * settings.features.size());
                make_feature_mapper(levels, settings, execution)->compute(image.box(), rows);
            };
            check.time<float>(name, compute);
            if (window == (cube ? 7 : 31)) {
                check.sweep<float>(name, "sliding_lines", &Tuning::sliding_lines, {1, 2}, compute);
            } else if (window == 9) {
                check.sweep<float>(name, "chunk_voxels", &Tuning::chunk_voxels,
                                   {1 << 15, 1 << 17, 1 << 18}, compute);
                check.sweep<float>(name, "fewest_copying_threads", &Tuning::fewest_copying_threads,
                                   {1, 1024}, compute);
            }
            samples = !cube && window == 5
                          ? compute_features(levels, settings, {Backend::cpu, available_threads()})
                          : samples;
        }
    }
    return samples;
}

void time_texture(Check& check, int side) {
    using namespace windowing;
    const Family family = texture::texture_family();
    for (const auto& [cube, window] : {std::pair{true, 3}, {true, 7}, {false, 9}}) {
        const Volume<double> image = verify::make_image(
            verify::Pattern::ct_like,
            cube ? Index3{side / 8, side / 8, side / 8} : Index3{side, side, 1}, 0);
        const LevelImage levels =
            assign_levels(image, Mask(image.size(), 1), {LevelMode::bin_width, 12, 0, true}, {});
        const WindowShape shape = cube ? WindowShape::cube : WindowShape::xy;
        for (const char* set : {"pyradiomics", "firstorder", "glrlm", "glszm", "gldm", "ngtdm"}) {
            std::vector<int> features;
            for (int feature = 0; feature < std::ssize(family.features); ++feature) {
                if (std::ranges::count(family.features[feature].sets, set) > 0) {
                    features.push_back(feature);
                }
            }
            check.time<float>(fmt::format("{} maps of {}, {}D, window {}", features.size(), set,
                                          cube ? 3 : 2, window),
                              [&, own = Window{window, 1, shape, all_steps(shape)}](
                                  const Execution& execution, std::vector<float>& rows) {
                                  rows.resize(voxel_count(image.size()) * features.size());
                                  family
                                      .make_mapper({levels.region, levels, image, {}}, own,
                                                   features, execution)
                                      ->compute(image.box(), rows);
                              });
        }
    }
}

void time_maps(Check& check, std::vector<float> samples, const std::vector<int>& sides) {
    const som::SampleView view(samples, 16);
    som::fit_scaling(view, som::ScalingMethod::zscore, 1).apply(samples, 1);
    const auto add = [&](int side, int epochs, som::Mode mode) {
        som::Settings settings;
        settings.lattice = {side, side};
        settings.epochs = epochs;
        settings.mode = mode;
        const std::string name = fmt::format("SOM, {0} x {0}, {1} {2} epochs", side, epochs,
                                             mode == som::Mode::batch ? "batch" : "online");
        const auto compute = [&](const Execution& execution, std::vector<float>& weights) {
            weights = som::train(view, settings, execution).weights;
        };
        check.time<float>(name, compute);
        if (mode == som::Mode::batch && side <= 20) {
            check.sweep<float>(name, "fewest_screened_units", &Tuning::fewest_screened_units,
                               {1, 1024}, compute);
            check.sweep<float>(name, "summed_samples", &Tuning::summed_samples, {2048, 32768},
                               compute);
        }
    };
    for (const int side : sides) {
        add(side, side <= 50 ? 100 : 1000 / side, som::Mode::batch);
    }
    add(std::min(sides.back(), 20), 1, som::Mode::online);
}

void time_filters(Check& check, int side) {
    const Volume<double> image =
        verify::make_image(verify::Pattern::ct_like, {4 * side, 4 * side, 1}, 0);
    const windowing::LevelImage levels = windowing::assign_levels(
        image, Mask(image.size(), 1), {windowing::LevelMode::bin_count, 0, 0, false, 100}, {});
    Volume<std::uint8_t> bytes(image.size());
    Volume<float> floats(image.size());
    std::ranges::copy(levels.levels.values(), bytes.values().begin());
    std::ranges::copy(levels.levels.values(), floats.values().begin());
    check.time<double>(
        "region features", [&](const Execution& execution, std::vector<double>& values) {
            const auto features =
                region_features(levels, {}, haralick::Aggregation::slice_merged_2d, execution);
            values.assign(features.begin(), features.end());
        });
    Mask defects(image.size());
    check.time<std::uint8_t>("MALD",
                             [&](const Execution& execution, std::vector<std::uint8_t>& values) {
                                 filters::find_defects(bytes, {.threshold = 1}, execution, defects);
                                 values.assign(defects.values().begin(), defects.values().end());
                             });
    check.time<double>("LoG filter", [&](const Execution& execution, std::vector<double>& values) {
        const Volume<double> response = filters::filter_image(
            image, image.box(), {.type = filters::FilterType::log, .dimensions = 2, .sigma_mm = 3},
            {1, 1, 1}, execution);
        values.assign(response.values().begin(), response.values().end());
    });
    check.time<float>("chi-square", [&](const Execution& execution, std::vector<float>& values) {
        values.resize(floats.values().size());
        filters::chi_square_similarity(floats, execution, {values});
    });
}

int check_card(std::string_view mode) {
    const GpuContext gpu;
    const gpu::Card& card = gpu.card();
    fmt::print("chasm {}, CUDA {}, on {} (sm_{}), beside {} threads of {}\n\n", version,
               gpu::runtime_version(), card.name, card.architecture, available_threads(),
               active_simd_target());
    fmt::print(
        "| work | CPU, ms | GPU with copies, ms | its kernels, ms | CPU / GPU | bits "
        "|\n|---|---|---|---|---|---|\n");
    Check check(gpu, !mode.empty());
    check.prove("feature", verify::feature_cases());
    check.prove("SOM", verify::som_cases());
    check.prove("filter and region", verify::filter_cases());
    // The host indexes by what the method's kernels return.
    if (check.failures() > 0) {
        return 1;
    }
    check.prove("method", verify::method_cases());
    check.prove("texture", verify::texture_cases());
    if (mode != "--short") {
        const bool tiny = mode == "--tiny";
        time_method(check, tiny ? 16 : 512, tiny ? 2 : 100);
        time_maps(check, time_features(check, tiny ? 16 : 512),
                  tiny ? std::vector{3} : std::vector{8, 20, 50, 100, 200, 400});
        time_texture(check, tiny ? 16 : 512);
        time_filters(check, tiny ? 24 : 512);
    }
    return check.failures() == 0 ? 0 : 1;
}

}  // namespace
}  // namespace chasm::gpu_check

int main(int count, char** arguments) try {
    // The emulator's test runs all the code on --tiny inputs.
    const std::string_view mode = count > 1 ? arguments[1] : "";
    if (count > 2 || (count == 2 && mode != "--short" && mode != "--tiny")) {
        fmt::print(stderr, "usage: chasm-gpu-check [--short]\n");
        return 2;
    }
    return chasm::gpu_check::check_card(mode);
} catch (const std::exception& error) {
    fmt::print(stderr, "nothing was checked on a GPU: {}\n", error.what());
    return 1;
}
