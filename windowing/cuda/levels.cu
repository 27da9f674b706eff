#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"
#include "gpu/rows.hpp"
#include "windowing/cuda/card_levels.cuh"
#include "windowing/level_passes.hpp"

namespace chasm::windowing {
namespace cuda {
namespace {

/// Each gives the host one survey to join.
constexpr int most_survey_warps = 1024;

__global__ void finite_kernel(const double* values, std::int64_t count, std::uint8_t* region) {
    if (const std::int64_t at = gpu::global_thread_index(); at < count) {
        region[at] = std::isfinite(values[at]) ? region[at] : 0;
    }
}

__global__ void dilate_kernel(const std::uint8_t* from, std::uint8_t* to, std::int64_t count,
                              std::int64_t stride, int length, int reach,
                              std::int64_t first_block) {
    const std::int64_t at = gpu::global_thread_index(first_block);
    if (at < count) {
        const auto place = static_cast<int>(at / stride % length);
        const int last = lesser(reach, length - 1 - place);
        std::uint8_t found = from[at];
        for (int step = -lesser(reach, place); step <= last && found == 0; ++step) {
            found = from[at + step * stride];
        }
        to[at] = found;
    }
}

__global__ void survey_kernel(const double* values, std::int64_t count, const std::uint8_t* region,
                              const std::uint8_t* reached, Survey* surveys) {
    Survey own;
    for (std::int64_t at = gpu::global_thread_index(); at < count;
         at += std::int64_t{gridDim.x} * gpu::warp_size) {
        if (reached[at] != 0 && std::isfinite(values[at])) {
            own.include(values[at], region[at] != 0);
        }
    }
    const auto of_warp = [](Range range) {
        return Range{-gpu::warp_max(-range.low), gpu::warp_max(range.high)};
    };
    own = {of_warp(own.region), of_warp(own.reached), of_warp(own.fractions)};
    if (gpu::thread_index() == 0) {
        surveys[gpu::block_index()] = own;
    }
}

__global__ void levels_kernel(const double* values, std::int64_t count, const std::uint8_t* reached,
                              const LevelMap map, std::int32_t* levels) {
    if (const std::int64_t at = gpu::global_thread_index(); at < count) {
        levels[at] = reached[at] != 0 && std::isfinite(values[at])
                         ? static_cast<std::int32_t>(map(values[at]))
                         : no_level;
    }
}

/// Uploads the values, and leaves the levels on the card for the mappers.
class CardPasses final : public LevelPasses {
public:
    CardPasses(const Volume<double>& image, Index3 reach, LevelImage& result,
               const std::shared_ptr<gpu::Resources>& resources)
        : result_(result),
          reach_(reach),
          count_(voxel_count(result.region.size())),
          kept_(
              std::make_shared<CardLevels>(resources, result.region.box(), gpu::Stay::for_a_step)),
          values_(*resources, count_, gpu::Stay::for_a_step),
          masks_(*resources, 2 * count_, gpu::Stay::for_a_step),
          surveys_(*resources, std::min<std::int64_t>(divide_up(count_, 8 * gpu::warp_size),
                                                      most_survey_warps)),
          reached_(kept_->region.data()),
          stream_(*resources) {
        upload_box(values_.data(), image, {result.start, result.region.size()}, stream_);
        upload_box(kept_->region.data(), result.region, result.region.box(), stream_);
    }

    Survey survey() override {
        const gpu::LaunchShape each = gpu::thread_for_each(count_);
        gpu::launch(finite_kernel, each, stream_, values_.data(), count_, kept_->region.data());
        const Index3 size = result_.region.size();
        std::int64_t stride = 1;
        for (int axis = 0; axis < 3; stride *= size[axis++]) {
            if (reach_[axis] > 0) {
                std::uint8_t* next = masks_.data() + (reached_ == masks_.data() ? count_ : 0);
                gpu::launch_in_parts(dilate_kernel, each, each.threads * (100 + 20 * reach_[axis]),
                                     stream_, reached_, next, count_, stride, size[axis],
                                     reach_[axis]);
                reached_ = next;
            }
        }
        gpu::launch(survey_kernel, {static_cast<std::int64_t>(surveys_.size()), gpu::warp_size},
                    stream_, values_.data(), count_, kept_->region.data(), reached_,
                    surveys_.data());
        Survey all;
        for (const Survey& part : surveys_.read(surveys_.size(), stream_)) {
            all.include(part);
        }
        return all;
    }

    void assign(const LevelMap& map) override {
        gpu::launch(levels_kernel, gpu::thread_for_each(count_), stream_, values_.data(), count_,
                    reached_, map, kept_->levels.data());
        stream_.download(result_.levels.values().data(), kept_->levels.data(), count_);
        stream_.download(result_.region.values().data(), kept_->region.data(), count_);
        stream_.wait();
        result_.on_card = kept_;
    }

private:
    LevelImage& result_;
    Index3 reach_;
    std::int64_t count_;
    std::shared_ptr<CardLevels> kept_;
    gpu::Buffer<double> values_;
    gpu::Buffer<std::uint8_t> masks_;
    gpu::Buffer<Survey> surveys_;
    const std::uint8_t* reached_;
    gpu::Stream stream_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<LevelPasses> passes_on_card(const Volume<double>& image, Index3 reach,
                                            LevelImage& result, const Execution& execution) {
    return gpu::if_it_fits([&] {
        return std::make_unique<cuda::CardPasses>(image, reach, result,
                                                  gpu::resources_for(execution));
    });
}

}  // namespace chasm::windowing
