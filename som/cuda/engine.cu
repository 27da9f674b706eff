#include "som/engine.hpp"

#include <algorithm>
#include <optional>

#include "core/parallel.hpp"
#include "gpu/algorithms.cuh"
#include "gpu/rows.hpp"
#include "som/cuda/screen.cuh"

namespace chasm::som {
namespace cuda {
namespace {

/// Room for loaded samples and their matches.
struct SampleStore {
    SampleStore() = default;
    SampleStore(gpu::Resources& resources, std::int64_t count, int features)
        : samples(resources, round_up(count, sample_lanes) * features),
          winners(resources, count),
          topographic_errors(resources, count),
          ranks(resources, count) {}

    gpu::Buffer<float> samples;
    gpu::Buffer<std::int32_t> winners;
    gpu::Buffer<std::int32_t> topographic_errors;
    gpu::Buffer<float> ranks;
};

/// Where a piece of the samples waits on its way to the device.
struct Staging {
    gpu::PinnedBuffer<float> host;
    gpu::Buffer<float> device;
    gpu::Event arrived{cudaEventDisableTiming};
    gpu::Event unloaded{cudaEventDisableTiming};
};

/// Samples, weights and sums stay on the device: an epoch only queues kernels.
class CudaEngine final : public Engine {
public:
    CudaEngine(const Problem& problem, const Execution& execution)
        : resources_(gpu::resources_for(execution)),
          threads_(execution.threads),
          problem_(problem),
          lattice_(problem.settings.lattice),
          stored_features_(screens() ? Screen::features_to_store(problem.features)
                                     : problem.features),
          line_length_(problem.features + 1),
          weights_(*resources_,
                   std::int64_t{round_up(lattice_.units(), unit_lanes)} * stored_features_),
          sums_(*resources_, lattice_.units() * line_length_),
          distance_totals_(*resources_, problem.settings.epochs + 1),
          table_values_(*resources_, table(1).size()),
          smoothed_(*resources_,
                    std::max(Smoother{table(1)}.row_smoothed_lines(), 1) * line_length_) {
        scales_ = {problem.scales, stream_};
        stream_.zero(distance_totals_.data(), distance_totals_.size());
        if (screens()) {
            screen_.emplace(*resources_, lattice_.units(), stored_features_);
        }
    }

    std::int64_t reserve(std::int64_t samples) override {
        samples = std::min(samples, most_that_fit_);
        while (samples > static_cast<std::int64_t>(store_.winners.size())) {
            stream_.wait();
            store_ = {};
            stagings_.clear();
            try {
                allocate(samples);
            } catch (const gpu::OutOfMemory&) {
                if (samples <= sample_lanes) {
                    throw;
                }
                samples = most_that_fit_ = round_up(samples / 2, sample_lanes);
            }
        }
        return samples;
    }

    /// Two staging buffers take turns on a stream of their own, so that filling one, copying the
    /// other and the kernels of the last chunk overlap.
    void load(std::span<const float> rows, Reuse /*reuse*/) override {
        const std::int64_t features = problem_.features;
        sample_count_ = std::ssize(rows) / features;
        has_winners_ = false;
        for (std::int64_t first = 0; first < sample_count_; first += staging_samples_) {
            const std::int64_t count = std::min(staging_samples_, sample_count_ - first);
            Staging& staging = stagings_[next_staging_];
            next_staging_ = 1 - next_staging_;
            staging.unloaded.wait();
            parallel_copy(rows.subspan(first * features, count * features), staging.host.data(),
                          threads_);
            copies_.upload(staging.device.data(), staging.host.data(), count * features);
            staging.arrived.record(copies_);
            staging.arrived.hold_up(stream_);
            launch_interleave(state(), staging.device.data(), first, count, stream_);
            staging.unloaded.record(stream_);
        }
    }

    bool load_from(const gpu::Rows& rows, std::int64_t first, std::int64_t count) override {
        sample_count_ = count;
        has_winners_ = false;
        launch_interleave(state(), rows.row(first), 0, count, stream_);
        stream_.wait();
        return true;
    }

    void set_weights(std::span<const float> weights) override {
        std::vector<float> interleaved(weights_.size());
        for (std::int64_t at = 0; at < std::ssize(weights); ++at) {
            interleaved[place_of(at)] = weights[at];
        }
        stream_.upload(weights_.data(), interleaved.data(), interleaved.size());
        stream_.wait();
    }

    std::vector<float> weights() override {
        const std::vector<float> interleaved = weights_.read(weights_.size(), stream_);
        std::vector<float> result(std::int64_t{lattice_.units()} * problem_.features);
        for (std::int64_t at = 0; at < std::ssize(result); ++at) {
            result[at] = interleaved[place_of(at)];
        }
        return result;
    }

