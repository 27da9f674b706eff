#pragma once

#include <cstdint>
#include <string_view>

#include "core/host_device.hpp"

namespace chasm {

/// A counter-based generator (SplitMix64): draw n depends on the seed and on n alone.
class Random {
public:
    CHASM_SHARED explicit Random(std::uint64_t seed) : key_(mix(seed)) {}

    /// An independent generator for a numbered or named purpose.
    CHASM_SHARED Random stream(std::uint64_t number) const { return Random(~bits(number)); }
    Random stream(std::string_view name) const {
        Random result = *this;
        for (const char letter : name) {
            result = result.stream(static_cast<unsigned char>(letter));
        }
        return result;
    }

    CHASM_SHARED std::uint64_t bits(std::uint64_t draw) const {
        return mix(key_ + (draw + 1) * 0x9e3779b97f4a7c15);
    }

    /// In [0, 1).
    CHASM_SHARED double uniform(std::uint64_t draw) const {
        return static_cast<double>(bits(draw) >> 11) * 0x1p-53;
    }

    /// Mean 0, deviation 1 and nearly normal: the sum of twelve uniform numbers.
    CHASM_SHARED double bell(std::uint64_t draw) const {
        double sum = -6;
        for (int part = 0; part < 12; ++part) {
            sum += uniform(12 * draw + part);
        }
        return sum;
    }

    /// Likewise from one draw's bits: the sum of eight bytes, whose steps are 1/209.
    CHASM_SHARED double quick_bell(std::uint64_t draw) const {
        constexpr std::uint64_t even = 0x00ff00ff00ff00ff;
        const std::uint64_t bytes = bits(draw);
        const std::uint64_t sum = ((bytes & even) + (bytes >> 8 & even)) * 0x0001000100010001 >> 48;
        return (static_cast<int>(sum) - 1020) * (1 / 209.0215299915);
    }

private:
    CHASM_SHARED static std::uint64_t mix(std::uint64_t value) {
        value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
        value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
        return value ^ (value >> 31);
    }

    std::uint64_t key_;
};

/// A seeded permutation of [0, count) that needs no memory: a Feistel network over the next power
/// of four, applied again until the result is in range.
class Shuffle {
public:
    Shuffle(std::int64_t count, Random random) : count_(count), random_(random) {
        while ((std::int64_t{1} << (2 * half_bits_)) < count) {
            ++half_bits_;
        }
    }

    static Shuffle identity(std::int64_t count) {
        Shuffle unchanged(count, Random(0));
        unchanged.rounds_ = 0;
        return unchanged;
    }

    CHASM_SHARED std::int64_t operator()(std::int64_t position) const {
        std::int64_t value = encipher(position);
        while (value >= count_) {
            value = encipher(value);
        }
        return value;
    }

    std::int64_t position_of(std::int64_t value) const {
        const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
        do {
            std::uint64_t left = value >> half_bits_;
            std::uint64_t right = value & mask;
            for (int round = rounds_ - 1; round >= 0; --round) {
                const std::uint64_t earlier = right ^ (random_.bits(8 * left + round) & mask);
                right = left;
                left = earlier;
            }
            value = static_cast<std::int64_t>((left << half_bits_) | right);
        } while (value >= count_);
        return value;
    }

private:
    CHASM_SHARED std::int64_t encipher(std::int64_t value) const {
        const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
        std::uint64_t left = value >> half_bits_;
        std::uint64_t right = value & mask;
        for (int round = 0; round < rounds_; ++round) {
            const std::uint64_t mixed = left ^ (random_.bits(8 * right + round) & mask);
            left = right;
            right = mixed;
        }
        return static_cast<std::int64_t>((left << half_bits_) | right);
    }

    std::int64_t count_;
    Random random_;
    int half_bits_ = 1;
    int rounds_ = 6;
};

}  // namespace chasm
