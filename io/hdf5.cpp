#include "io/hdf5.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include <thread>
#include "core/error.hpp"
#include "io/atomic_file.hpp"
#include "io/text.hpp"
#include "system/machine.hpp"

namespace chasm::io {
namespace {

static_assert(std::endian::native == std::endian::little, "files and checksums are little-endian");

hid_t type_of(Element element) {
    const std::array types{H5T_STD_U8LE, H5T_STD_I32LE, H5T_STD_I64LE, H5T_IEEE_F32LE,
                           H5T_IEEE_F64LE};
    return types.at(static_cast<int>(element));
}

Hdf5Handle text_type() {
    Hdf5Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(*type, H5T_VARIABLE);
    H5Tset_cset(*type, H5T_CSET_UTF8);
    return type;
}

std::string take_text(char* allocated) {
    std::string text = allocated == nullptr ? "" : allocated;
    H5free_memory(allocated);
    return text;
}

Hdf5Handle space_of(const Shape& shape) {
    const std::vector<hsize_t> sizes(shape.begin(), shape.end());
    return Hdf5Handle(
        shape.empty() ? H5Screate(H5S_SCALAR)
                      : H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

Hdf5Handle timeless(hid_t property_class) {
    Hdf5Handle properties(H5Pcreate(property_class));
    H5Pset_obj_track_times(*properties, false);
    return properties;
}

/// HDF5 would clear two megabytes to convert a few texts.
Hdf5Handle small_buffers() {
    Hdf5Handle properties(H5Pcreate(H5P_DATASET_XFER));
    H5Pset_buffer(*properties, 1 << 14, nullptr, nullptr);
    return properties;
}

/// Files are replaced whole and never edited, and many cluster file systems have no locks.
Hdf5Handle without_locks() {
    Hdf5Handle properties(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_file_locking(*properties, false, true);
    return properties;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_hdf5() {
    static std::recursive_mutex* mutex = [] {
        // After a failed write, HDF5's own clean-up at exit can crash.
        H5dont_atexit();
        system::around_forks([] { mutex->lock(); }, [] { mutex->unlock(); },
                             [] { mutex = new std::recursive_mutex; });
        return new std::recursive_mutex;
    }();
    std::unique_lock lock(*mutex, std::try_to_lock);
    // Most calls are over sooner than a sleeping thread wakes.
    for (int tries = 0; !lock && tries < 1000; ++tries) {
        std::this_thread::yield();
        static_cast<void>(lock.try_lock());
    }
    if (!lock) {
        lock.lock();
    }
    if (thread_local bool is_silent = false; !std::exchange(is_silent, true)) {
        H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    }
    return lock;
}

Hdf5Handle::~Hdf5Handle() {
    if (id_ >= 0) {
        const auto lock = lock_hdf5();
        H5Idec_ref(id_);
    }
}

std::int64_t product(std::span<const std::int64_t> sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies{});
}

bool is_hdf5_file(const std::filesystem::path& path) {
    const auto lock = lock_hdf5();
    return H5Fis_hdf5(path.string().c_str()) > 0;
}

void Hdf5File::fail(const std::string& name) const {
    if (writing_) {
        throw_write_error(path_);
    }
    throw Error(fmt::format(
        "cannot read {} in {}; the file is damaged or of another kind, so make it again", name,
        path_.string()));
}

Hdf5File Hdf5File::create(const std::filesystem::path& path,
                          const std::filesystem::path& shown_as) {
    const auto lock = lock_hdf5();
    Hdf5File file(H5Fcreate(path.string().c_str(), H5F_ACC_TRUNC, *timeless(H5P_FILE_CREATE),
                            *without_locks()),
                  shown_as, true);
    file.checked(*file.file_, "/");
    return file;
}

Hdf5File Hdf5File::open(const std::filesystem::path& path) {
    const auto lock = lock_hdf5();
    check_readable(path);
    Hdf5File file(H5Fopen(path.string().c_str(), H5F_ACC_RDONLY, *without_locks()), path, false);
    file.checked(*file.file_, "the HDF5 header");
    return file;
}

Hdf5File Hdf5File::in_memory(const std::filesystem::path& shown_as, std::string_view bytes) {
    const auto lock = lock_hdf5();
    const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_core(*access, 1 << 16, false);
    // HDF5 tells such files apart by their names, which must be no real file's.
    static std::int64_t files = 0;
    const std::string name = fmt::format("/dev/null/{}", ++files);
    if (!bytes.empty()) {
        H5Pset_file_image(*access, std::string(bytes).data(), bytes.size());
    }
    Hdf5File file(bytes.empty()
                      ? H5Fcreate(name.c_str(), H5F_ACC_TRUNC, *timeless(H5P_FILE_CREATE), *access)
                      : H5Fopen(name.c_str(), H5F_ACC_RDONLY, *access),
                  shown_as, bytes.empty());
    file.checked(*file.file_, "the HDF5 header");
    return file;
}

std::string Hdf5File::bytes() {
    const auto lock = lock_hdf5();
    checked(H5Fflush(*file_, H5F_SCOPE_LOCAL), "/");
    std::string image(checked(H5Fget_file_image(*file_, nullptr, 0), "/"), '\0');
    checked(H5Fget_file_image(*file_, image.data(), image.size()), "/");
    return image;
}

void Hdf5File::close() {
    const auto lock = lock_hdf5();
    // Closing writes what was cached, and can fail too.
    for (auto& [name, dataset] : open_) {
        checked(H5Dclose(dataset.handle.release()), name);
    }
    open_.clear();
    checked(H5Fflush(*file_, H5F_SCOPE_LOCAL), "/");
    checked(H5Fclose(file_.release()), "/");
}

bool Hdf5File::has(const std::string& name) const {
    const auto lock = lock_hdf5();
    return H5Lexists(*file_, name.c_str(), H5P_DEFAULT) > 0;
}

bool Hdf5File::has_attribute(const std::string& object, const std::string& attribute) const {
    const auto lock = lock_hdf5();
    return H5Aexists_by_name(*file_, object.c_str(), attribute.c_str(), H5P_DEFAULT) > 0;
}

std::vector<std::string> Hdf5File::datasets() const {
    const auto lock = lock_hdf5();
    std::vector<std::string> names;
    const auto collect = [](hid_t root, const char* name, const H5L_info_t* link,
                            void* found) -> herr_t {
        if (link->type == H5L_TYPE_HARD &&
            H5Iget_type(*Hdf5Handle(H5Oopen(root, name, H5P_DEFAULT))) == H5I_DATASET) {
            static_cast<std::vector<std::string>*>(found)->push_back(std::string("/") + name);
        }
        return 0;
    };
    checked(H5Lvisit(*file_, H5_INDEX_NAME, H5_ITER_INC, collect, &names), "the list of datasets");
    std::ranges::sort(names);
    return names;
}

const Hdf5File::Dataset& Hdf5File::open_dataset(const std::string& dataset) const {
    const auto lock = lock_hdf5();
    if (const auto found = open_.find(dataset); found != open_.end()) {
        return found->second;
    }
    Hdf5Handle handle(checked(H5Dopen2(*file_, dataset.c_str(), H5P_DEFAULT), dataset));
    std::array<hsize_t, H5S_MAX_RANK> sizes{};
    const Hdf5Handle space(H5Dget_space(*handle));
    const int rank = checked(H5Sget_simple_extent_dims(*space, sizes.data(), nullptr), dataset);
    double count = 1;
    for (int axis = 0; axis < rank; ++axis) {
        count *= static_cast<double>(std::max<hsize_t>(sizes.at(axis), 1));
    }
    if (count > 0x1p50) {
        fail(dataset);
    }
    return open_.emplace(dataset, Dataset{std::move(handle), {sizes.begin(), sizes.begin() + rank}})
        .first->second;
}

Shape Hdf5File::shape(const std::string& dataset) const {
    return open_dataset(dataset).shape;
}

std::int64_t Hdf5File::element_count(const std::string& name) const {
    const std::int64_t count = product(shape(name));
    // Nothing compresses better than this, so a larger claim is refused before it is allocated.
    const auto lock = lock_hdf5();
    if (hsize_t size = 0; !writing_ && H5Fget_filesize(*file_, &size) >= 0 &&
                          count > 2000 * static_cast<std::int64_t>(size)) {
        fail(name);
    }
    return count;
}

void Hdf5File::create_group(const std::string& name) {
    const auto lock = lock_hdf5();
    const Hdf5Handle group(checked(
        H5Gcreate2(*file_, name.c_str(), H5P_DEFAULT, *timeless(H5P_GROUP_CREATE), H5P_DEFAULT),
        name));
}

Hdf5Handle Hdf5File::new_dataset(const std::string& name, std::int64_t type, const Shape& shape,
                                 Compression compression) {
    const Hdf5Handle properties = timeless(H5P_DATASET_CREATE);
    if (compression != Compression::none) {
        const bool sparse = compression == Compression::sparse;
        std::vector<hsize_t> chunk(shape.size(), 1);
        for (std::size_t axis = shape.size() - 2; axis < shape.size(); ++axis) {
            chunk[axis] = std::min<std::int64_t>(shape[axis], sparse ? sparse_tile : 1024);
        }
        checked(H5Pset_chunk(*properties, static_cast<int>(chunk.size()), chunk.data()), name);
        const float blank = NAN;
        checked(sparse ? H5Pset_fill_value(*properties, H5T_NATIVE_FLOAT, &blank)
                       : H5Pset_deflate(*properties, 1),
                name);
    }
    return Hdf5Handle(checked(H5Dcreate2(*file_, name.c_str(), type, *space_of(shape), H5P_DEFAULT,
                                         *properties, H5P_DEFAULT),
                              name));
}

void Hdf5File::create_dataset(const std::string& name, Element element, const Shape& shape,
                              Compression compression) {
    const auto lock = lock_hdf5();
    new_dataset(name, type_of(element), shape, compression);
}

/// The spaces in memory and in the file.
std::pair<Hdf5Handle, Hdf5Handle> Hdf5File::select(const std::string& name, const Shape& start,
                                                   std::int64_t count) const {
    Shape part = shape(name);
    const std::int64_t row =
        part.size() < start.size() ? 0 : product(std::span(part).subspan(start.size()));
    if (row == 0 || count % row != 0) {
        fail(name);
    }
    std::fill_n(part.begin(), start.size(), 1);
    part[start.size() - 1] = count / row;
    return {space_of(part), block_in(name, start, part)};
}

Hdf5Handle Hdf5File::block_in(const std::string& name, const Shape& start,
                              const Shape& size) const {
    Hdf5Handle space = space_of(shape(name));
    std::vector<hsize_t> offsets(start.begin(), start.end());
    offsets.resize(size.size());
    const std::vector<hsize_t> sizes(size.begin(), size.end());
    checked(
        H5Sselect_hyperslab(*space, H5S_SELECT_SET, offsets.data(), nullptr, sizes.data(), nullptr),
        name);
    return space;
}

void Hdf5File::write_block(const std::string& name, const Shape& start, const Shape& size,
                           const float* values) {
    const auto lock = lock_hdf5();
    checked(H5Dwrite(*open_dataset(name).handle, H5T_NATIVE_FLOAT, *space_of(size),
                     *block_in(name, start, size), H5P_DEFAULT, values),
            name);
}

void Hdf5File::read_block(const std::string& name, const Shape& start, const Shape& size,
                          float* values) const {
    const auto lock = lock_hdf5();
    checked(H5Dread(*open_dataset(name).handle, H5T_NATIVE_FLOAT, *space_of(size),
                    *block_in(name, start, size), H5P_DEFAULT, values),
            name);
}

void Hdf5File::write_elements(const std::string& name, const Shape& start, Element element,
                              const void* values, std::int64_t count) {
    const auto lock = lock_hdf5();
    if (count > 0) {
        const auto [in_memory, in_file] = select(name, start, count);
        checked(H5Dwrite(*open_dataset(name).handle, type_of(element), *in_memory, *in_file,
                         H5P_DEFAULT, values),
                name);
    }
}

void Hdf5File::read_as(const std::string& name, const Shape& start, std::int64_t type, void* values,
                       std::int64_t count) const {
    const auto lock = lock_hdf5();
    if (count > 0) {
        const auto [in_memory, in_file] = select(name, start, count);
        checked(H5Dread(*open_dataset(name).handle, type, *in_memory, *in_file, *small_buffers(),
                        values),
                name);
    }
}

void Hdf5File::read_elements(const std::string& name, const Shape& start, Element element,
                             void* values, std::int64_t count) const {
    const auto lock = lock_hdf5();
    read_as(name, start, type_of(element), values, count);
}

void Hdf5File::write_texts(const std::string& name, const std::vector<std::string>& texts) {
    const auto lock = lock_hdf5();
    std::vector<const char*> pointers(texts.size());
    std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
    Hdf5Handle dataset = new_dataset(name, *text_type(), {std::ssize(texts)}, Compression::none);
    checked(H5Dwrite(*dataset, *text_type(), H5S_ALL, H5S_ALL, *small_buffers(),
                     static_cast<const void*>(pointers.data())),
            name);
    checked(H5Dclose(dataset.release()), name);
}

std::vector<std::string> Hdf5File::read_texts(const std::string& name) const {
    const auto lock = lock_hdf5();
    const Hdf5Handle type(H5Dget_type(*open_dataset(name).handle));
    std::vector<std::string> texts(element_count(name));
    if (H5Tis_variable_str(*type) > 0) {
        std::vector<char*> pointers(texts.size());
        read_as(name, {0}, *type, static_cast<void*>(pointers.data()), std::ssize(texts));
        std::ranges::transform(pointers, texts.begin(), take_text);
        return texts;
    }
    const std::size_t length = H5Tget_size(*type);
    if (H5Tget_class(*type) != H5T_STRING || length > 4096) {
        fail(name);
    }
    std::string letters(texts.size() * length, '\0');
    read_as(name, {0}, *type, letters.data(), std::ssize(texts));
    for (std::size_t index = 0; index < texts.size(); ++index) {
        texts[index] = letters.substr(index * length, length);
        texts[index].resize(std::min(texts[index].find('\0'), length));
    }
    return texts;
}

void Hdf5File::write_attribute(const std::string& object, const std::string& attribute,
                               std::int64_t type, const Shape& shape, const void* values) {
    const Hdf5Handle handle(
        checked(H5Acreate_by_name(*file_, object.c_str(), attribute.c_str(), type, *space_of(shape),
                                  H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                attribute));
    checked(H5Awrite(*handle, type, values), attribute);
}

void Hdf5File::set_attribute(const std::string& object, const std::string& attribute,
                             Element element, const Shape& shape, const void* values) {
    const auto lock = lock_hdf5();
    write_attribute(object, attribute, type_of(element), shape, values);
}

void Hdf5File::set_text(const std::string& object, const std::string& attribute,
                        const std::string& text) {
    const auto lock = lock_hdf5();
    const char* pointer = text.c_str();
    write_attribute(object, attribute, *text_type(), {}, static_cast<const void*>(&pointer));
}

Hdf5Handle Hdf5File::open_attribute(const std::string& object, const std::string& attribute,
                                    std::size_t values) const {
    Hdf5Handle handle(checked(
        H5Aopen_by_name(*file_, object.c_str(), attribute.c_str(), H5P_DEFAULT, H5P_DEFAULT),
        attribute));
    if (H5Sget_simple_extent_npoints(*Hdf5Handle(H5Aget_space(*handle))) !=
        static_cast<hssize_t>(values)) {
        fail(attribute);
    }
    return handle;
}

std::string Hdf5File::text(const std::string& object, const std::string& attribute) const {
    const auto lock = lock_hdf5();
    char* pointer = nullptr;
    checked(
        H5Aread(*open_attribute(object, attribute, 1), *text_type(), static_cast<void*>(&pointer)),
        attribute);
    return take_text(pointer);
}

void Hdf5File::read_numbers(const std::string& object, const std::string& attribute,
                            std::span<double> values) const {
    const auto lock = lock_hdf5();
    checked(H5Aread(*open_attribute(object, attribute, values.size()), H5T_NATIVE_DOUBLE,
                    values.data()),
            attribute);
}

}  // namespace chasm::io
