#include "core/view.hpp"

#include <cmath>
#include <cstring>
#include <functional>

namespace chasm {
namespace {

template <class T>
struct Reader {
    const std::byte* first;
    ImageView::Strides strides;

    T operator()(Index3 at) const {
        T value;
        std::memcpy(&value, first + (at.x * strides[0] + at.y * strides[1] + at.z * strides[2]),
                    sizeof value);
        return value;
    }
};

template <class T, class Read, class Convert>
Volume<T> converted(const Box& box, const Read read, const Convert& convert) {
    Volume<T> part(box.size);
    T* next = part.values().data();
    for_each_voxel(box, [&](Index3 at) { *next++ = convert(static_cast<double>(read(at))); });
    return part;
}

}  // namespace

template <class Visit>
auto ImageView::with_reader(const Visit& visit) const {
    const auto as = [&]<class T>(T /*example*/) { return visit(Reader<T>{first_, strides_}); };
    switch (type_) {
        case VoxelType::uint8:
            return as(std::uint8_t{});
        case VoxelType::uint16:
            return as(std::uint16_t{});
        case VoxelType::uint32:
            return as(std::uint32_t{});
        case VoxelType::uint64:
            return as(std::uint64_t{});
        case VoxelType::int8:
            return as(std::int8_t{});
        case VoxelType::int16:
            return as(std::int16_t{});
        case VoxelType::int32:
            return as(std::int32_t{});
        case VoxelType::int64:
            return as(std::int64_t{});
        case VoxelType::float32:
            return as(float{});
        default:
            return as(double{});
    }
}

double ImageView::operator[](Index3 at) const {
    return with_reader([=](auto read) { return static_cast<double>(read(at)); });
}

Volume<double> ImageView::cropped(const Box& box) const {
    return with_reader([&](auto read) { return converted<double>(box, read, std::identity{}); });
}

Mask ImageView::region_in(const Box& box) const {
    return with_reader([&](auto read) { return converted<std::uint8_t>(box, read, in_region); });
}

bool ImageView::all_whole() const {
    const auto is_whole = [](double value) {
        return !(std::abs(value) < 0x1p53) ||
               value == static_cast<double>(static_cast<std::int64_t>(value));
    };
    return (type_ != VoxelType::float32 && type_ != VoxelType::float64) ||
           std::ranges::all_of(raster_chunks(box(), 1 << 14), [&](const Box& chunk) {
               return std::ranges::all_of(cropped(chunk).values(), is_whole);
           });
}

Box ImageView::region_box() const {
    return with_reader([&](auto read) {
        return box_around(size_,
                          [read](Index3 at) { return in_region(static_cast<double>(read(at))); });
    });
}

}  // namespace chasm
