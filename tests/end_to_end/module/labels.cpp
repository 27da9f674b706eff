// The installed library in a shared module, as a binding for another language would use it.

#include "habitat/habitat.hpp"

/// `shape` and `strides` are NumPy's, of an array in z, y, x order.
extern "C" void find_labels(const std::int16_t* voxels, const std::ptrdiff_t* shape,
                            const std::ptrdiff_t* strides, std::uint8_t* labels) {
    using namespace chasm;
    const Index3 size{static_cast<int>(shape[2]), static_cast<int>(shape[1]),
                      static_cast<int>(shape[0])};
    const ImageView view(voxels, VoxelType::int16, size, {strides[2], strides[1], strides[0]});
    const habitat::Case subject{"image", {{view, {size, {1, 1, 3}}}}};
    const Volume<std::uint8_t> found =
        predict(habitat::fit(subject), subject).labels.on_input_grid();
    std::ranges::copy(found.values(), labels);
}
