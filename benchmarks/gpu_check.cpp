// Proves and times the CUDA back end on a card. It makes its own inputs. Usage: [--short]
// The short mode checks every few cases and times nothing, to suit compute-sanitizer.

#include <fmt/format.h>

#include <chrono>
#include <functional>

#include "core/parallel.hpp"
#include "core/simd.hpp"
#include "core/version.hpp"
#include "filters/similarity.hpp"
#include "gpu/context.hpp"
#include "haralick/maps.hpp"
#include "som/scaling.hpp"
#include "verify/feature_cases.hpp"
#include "verify/filter_cases.hpp"
#include "verify/same_bits.hpp"
#include "verify/self_check.hpp"
#include "verify/som_cases.hpp"

namespace chasm {
namespace {

template <class Work>
double seconds_for(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class Check {
public:
    Check(const GpuContext& gpu, bool brief) : gpu_(gpu), brief_(brief) {}

    int failures() const { return failures_; }

    template <class Case>
    void prove(const char* name, const std::vector<Case>& cases) {
        const std::size_t step = brief_ ? 7 : 1;
        row(fmt::format("{} {} cases", divide_up(cases.size(), step), name), [&] {
            for (std::size_t at = 0; at < cases.size(); at += step) {
                check_same_bits_as_cpu(cases[at], cuda_);
            }
            return std::string(" | | |");
        });
    }

    /// `compute(execution, result)` must fill a result of the same size on both back ends.
    template <class T>
    void time(const std::string& name,
              const std::function<void(const Execution&, std::vector<T>&)>& compute) {
        row(name, [&] {
            std::vector<T> on_cpu;
            std::vector<T> on_card;
            const double cpu = best_of([&] { compute(cpu_, on_cpu); });
            double kernels = INFINITY;
            const double card = best_of([&] { compute(cuda_, on_card); });
            for (int run = 0; run < (card < 0.5 ? 3 : 1); ++run) {
                kernels =
                    std::min(kernels, gpu_.seconds_in_kernels([&] { compute(cuda_, on_card); }));
            }
            verify::require_same_bits("the result", on_card, on_cpu);
            return fmt::format("{:.3f} | {:.3f} | {:.3f} | {:.1f}", 1000 * cpu, 1000 * card,
                               1000 * kernels, cpu / card);
        });
    }

private:
    static double best_of(const std::function<void()>& work) {
        double best = seconds_for(work);
        for (int run = 1; run < 4 && best < 0.5; ++run) {
            best = std::min(best, seconds_for(work));
        }
        return best;
    }

    void row(const std::string& name, const std::function<std::string()>& cells) {
        try {
            fmt::print("| {} | {} | same |\n", name, cells());
        } catch (const Error& error) {
            fmt::print("| {} | | | | | FAILED: {} |\n", name, error.what());
            ++failures_;
        }
        static_cast<void>(std::fflush(stdout));
    }

    const GpuContext& gpu_;
    bool brief_;
    Execution cpu_{Backend::cpu, available_threads()};
    Execution cuda_ = gpu_.execution(available_threads());
    int failures_ = 0;
};

/// Returns the features at window 5.
std::vector<float> time_features(Check& check, int side) {
    std::vector<float> samples;
    for (const bool cube : {false, true}) {
        const Volume<double> image = verify::make_image(
            verify::Pattern::ct_like,
            cube ? Index3{side / 8, side / 8, side / 8} : Index3{side, side, 1}, 0);
        const haralick::LevelImage levels =
            haralick::assign_levels(image, Mask(image.size(), 1), {}, {});
        for (const int window :
             cube ? std::vector{3, 5, 7} : std::vector{3, 5, 7, 9, 11, 15, 19, 23, 27, 31}) {
            haralick::Settings settings{
                window, 1, cube ? haralick::WindowShape::cube : haralick::WindowShape::xy};
            settings.steps = all_steps(settings.shape);
            check.time<float>(
                fmt::format("features, {}D, window {}", cube ? 3 : 2, window),
                [&](const Execution& execution, std::vector<float>& rows) {
                    rows.resize(voxel_count(image.size()) * settings.features.size());
                    make_feature_mapper(levels, settings, execution)->compute(image.box(), rows);
                });
            samples = !cube && window == 5
                          ? compute_features(levels, settings, {Backend::cpu, available_threads()})
                          : samples;
        }
    }
    return samples;
}

void time_maps(Check& check, std::vector<float> samples, const std::vector<int>& sides) {
    const som::SampleView view(samples, 16);
    som::fit_scaling(view, som::ScalingMethod::zscore, 1).apply(samples, 1);
    const auto add = [&](int side, int epochs, som::Mode mode) {
        som::Settings settings;
        settings.lattice = {side, side};
        settings.epochs = epochs;
        settings.mode = mode;
        check.time<float>(fmt::format("SOM, {0} x {0}, {1} {2} epochs", side, epochs,
                                      mode == som::Mode::batch ? "batch" : "online"),
                          [&](const Execution& execution, std::vector<float>& weights) {
                              weights = som::train(view, settings, execution).weights;
                          });
    };
    for (const int side : sides) {
        add(side, side <= 50 ? 100 : 1000 / side, som::Mode::batch);
    }
    add(sides.front(), 1, som::Mode::online);
}

void time_filters(Check& check, int side) {
    const Volume<double> image =
        verify::make_image(verify::Pattern::ct_like, {4 * side, 4 * side, 1}, 0);
    const haralick::LevelImage levels = haralick::assign_levels(
        image, Mask(image.size(), 1), {haralick::LevelMode::bin_count, 0, 0, false, 100}, {});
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
    if (mode != "--short") {
        const bool tiny = mode == "--tiny";
        time_maps(check, time_features(check, tiny ? 16 : 512),
                  tiny ? std::vector{3} : std::vector{20, 50, 100, 200, 400});
        time_filters(check, tiny ? 24 : 512);
    }
    return check.failures() == 0 ? 0 : 1;
}

}  // namespace
}  // namespace chasm

int main(int count, char** arguments) try {
    // The emulator's test runs all the code on --tiny inputs.
    const std::string_view mode = count > 1 ? arguments[1] : "";
    if (count > 2 || (count == 2 && mode != "--short" && mode != "--tiny")) {
        fmt::print(stderr, "usage: chasm-gpu-check [--short]\n");
        return 2;
    }
    return chasm::check_card(mode);
} catch (const std::exception& error) {
    fmt::print(stderr, "nothing was checked on a GPU: {}\n", error.what());
    return 1;
}
