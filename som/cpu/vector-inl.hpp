// Highway includes this once for each SIMD target, hence the toggling guard.
#if defined(CHASM_SOM_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHASM_SOM_VECTOR_INL
#undef CHASM_SOM_VECTOR_INL
#else
#define CHASM_SOM_VECTOR_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>

#include "som/settings.hpp"

HWY_BEFORE_NAMESPACE();
namespace chasm::som::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
using IntVector = hn::Vec<Ints>;
inline constexpr int lanes = static_cast<int>(hn::MaxLanes(Floats{}));

/// Rounds once on every target, which MulAdd does not.
template <class Tag = Floats>
HWY_INLINE hn::Vec<Tag> fused_multiply_add(hn::Vec<Tag> a, hn::Vec<Tag> b, hn::Vec<Tag> c) {
#if HWY_TARGET <= HWY_AVX2 || (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON)
    return hn::MulAdd(a, b, c);
#else
    std::array<std::array<hn::TFromD<Tag>, hn::MaxLanes(Tag{})>, 3> parts;
    hn::StoreU(a, Tag{}, parts[0].data());
    hn::StoreU(b, Tag{}, parts[1].data());
    hn::StoreU(c, Tag{}, parts[2].data());
    for (std::size_t lane = 0; lane < parts[0].size(); ++lane) {
        parts[0][lane] = std::fma(parts[0][lane], parts[1][lane], parts[2][lane]);
    }
    return hn::LoadU(Tag{}, parts[0].data());
#endif
}

/// RankDistance for a vector of samples or of units.
template <Distance Kind>
struct RankDistances {
    Vector total;
    Vector product;

    HWY_INLINE void clear() {
        total = hn::Zero(Floats{});
        product = total;
    }

    HWY_INLINE void add(Vector x, Vector w) {
        const Vector difference = x - w;
        if constexpr (Kind == Distance::manhattan) {
            total += hn::Abs(difference);
        } else {
            total = fused_multiply_add(difference, difference, total);
        }
        if constexpr (Kind == Distance::tanimoto) {
            product = fused_multiply_add(x, w, product);
        }
    }

    HWY_INLINE Vector result() const {
        if constexpr (Kind == Distance::tanimoto) {
            return hn::IfThenElseZero(total + product > hn::Zero(Floats{}),
                                      total / (total + product));
        } else {
            return total;
        }
    }
};

/// Each lane's nearest unit so far. Offered units in rising order, the lowest wins a tie.
struct Nearest {
    Vector rank;
    IntVector unit;

    HWY_INLINE void clear() {
        rank = hn::Set(Floats{}, INFINITY);
        unit = hn::Zero(Ints{});
    }

    HWY_INLINE void offer(Vector other_rank, IntVector other_unit) {
        const auto nearer = other_rank < rank;
        unit = hn::IfThenElse(hn::RebindMask(Ints{}, nearer), other_unit, unit);
        rank = hn::IfThenElse(nearer, other_rank, rank);
    }

    /// The lowest of the units with the least rank in any lane.
    HWY_INLINE int across_lanes() const {
        const auto least = hn::RebindMask(Ints{}, rank == hn::MinOfLanes(Floats{}, rank));
        return hn::GetLane(
            hn::MinOfLanes(Ints{}, hn::IfThenElse(least, unit, hn::Set(Ints{}, INT32_MAX))));
    }
};

}  // namespace chasm::som::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
