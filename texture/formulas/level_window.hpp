#pragma once

// One window's features of gray levels, for the CPU and the GPU. Its voxels are sorted by level,
// and each matrix is then summed a level at a time. Levels are ranked as they first appear, through
// a hash table of the window's size, so neither time nor memory follows the image's range.
//
// A back end says what surrounds a place, in the way that suits it.

#include <cstddef>

#include "texture/formulas/sizes.hpp"
#include "texture/formulas/tones.hpp"
#include "texture/recipe.hpp"

namespace chasm::texture {

CHASM_SHARED int lowest_bit(unsigned bits) {
#ifdef __CUDA_ARCH__
    return __ffs(static_cast<int>(bits)) - 1;
#else
    return __builtin_ctz(bits);
#endif
}

/// |level − mean of the neighbors|, or -1 without any.
CHASM_SHARED float tone_difference(std::int32_t level, std::int32_t sum, std::int32_t neighbors) {
    const float difference = static_cast<float>(magnitude(level * neighbors - sum)) /
                             static_cast<float>(greater(neighbors, 1));
    return neighbors > 0 ? difference : -1.0F;
}

/// `Stride` windows interleave their working arrays, as a warp's threads do.
template <int Stride>
class LevelWindow {
public:
    template <class T>
    struct Array {
        T* first;

        CHASM_SHARED T& operator[](int index) const { return first[index * Stride]; }
    };
    using Places = Array<std::uint16_t>;

    CHASM_SHARED LevelWindow(const Recipe& recipe, std::byte* scratch, int lane)
        : recipe_(recipe), scratch_(scratch), lane_(lane) {}

    CHASM_SHARED void clear_scratch() const {
        for (int index = 0; index < 1 << recipe_.hash_bits; ++index) {
            table()[index] = 0;
        }
        for (int size = 0; size <= recipe_.places; ++size) {
            counts()[size] = earlier()[size] = 0;
        }
    }

    /// Ranks run from 1 to ranks(), and 0 stands for no voxel.
    CHASM_SHARED int ranks() const { return ranks_; }
    CHASM_SHARED int voxels() const { return voxels_; }
    CHASM_SHARED Places rank_at() const { return places_at(recipe_.scratch.rank_at); }
    CHASM_SHARED Array<std::int32_t> levels() const {
        return at<std::int32_t>(recipe_.scratch.levels);
    }
    /// The places of a rank lie in members() from ends()[rank - 1] up to ends()[rank].
    CHASM_SHARED Places ends() const { return places_at(recipe_.scratch.ends); }
    CHASM_SHARED Places members() const { return places_at(recipe_.scratch.members); }
    /// By size: the items of the level in hand, and those of the earlier levels.
    CHASM_SHARED Array<std::int32_t> counts() const {
        return at<std::int32_t>(recipe_.scratch.counts);
    }
    CHASM_SHARED Array<std::int32_t> earlier() const {
        return at<std::int32_t>(recipe_.scratch.earlier);
    }
    CHASM_SHARED Places steps() const { return places_at(recipe_.scratch.steps); }

    /// Starts a window. `level_at(place)` is negative where there is no voxel.
    template <class LevelAt>
    CHASM_SHARED void sort(const LevelAt& level_at) {
        const int places = recipe_.places;
        const int shift = 32 - recipe_.hash_bits;
        const int mask = (1 << recipe_.hash_bits) - 1;
        const Places slots = table();
        const Places sizes = ends();
        const Places rank_of = rank_at();
        const Array<std::int32_t> level_of = levels();
        const Places taken = listed();
        int count = 0;
        sizes[0] = 0;
        for (int place = 0; place < places; ++place) {
            const std::int32_t level = level_at(place);
            int rank = 0;
            if (level >= 0) {
                auto slot = static_cast<int>(static_cast<unsigned>(level) * 0x9e3779b1U >> shift);
                while ((rank = slots[slot]) != 0 && level_of[rank] != level) {
                    slot = (slot + 1) & mask;
                }
                if (rank == 0) {
                    taken[count] = slot;
                    slots[slot] = rank = ++count;
                    level_of[rank] = level;
                    sizes[rank] = 0;
                }
            }
            rank_of[place] = rank;
        }
        for (int place = 0; place < places; ++place) {
            ++sizes[rank_of[place]];
        }
        ranks_ = count;
        voxels_ = 0;
        for (int rank = 1; rank <= count; ++rank) {
            slots[taken[rank - 1]] = 0;
            voxels_ += sizes[rank];
            sizes[rank] = voxels_ - sizes[rank];
        }
        sizes[0] = voxels_;
        const Places sorted = members();
        for (int place = 0; place < places; ++place) {
            sorted[sizes[rank_of[place]]++] = place;
        }
        sizes[0] = 0;
    }

