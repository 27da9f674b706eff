#pragma once

// The rows of the GPU check's table.

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <functional>

#include "core/host_device.hpp"
#include "core/parallel.hpp"
#include "gpu/resources.hpp"
#include "verify/same_bits.hpp"

namespace chasm::gpu_check {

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
        const std::size_t step = brief_ ? std::min<std::size_t>(divide_up(cases.size(), 12), 7) : 1;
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

    /// Times the same work again with each other value of a launch parameter.
    template <class T>
    void sweep(const std::string& name, const char* parameter, int gpu::Tuning::* field,
               const std::vector<int>& values,
               const std::function<void(const Execution&, std::vector<T>&)>& compute) {
        int& value = gpu_.resources()->tuning.*field;
        const int usual = value;
        for (const int other : values) {
            value = other;
            time(fmt::format("{}, with {} {} for {}", name, parameter, other, usual), compute);
        }
        value = usual;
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

/// The whole method on a slice of that side, step by step.
void time_method(Check& check, int side, int epochs);

}  // namespace chasm::gpu_check
