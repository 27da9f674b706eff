#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5.h>

#include <algorithm>

#include "core/sha256.hpp"
#include "io/hdf5.hpp"

namespace chasm::io {
namespace {

template <class Info>
herr_t collect_name(hid_t /*place*/, const char* name, const Info* /*info*/, void* names) {
    static_cast<std::vector<std::string>*>(names)->emplace_back(name);
    return 0;
}

}  // namespace

std::string Hdf5File::checksum() const {
    Sha256 hash;
    std::vector<std::byte> block;
    for (const std::string& name : datasets()) {
        const Shape sizes = shape(name);
        hash.add_text(name);
        hash.add_text(fmt::format("{}", fmt::join(sizes, ",")));
        auto lock = lock_hdf5();
        const Hdf5Handle type(H5Dget_type(*open_dataset(name).handle));
        const bool is_text = H5Tget_class(*type) == H5T_STRING;
        const std::size_t element_bytes = H5Tget_size(*type);
        // Other threads go on while this one hashes.
        lock.unlock();
        if (is_text) {
            std::ranges::for_each(read_texts(name),
                                  [&](const std::string& text) { hash.add_text(text); });
            continue;
        }
        if (sizes.empty() || element_bytes > 8) {
            fail(name);
        }
        // Labels that were never written take no room, so up to an image's size is plausible.
        if (product(sizes) > std::int64_t{1} << 32 ? element_count(name) == 0
                                                   : product(sizes) == 0) {
            continue;
        }
        // Reads runs along the first axis whose further axes fit a block.
        constexpr std::int64_t block_elements = 1 << 16;
        std::size_t axis = 0;
        while (axis + 2 < sizes.size() &&
               product(std::span(sizes).subspan(axis + 1)) > 64 * block_elements) {
            ++axis;
        }
        const std::int64_t row = product(std::span(sizes).subspan(axis + 1));
        for (Shape start(axis + 1); start[0] < sizes[0];) {
            const std::int64_t rows =
                std::clamp<std::int64_t>(block_elements / row, 1, sizes[axis] - start[axis]);
            block.resize(rows * row * element_bytes);
            read_as(name, start, *type, block.data(), rows * row);
            hash.add(block);
            start[axis] += rows;
            for (std::size_t carry = axis; carry > 0 && start[carry] == sizes[carry]; --carry) {
                start[carry] = 0;
                ++start[carry - 1];
            }
        }
    }
    return hash.finish();
}

std::string Hdf5File::attribute_checksum(const std::string& excluded) const {
    const auto lock = lock_hdf5();
    std::vector<std::string> objects{"/"};
    checked(
        H5Literate(*file_, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name<H5L_info_t>, &objects),
        "/");
    Sha256 hash;
    for (const std::string& object : objects) {
        std::vector<std::string> names;
        checked(H5Aiterate_by_name(*file_, object.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr,
                                   collect_name<H5A_info_t>, &names, H5P_DEFAULT),
                object);
        std::erase(names, excluded);
        for (const std::string& name : names) {
            hash.add_text(object);
            hash.add_text(name);
            const Hdf5Handle attribute(checked(
                H5Aopen_by_name(*file_, object.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT),
                name));
            if (H5Tget_class(*Hdf5Handle(H5Aget_type(*attribute))) == H5T_STRING) {
                hash.add_text(text(object, name));
            } else {
                std::vector<double> values(std::clamp<hssize_t>(
                    H5Sget_simple_extent_npoints(*Hdf5Handle(H5Aget_space(*attribute))), 0,
                    1 << 16));
                read_numbers(object, name, values);
                hash.add(std::as_bytes(std::span(values)));
            }
        }
    }
    return hash.finish();
}

}  // namespace chasm::io