    /// For a back end that has filled levels(), ends() and members() itself.
    CHASM_SHARED void set_sorted(int ranks) {
        ranks_ = ranks;
        voxels_ = ends()[ranks];
    }

    CHASM_SHARED void put_histogram(const RowWriter& put) const {
        double weighted_logs = 0;
        double squares = 0;
        for (int rank = 1; rank <= ranks_; ++rank) {
            const int count = ends()[rank] - ends()[rank - 1];
            weighted_logs += recipe_.weighted_logs[count];
            squares += count * count;
        }
        put(of_values::entropy, (recipe_.weighted_logs[voxels_] - weighted_logs) / voxels_);
        put(of_values::uniformity, squares / (voxels_ * voxels_));
    }

    /// `equal_earlier(place)` has a bit for each earlier neighbor of the voxel's own level.
    template <class EqualEarlier>
    CHASM_SHARED void put_zones(const EqualEarlier& equal_earlier, const RowWriter& put) const {
        const Places parents = places_at(recipe_.scratch.parents);
        const Places sizes = places_at(recipe_.scratch.sizes);
        const auto root_of = [&](int place) {
            while (parents[place] != place) {
                place = parents[place] = parents[parents[place]];
            }
            return place;
        };
        for (int place = 0; place < recipe_.places; ++place) {
            unsigned links = recipe_.unjoined[equal_earlier(place)];
            int parent = place;
            if (links != 0) {
                parent = parents[place + recipe_.earlier_strides[lowest_bit(links)]];
                while ((links &= links - 1) != 0) {
                    const int own = root_of(parent);
                    const int other = root_of(place + recipe_.earlier_strides[lowest_bit(links)]);
                    parents[greater(own, other)] = parent = lesser(own, other);
                }
            }
            parents[place] = parent;
            sizes[place] = 1;
        }
        // A parent comes before its children, so one pass backwards leaves a size at roots alone.
        for (int place = recipe_.places - 1; place >= 0; --place) {
            const int size = sizes[place];
            sizes[place] = 0;
            sizes[parents[place]] += size;
        }
        put_sizes(
            [&](int rank, const auto& add) {
                for (int member = ends()[rank - 1], end = ends()[rank]; member < end; ++member) {
                    if (const int size = sizes[members()[member]]; size > 0) {
                        add(size);
                    }
                }
            },
            put);
    }

    /// For sizes that may be large. `for_each_size(rank, add)` calls `add(size)` for each item,
    /// or counts those of size 1 itself.
    template <class ForEachSize>
    CHASM_SHARED void put_sizes(const ForEachSize& for_each_size, const RowWriter& put) const {
        const Array<std::int32_t> count_of = counts();
        const Places sizes = listed();
        SizeSums<1> sums;
        int largest = 1;
        for (int rank = 1; rank <= ranks_; ++rank) {
            int found = 0;
            for_each_size(rank, [&](int size) {
                sizes[found] = size;
                found += count_of[size]++ == 0 && size > 1 ? 1 : 0;
            });
            take_count(1, sums);
            for (int index = 0; index < found; ++index) {
                largest = greater<int>(largest, sizes[index]);
                take_count(sizes[index], sums);
            }
            end_level(rank, sums);
        }
        finish(sums, largest, voxels_, put);
    }

    template <class DependenceAt>
    CHASM_SHARED void put_dependence(const DependenceAt& dependence_at,
                                     const RowWriter& put) const {
        const Places sizes = listed();
        for (int member = 0; member < voxels_; ++member) {
            sizes[member] = dependence_at(members()[member]);
        }
        put_counts(
            1,
            [&, count_of = counts()](int rank) {
                int largest = 0;
                for (int member = ends()[rank - 1], end = ends()[rank]; member < end; ++member) {
                    ++count_of[sizes[member]];
                    largest = greater<int>(largest, sizes[member]);
                }
                return largest;
            },
            put);
    }

