#include "som/engine.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "core/parallel.hpp"
#include "som/cpu/batch.hpp"
#include "som/cpu/leads.hpp"
#include "som/cpu/online.hpp"
#include "som/cpu/search.hpp"

namespace chasm::som {
namespace cpu {
namespace {

class CpuEngine final : public Engine {
public:
    CpuEngine(const Problem& problem, int threads)
        : problem_(problem),
          lattice_(problem.settings.lattice),
          line_length_(problem.features + 1),
          threads_(threads),
          workers_(threads),
          distance_totals_(problem.settings.epochs + 1) {
        // With many units, a copy for each thread takes much memory, and atomics rarely collide.
        constexpr std::int64_t max_copied_sums = 4 << 20;
        sharing_ = threads > 1 && sum_count() * threads > max_copied_sums ? Sharing::shared
                                                                          : Sharing::exclusive;
    }

    std::int64_t reserve(std::int64_t samples) override {
        return std::min<std::int64_t>(samples, UINT32_MAX);
    }

    void allow_memory(std::int64_t bytes) override { spare_bytes_ = bytes; }

    void load(std::span<const float> rows, Reuse reuse) override {
        rows_ = rows;
        reuse_ = reuse;
        arranged_ = false;
        leads_.reset();
    }

    void set_weights(std::span<const float> weights) override {
        weights_.assign(weights.begin(), weights.end());
    }
    std::vector<float> weights() override { return weights_; }

    void clear_sums() override {
        // With leads, only the samples whose winner changes are moved.
        for (int copy = 0; copy < sum_copies() && !leads_; ++copy) {
            workers_[copy].sums.assign(sum_count(), 0);
        }
    }

    void accumulate(int pass) override {
        const bool led = leads_.has_value();
        if (pass == first_led_pass - 1 && can_keep_leads()) {
            leads_.emplace(groups_, weights_, threads_);
        }
        const auto add = [&](std::int64_t group, const GroupMatches& matches, int worker) {
            std::int32_t* winners = leads_ ? &leads_->winners[group * group_size] : nullptr;
            workers_[worker].total +=
                add_to_sums(problem_, groups_, group, matches, led ? winners : nullptr, sharing_,
                            workers_[worker % sum_copies()].sums.data());
            std::copy_n(matches.winner.begin(), winners != nullptr ? group_size : 0, winners);
        };
        led ? search_with_leads(add) : search(Wanted::winner, add);
        distance_totals_[pass] += take_total();
    }

    void update_from_sums(double radius) override {
        const Smoother smoother{table_for(radius)};
        double* sums = at_least(real_sums_, sum_count());
        for_lines(lattice_.units(), [&](int begin, int end) {
            for (std::int64_t at = begin * line_length_; at < end * line_length_; ++at) {
                sums[at] = static_cast<double>(merged_sum(at));
            }
        });
        double* smoothed = at_least(smoothed_, smoother.row_smoothed_lines() * line_length_);
        for_lines(smoother.row_smoothed_lines(), [&](int begin, int end) {
            smooth_rows(smoother, problem_.features + 1, sums, begin, end, smoothed);
        });
        for_lines(lattice_.units(), [&](int begin, int end) {
            update_units(problem_, smoother, smoother.separable() ? smoothed : sums, begin, end,
                         weights_.data());
        });
    }

    void present(const Shuffle& order, double radius, double learning_rate) override {
        present_samples(problem_, rows_, order, table_for(radius), learning_rate, weights_);
    }

    std::vector<std::int64_t> hits() override {
        std::vector<std::int64_t> result(lattice_.units());
        for (int unit = 0; unit < lattice_.units(); ++unit) {
            result[unit] = merged_sum(unit * line_length_ + problem_.features);
        }
        return result;
    }

    std::vector<double> distance_totals() override {
        return from_fixed(distance_totals_, problem_.scales.back());
    }

    void find_winners(std::span<std::int32_t> winners) override {
        search(Wanted::winner,
               [&](std::int64_t group, const GroupMatches& matches, int /*worker*/) {
                   int lane = 0;
                   for (const std::uint32_t sample : groups_.members(group)) {
                       winners[sample] = matches.winner[lane++];
                   }
               });
    }