    void clear_sums() override { stream_.zero(sums_.data(), sums_.size()); }

    /// The card has this pass to work on while the host reports the epoch and queues the next.
    void accumulate(int pass) override {
        stepped_.record(stream_);
        search(matches());
        launch_sums(state(), matches(), sums_.data(), distance_totals_.data() + pass, stream_);
        stepped_.wait();
    }

    void update_from_sums(double radius) override {
        launch_fill_table(table(radius, table_values_.data()), stream_);
        launch_update(state(), {table(radius, table_values_.data())}, sums_.data(),
                      smoothed_.data(), stream_);
    }

    void present(const Shuffle& order, double radius, double learning_rate) override {
        launch_fill_table(table(radius, table_values_.data()), stream_);
        launch_online(state(), order, table(radius, table_values_.data()), learning_rate, stream_);
    }

    std::vector<std::int64_t> hits() override {
        const std::vector<Sum> sums = sums_.read(sums_.size(), stream_);
        std::vector<std::int64_t> result(lattice_.units());
        for (int unit = 0; unit < lattice_.units(); ++unit) {
            result[unit] = static_cast<std::int64_t>(sums[unit * line_length_ + problem_.features]);
        }
        return result;
    }

    std::vector<double> distance_totals() override {
        const std::vector<Sum> totals = distance_totals_.read(distance_totals_.size(), stream_);
        return from_fixed({totals.begin(), totals.end()}, problem_.scales.back());
    }

    void find_winners(std::span<std::int32_t> winners) override {
        search(matches());
        stream_.download(winners.data(), store_.winners.data(), sample_count_);
        stream_.wait();
    }

    std::int64_t count_topographic_errors() override {
        Matches with_errors = matches();
        with_errors.topographic_errors = store_.topographic_errors.data();
        search(with_errors);
        return gpu::sum(with_errors.topographic_errors, sample_count_, stream_);
    }

private:
    bool screens() const {
        return Screen::suits(problem_.settings, problem_.features, *resources_);
    }

    void search(const Matches& matches) {
        if (screen_) {
            screen_->launch_search(state(), matches, has_winners_, stream_);
        } else {
            launch_search(state(), matches, stream_);
        }
        has_winners_ = true;
    }

    void allocate(std::int64_t samples) {
        const int features = problem_.features;
        staging_samples_ =
            round_up(std::min<std::int64_t>(samples, (1 << 20) / features), sample_lanes);
        // Held for a moment, so that the samples leave room for Thrust's scratch memory.
        const gpu::Buffer<std::byte> headroom(*resources_, 1 << 16);
        std::vector<Staging> stagings(2);
        for (Staging& staging : stagings) {
            staging.device.reserve(*resources_, staging_samples_ * features);
            staging.host.reserve(*resources_, staging_samples_ * features);
        }
        store_ = SampleStore(*resources_, samples, stored_features_);
        stagings_ = std::move(stagings);
    }

    std::int64_t place_of(std::int64_t at) const {
        return interleaved_index(at / problem_.features, static_cast<int>(at % problem_.features),
                                 stored_features_, unit_lanes);
    }
    State state() const {
        return {lattice_,      problem_.settings.distance, problem_.features, stored_features_,
                sample_count_, store_.samples.data(),      weights_.data(),   scales_.data()};
    }
    Matches matches() const { return {store_.winners.data(), store_.ranks.data(), nullptr}; }
    NeighborhoodTable table(double radius, double* values = nullptr) const {
        return {lattice_, problem_.settings.neighborhood, radius, values};
    }

    std::shared_ptr<gpu::Resources> resources_;
    int threads_;
    Problem problem_;
    Lattice lattice_;
    int stored_features_;
    std::int64_t line_length_;
    gpu::Buffer<float> weights_;
    gpu::Buffer<Sum> sums_;
    gpu::Buffer<Sum> distance_totals_;
    gpu::Buffer<double> table_values_;
    gpu::Buffer<double> smoothed_;
    gpu::Buffer<double> scales_;
    std::optional<Screen> screen_;
    SampleStore store_;
    bool has_winners_ = false;
    std::int64_t most_that_fit_ = INT64_MAX;
    std::int64_t sample_count_ = 0;
    std::vector<Staging> stagings_;
    std::int64_t staging_samples_ = 0;
    int next_staging_ = 0;
    gpu::Event stepped_{cudaEventDisableTiming};
    gpu::Stream copies_{*resources_};
    gpu::Stream stream_{*resources_};
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Engine> make_cuda_engine(const Problem& problem, const Execution& execution) {
    return std::make_unique<cuda::CudaEngine>(problem, execution);
}

}  // namespace chasm::som