    /// `difference_at(place)` is the voxel's tone_difference().
    template <class DifferenceAt>
    CHASM_SHARED void put_tones(const DifferenceAt& difference_at, const RowWriter& put) const {
        const Array<double> differences = at<double>(recipe_.scratch.differences);
        const Places voxels_of = listed();
        const Places rank_of = places_at(recipe_.scratch.parents);
        int found = 0;
        for (int rank = 1, member = 0; rank <= ranks_; ++rank) {
            int count = 0;
            double sum = 0;
            for (const int end = ends()[rank]; member < end; ++member) {
                const float difference = difference_at(members()[member]);
                count += difference >= 0 ? 1 : 0;
                sum += greater(difference, 0.0F);
            }
            rank_of[found] = rank;
            voxels_of[found] = count;
            differences[found] = sum;
            found += count > 0 ? 1 : 0;
        }
        const double origin = recipe_.origin;
        put_tone_features(
            found,
            [&](int index) {
                return Tone{origin + levels()[rank_of[index]],
                            static_cast<double>(voxels_of[index]), differences[index]};
            },
            recipe_.wants(Group::tones, of_tones::busyness, of_tones::busyness) ||
                recipe_.wants(Group::tones, of_tones::complexity, of_tones::complexity),
            put);
    }

    /// Puts into steps() those along which some line holds two voxels, and returns their number.
    /// Where none does, all give the same runs, and the first stands for them.
    template <class IsPresent>
    CHASM_SHARED int list_steps(const IsPresent& is_present) const {
        int count = 0;
        steps()[0] = 0;
        for (int step = 0; step < recipe_.step_count; ++step) {
            if (voxels_ == recipe_.places || has_line(step, is_present)) {
                steps()[count++] = step;
            }
        }
        return greater(count, 1);
    }

    /// For small sizes. `count(rank)` adds to counts(), and returns the largest size.
    template <class Count, class Put>
    CHASM_SHARED void put_counts(int directions, const Count& count, const Put& put) const {
        SizeSums<1> sums;
        int largest = 0;
        for (int rank = 1; rank <= ranks_; ++rank) {
            const int own = count(rank);
            for (int size = 1; size <= own; ++size) {
                take_count(size, sums);
            }
            largest = greater(largest, own);
            end_level(rank, sums);
        }
        finish(sums, largest, voxels_ * directions, put);
    }

    template <int Lanes>
    CHASM_SHARED void end_level(int rank, SizeSums<Lanes>& sums) const {
        const std::int32_t level = levels()[rank];
        sums.end_level(static_cast<double>(recipe_.origin) + level, level - levels()[1]);
    }

    /// The array that starts at that byte of the scratch.
    template <class T>
    CHASM_SHARED Array<T> at(int start) const {
        return {reinterpret_cast<T*>(scratch_ + start * Stride) + lane_};
    }

private:
    CHASM_SHARED Places places_at(int start) const { return at<std::uint16_t>(start); }
    CHASM_SHARED Places table() const { return places_at(recipe_.scratch.table); }
    CHASM_SHARED Places listed() const { return places_at(recipe_.scratch.listed); }

    template <class IsPresent>
    CHASM_SHARED bool has_line(int step, const IsPresent& is_present) const {
        const int stride = recipe_.step_strides[step];
        for (int member = 0; member < voxels_; ++member) {
            int place = members()[member];
            for (int room = recipe_.room[recipe_.room_at(place, step)]; room > 0; --room) {
                place += stride;
                if (is_present(place)) {
                    return true;
                }
            }
        }
        return false;
    }

    CHASM_SHARED void take_count(int size, SizeSums<1>& sums) const {
        const std::int32_t count = counts()[size];
        const std::int32_t before = earlier()[size];
        sums.add(0, {static_cast<double>(size), recipe_.inverse_squares[size],
                     static_cast<double>(count), recipe_.weighted_logs[count],
                     static_cast<double>(before)});
        earlier()[size] = before + count;
        counts()[size] = 0;
    }

    template <class Put>
    CHASM_SHARED void finish(const SizeSums<1>& sums, int largest, int voxels,
                             const Put& put) const {
        sums.finish(0, voxels, recipe_.weighted_logs[static_cast<int>(sums.items(0))], put);
        for (int size = 1; size <= largest; ++size) {
            earlier()[size] = 0;
        }
    }

    const Recipe& recipe_;
    std::byte* scratch_;
    int lane_;
    int ranks_ = 0;
    int voxels_ = 0;
};

}  // namespace chasm::texture