    std::int64_t count_topographic_errors() override {
        search(Wanted::runner_up, [&](std::int64_t group, const GroupMatches& matches, int worker) {
            for (std::size_t lane = 0; lane < groups_.members(group).size(); ++lane) {
                workers_[worker].total +=
                    lattice_.adjacent(matches.winner[lane], matches.runner_up[lane]) ? 0 : 1;
            }
        });
        return take_total();
    }

private:
    struct alignas(64) Worker {
        SearchScratch scratch;
        AlignedVector<std::int64_t> sums;
        std::int64_t total = 0;
    };

    /// In the first epochs, units move too far for leads to last.
    static constexpr int first_led_pass = 4;

    bool can_keep_leads() const {
        return reuse_ == Reuse::often && groups_.has_balls() &&
               problem_.settings.mode == Mode::batch &&
               problem_.settings.epochs >= 3 * first_led_pass &&
               Leads::bytes_for(groups_.samples(), problem_.features, lattice_.units()) <=
                   spare_bytes_;
    }

    template <class Visit>
    void search_with_leads(const Visit& visit) {
        leads_->follow(weights_);
        std::atomic<std::int64_t> compared = 0;
        parallel_for(groups_.roots(), threads_, [&](std::int64_t root, int worker) {
            compared += search_by_leads(groups_, root, *leads_, workers_[worker].scratch,
                                        [&](std::int64_t group, const GroupMatches& matches) {
                                            visit(group, matches, worker);
                                        });
        });
        // Where units keep moving far for the samples' spread, the balls do better.
        poor_passes_ =
            3 * compared > std::ssize(leads_->slips) * lattice_.units() ? poor_passes_ + 1 : 0;
        if (poor_passes_ > 4) {
            leads_.reset();
        }
    }

    std::int64_t sum_count() const { return lattice_.units() * line_length_; }
    int sum_copies() const { return sharing_ == Sharing::shared ? 1 : threads_; }

    std::int64_t merged_sum(std::int64_t at) const {
        std::int64_t sum = 0;
        for (int copy = 0; copy < sum_copies(); ++copy) {
            sum += workers_[copy].sums[at];
        }
        return sum;
    }

    std::int64_t take_total() {
        std::int64_t total = 0;
        for (Worker& worker : workers_) {
            total += std::exchange(worker.total, 0);
        }
        return total;
    }

    template <class Work>
    void for_lines(int lines, const Work& work) const {
        parallel_ranges(lines, 64, threads_,
                        [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                            work(static_cast<int>(begin), static_cast<int>(end));
                        });
    }

    NeighborhoodTable table_for(double radius) {
        NeighborhoodTable table{lattice_, problem_.settings.neighborhood, radius, nullptr};
        table.values = at_least(table_values_, table.size());
        for (int entry = 0; entry < table.size(); ++entry) {
            table.fill(entry);
        }
        return table;
    }

    template <class Visit>
    void search(Wanted wanted, const Visit& visit) {
        const Distance distance = problem_.settings.distance;
        if (!std::exchange(arranged_, true)) {
            // Building the tree costs about as much as one plain search of 1,500 units.
            const int searches = reuse_ == Reuse::often ? problem_.settings.epochs + 2 : 1;
            const bool repays = distance == Distance::euclidean &&
                                std::int64_t{searches} * lattice_.units() >= 2000;
            groups_.arrange(rows_, problem_.features,
                            repays ? Arrangement::by_similarity : Arrangement::as_given, threads_);
        }
        all_units_.take_all(weights_, problem_.features);
        const Search request{groups_, weights_, all_units_, distance, wanted};
        parallel_for(groups_.roots(), threads_, [&](std::int64_t root, int worker) {
            search_root(request, root, workers_[worker].scratch,
                        [&](std::int64_t group, const GroupMatches& matches) {
                            visit(group, matches, worker);
                        });
        });
    }

    Problem problem_;
    Lattice lattice_;
    std::int64_t line_length_;
    int threads_;
    Sharing sharing_;
    std::span<const float> rows_;
    Reuse reuse_ = Reuse::once;
    bool arranged_ = false;
    SampleGroups groups_;
    std::int64_t spare_bytes_ = 0;
    std::optional<Leads> leads_;
    int poor_passes_ = 0;
    std::vector<float> weights_;
    UnitSet all_units_;
    std::vector<Worker> workers_;
    std::vector<std::int64_t> distance_totals_;
    AlignedVector<double> table_values_, real_sums_, smoothed_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Engine> make_cpu_engine(const Problem& problem, int threads) {
    return std::make_unique<cpu::CpuEngine>(problem, threads);
}

}  // namespace chasm::som
