// A small window as a mask of bits for each level. Vectors compare all its voxels with a level at
// once, and a zone grows by shifts. That gives what LevelWindow does, without its chains of stores
// and loads. Highway's targets each include this file.

#if defined(CHASM_TEXTURE_LEVEL_MASKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHASM_TEXTURE_LEVEL_MASKS_INL
#undef CHASM_TEXTURE_LEVEL_MASKS_INL
#else
#define CHASM_TEXTURE_LEVEL_MASKS_INL
#endif

#include <hwy/highway.h>

#include <bit>
#include <cstring>

#include "texture/cpu/tile.hpp"
#include "texture/formulas/level_window.hpp"

HWY_BEFORE_NAMESPACE();
namespace chasm::texture::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ByteTag = hn::CappedTag<std::uint8_t, 64>;
inline constexpr int byte_lanes = static_cast<int>(hn::MaxLanes(ByteTag{}));

/// For windows of up to 64·Words places, in a tile that has bytes.
template <int Words>
class LevelMasks {
public:
    LevelMasks(const Recipe& recipe, const Tile& tile, LevelWindow<1>& window)
        : recipe_(recipe), tile_(tile), window_(window) {
        bytes_.fill(no_byte);
        int place = 0;
        for_each_voxel({{}, recipe.window}, [&](Index3 at) HWY_ATTR {
            for (int axis = 0; axis < 3; ++axis) {
                const std::uint64_t bit = std::uint64_t{1} << place % 64;
                has_earlier_[axis][place / 64] |= at[axis] > 0 ? bit : 0;
                has_later_[axis][place / 64] |= at[axis] < recipe.window[axis] - 1 ? bit : 0;
            }
            ++place;
        });
    }

    bool is_present(int place) const { return bytes_[place] != no_byte; }

    /// As LevelWindow::sort(), but for rank_at(). Without `with_members`, for those too.
    void sort(int corner, bool with_members) {
        copy_window(corner);
        Bits left = places_of(no_byte);
        for (std::uint64_t& word : left) {
            word = ~word;
        }
        std::uint16_t* members = &window_.members()[0];
        int ranks = 0;
        int voxels = 0;
        window_.ends()[0] = 0;
        for (int word = 0; word < Words; ++word) {
            while (left[word] != 0) {
                const std::uint8_t level = bytes_[64 * word + std::countr_zero(left[word])];
                const Bits own = masks_[++ranks] = places_of(level);
                CHASM_UNROLL
                for (int part = 0; part < Words; ++part) {
                    left[part] ^= own[part];
                    if (with_members) {
                        list(own[part], 64 * part, members + voxels);
                    }
                    voxels += std::popcount(own[part]);
                }
                window_.levels()[ranks] = tile_.lowest + level;
                window_.ends()[ranks] = voxels;
            }
        }
        window_.set_sorted(ranks);
    }

    void put_zones(const RowWriter& put) const {
        window_.put_sizes(
            [&](int rank, const auto& add) HWY_ATTR {
                Bits left = masks_[rank];
                window_.counts()[1] = take_lone_voxels(left);
                for (int word = 0; word < Words; ++word) {
                    while (left[word] != 0) {
                        add(take_zone(word, left));
                    }
                }
            },
            put);
    }

private:
    using Bits = std::array<std::uint64_t, Words>;

    HWY_INLINE void copy_window(int corner) {
        const int side = recipe_.window.x;
        const int places = recipe_.places;
        const std::uint8_t* cells = &tile_.bytes[corner];
        const int* cell_at = tile_.cell_at.data();
        for (int place = 0; place < places; place += side) {
            std::memcpy(&bytes_[place], cells + cell_at[place], widest_masked_side);
        }
        std::memset(&bytes_[places], no_byte, widest_masked_side);
    }

    HWY_INLINE Bits places_of(std::uint8_t level) const {
        Bits bits{};
        CHASM_UNROLL
        for (int first = 0; first < 64 * Words; first += byte_lanes) {
            std::uint64_t own = 0;
            hn::StoreMaskBits(ByteTag{},
                              hn::Load(ByteTag{}, &bytes_[first]) == hn::Set(ByteTag{}, level),
                              reinterpret_cast<std::uint8_t*>(&own));
            bits[first / 64] |= own << first % 64;
        }
        return bits;
    }

    /// Eight at a time, which spares most branches. It writes past the last.
    HWY_INLINE static void list(std::uint64_t bits, int first, std::uint16_t* places) {
        do {
            CHASM_UNROLL
            for (int index = 0; index < 8; ++index, bits &= bits - 1) {
                *places++ = first + std::countr_zero(bits);
            }
        } while (bits != 0);
    }

    /// Adds to `near` the places next to some along an axis.
    HWY_INLINE Bits widened(const Bits& near, const Bits& bits, int axis, int stride) const {
        Bits wider;
        CHASM_UNROLL
        for (int word = 0; word < Words; ++word) {
            const std::uint64_t up =
                bits[word] << stride | (word > 0 ? bits[word - 1] >> (64 - stride) : 0);
            const std::uint64_t down =
                bits[word] >> stride | (word + 1 < Words ? bits[word + 1] << (64 - stride) : 0);
            wider[word] =
                near[word] | (up & has_earlier_[axis][word]) | (down & has_later_[axis][word]);
        }
        return wider;
    }

    /// The places that touch some.
    HWY_INLINE Bits around(const Bits& bits) const {
        Bits near{};
        const auto with_own = [&]() HWY_ATTR {
            Bits both;
            std::ranges::transform(near, bits, both.begin(), std::bit_or());
            return both;
        };
        const int side = recipe_.window.x;
        near = widened(near, bits, 0, 1);
        near = widened(near, with_own(), 1, side);
        return recipe_.window.z > 1 ? widened(near, with_own(), 2, side * side) : near;
    }

    /// Removes the zones of one voxel, which are most, and returns their number.
    HWY_INLINE int take_lone_voxels(Bits& left) const {
        const Bits near = around(left);
        int count = 0;
        CHASM_UNROLL
        for (int word = 0; word < Words; ++word) {
            count += std::popcount(left[word] & ~near[word]);
            left[word] &= near[word];
        }
        return count;
    }

    /// Removes the zone of the first voxel in a word, and returns its size.
    HWY_INLINE int take_zone(int first_word, Bits& left) const {
        Bits front;
        CHASM_UNROLL
        for (int word = 0; word < Words; ++word) {
            front[word] = word == first_word ? left[word] & -left[word] : 0;
        }
        for (int size = 0;;) {
            std::uint64_t any_left = 0;
            CHASM_UNROLL
            for (int word = 0; word < Words; ++word) {
                size += std::popcount(front[word]);
                any_left |= left[word] ^= front[word];
            }
            if (any_left == 0) {
                return size;
            }
            front = around(front);
            std::uint64_t any = 0;
            CHASM_UNROLL
            for (int word = 0; word < Words; ++word) {
                any |= front[word] &= left[word];
            }
            if (any == 0) {
                return size;
            }
        }
    }

    const Recipe& recipe_;
    const Tile& tile_;
    LevelWindow<1>& window_;
    alignas(64) std::array<std::uint8_t, 64 * Words + widest_masked_side> bytes_;
    /// By rank.
    std::array<Bits, no_byte + 1> masks_;
    /// Along each axis, the places that have a neighbor on that side.
    std::array<Bits, 3> has_earlier_{};
    std::array<Bits, 3> has_later_{};
};

}  // namespace chasm::texture::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
