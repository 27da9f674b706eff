#pragma once

// An image in the caller's memory, of any common voxel type and layout, such as a NumPy array:
//
//     ImageView(voxels.data(), {columns, rows, slices})              // dense, x fastest
//     ImageView(data, VoxelType::int16, size, {2 * ny, 2, -slice})   // any strides, in bytes
//
// A view copies nothing, and its memory must outlive it.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/volume.hpp"

namespace chasm {

enum class VoxelType : std::uint8_t {
    uint8,
    uint16,
    uint32,
    uint64,
    int8,
    int16,
    int32,
    int64,
    float32,
    float64
};

/// `bool` counts as uint8.
template <class T>
    requires(std::is_arithmetic_v<T> && sizeof(T) <= 8)
constexpr VoxelType voxel_type_of() {
    if constexpr (std::is_floating_point_v<T>) {
        return sizeof(T) == 4 ? VoxelType::float32 : VoxelType::float64;
    } else {
        using enum VoxelType;
        constexpr auto types = std::is_signed_v<T> ? std::array{int8, int16, int32, int64}
                                                   : std::array{uint8, uint16, uint32, uint64};
        return types[std::countr_zero(sizeof(T))];
    }
}

class ImageView {
public:
    /// The bytes from a voxel to the next along x, y and z. They may be 0 or negative.
    using Strides = std::array<std::ptrdiff_t, 3>;

    /// `first` is voxel (0, 0, 0), and need not be aligned.
    ImageView(const void* first, VoxelType type, Index3 size, Strides strides)
        : first_(static_cast<const std::byte*>(first)),
          type_(type),
          size_(size),
          strides_(strides) {}

    template <class T>
    ImageView(const T* first, Index3 size)
        : ImageView(first, voxel_type_of<T>(), size,
                    {sizeof(T), std::ptrdiff_t{sizeof(T)} * size.x,
                     std::ptrdiff_t{sizeof(T)} * size.x * size.y}) {}

    template <class T>
    ImageView(const Volume<T>& volume) : ImageView(volume.values().data(), volume.size()) {}
    template <class T>
    ImageView(Volume<T>&& temporary) = delete;

    Index3 size() const { return size_; }
    Box box() const { return {{}, size_}; }
    VoxelType type() const { return type_; }
    double operator[](Index3 at) const;

    Volume<double> cropped(const Box& box) const;
    /// Copies a box into a dense array of that size, from its voxel at `to` on.
    void copy(const Box& box, double* to, Index3 size) const;
    /// Whether no value has a fraction.
    bool all_whole() const;

    /// As a mask, whose region is the voxels that are neither 0 nor NaN.
    static bool in_region(double value) { return value < 0 || value > 0; }
    Mask region_in(const Box& box) const;
    /// The smallest box around the region; empty when the region is.
    Box region_box() const;

private:
    /// Calls `visit(read)`, where `read(position)` gives a voxel in its own type.
    template <class Visit>
    auto with_reader(const Visit& visit) const;

    const std::byte* first_;
    VoxelType type_;
    Index3 size_;
    Strides strides_;
};

}  // namespace chasm
