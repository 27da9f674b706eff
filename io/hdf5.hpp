#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace chasm::io {

using Shape = std::vector<std::int64_t>;

std::int64_t product(std::span<const std::int64_t> sizes);

enum class Element : std::uint8_t { uint8, int32, int64, float32, float64 };

template <class T>
constexpr Element element_of() {
    if constexpr (std::is_floating_point_v<T>) {
        return sizeof(T) == 4 ? Element::float32 : Element::float64;
    } else if constexpr (std::is_same_v<T, std::uint8_t>) {
        return Element::uint8;
    } else {
        static_assert(std::is_same_v<T, std::int32_t> || std::is_same_v<T, std::int64_t>);
        return sizeof(T) == 4 ? Element::int32 : Element::int64;
    }
}

/// A `sparse` dataset of floats takes room only for the tiles that are written. The rest is NaN.
enum class Compression : std::uint8_t { none, deflate, sparse };
inline constexpr int sparse_tile = 32;

/// HDF5 serves one thread at a time. Every function here holds this while it calls it.
std::unique_lock<std::recursive_mutex> lock_hdf5();

/// Owns an HDF5 identifier of any kind.
class Hdf5Handle {
public:
    explicit Hdf5Handle(std::int64_t id) : id_(id) {}
    Hdf5Handle(Hdf5Handle&& other) noexcept : id_(other.release()) {}
    Hdf5Handle& operator=(Hdf5Handle&&) = delete;
    ~Hdf5Handle();

    std::int64_t operator*() const { return id_; }
    std::int64_t release() { return std::exchange(id_, -1); }

private:
    std::int64_t id_;
};

bool is_hdf5_file(const std::filesystem::path& path);

/// An HDF5 file that holds no times, so that equal content gives equal bytes. Names are absolute.
/// Every failure is an Error that names the file.
class Hdf5File {
public:
    /// Writes to `path`; errors name `shown_as`.
    static Hdf5File create(const std::filesystem::path& path,
                           const std::filesystem::path& shown_as);
    static Hdf5File open(const std::filesystem::path& path);
    /// A new file in memory, or with `bytes` the one that they hold.
    static Hdf5File in_memory(const std::filesystem::path& shown_as, std::string_view bytes = {});
    /// Of a file in memory, so far.
    std::string bytes();
    /// Reports a failure to write, which the destructor cannot.
    void close();

    const std::filesystem::path& path() const { return path_; }
    bool has(const std::string& name) const;
    bool has_attribute(const std::string& object, const std::string& attribute) const;
    /// The names of all datasets, sorted.
    std::vector<std::string> datasets() const;
    Shape shape(const std::string& dataset) const;

    void create_group(const std::string& name);

    template <class T>
    void create_dataset(const std::string& name, const Shape& shape,
                        Compression compression = Compression::none) {
        create_dataset(name, element_of<T>(), shape, compression);
    }

    /// `start` has indices for the first axes. The values run along the last of those, and cover
    /// the further axes whole.
    template <class Values>
    void write_part(const std::string& name, const Shape& start, const Values& values) {
        write_elements(name, start, element_of<std::ranges::range_value_t<Values>>(),
                       std::data(values), std::ssize(values));
    }
    template <class T>
    void read_part(const std::string& name, const Shape& start, std::span<T> values) const {
        read_elements(name, start, element_of<T>(), values.data(), std::ssize(values));
    }

    /// Any block of a dataset of floats.
    void write_block(const std::string& name, const Shape& start, const Shape& size,
                     const float* values);
    void read_block(const std::string& name, const Shape& start, const Shape& size,
                    float* values) const;

    template <class Values>
    void write(const std::string& name, const Shape& shape, const Values& values,
               Compression compression = Compression::none) {
        create_dataset<std::ranges::range_value_t<Values>>(name, shape, compression);
        write_part(name, {0}, values);
    }
    template <class T>
    std::vector<T> read(const std::string& name) const {
        std::vector<T> values(element_count(name));
        read_part(name, {0}, std::span(values));
        return values;
    }

    void write_texts(const std::string& name, const std::vector<std::string>& texts);
    std::vector<std::string> read_texts(const std::string& name) const;

    void set_text(const std::string& object, const std::string& attribute, const std::string& text);
    std::string text(const std::string& object, const std::string& attribute) const;

    template <class T>
    void set_number(const std::string& object, const std::string& attribute, T value) {
        set_attribute(object, attribute, element_of<T>(), {}, &value);
    }
    template <class Values>
    void set_numbers(const std::string& object, const std::string& attribute,
                     const Values& values) {
        set_attribute(object, attribute, element_of<std::ranges::range_value_t<Values>>(),
                      {std::ssize(values)}, std::data(values));
    }
    /// The attribute must have exactly that many values.
    void read_numbers(const std::string& object, const std::string& attribute,
                      std::span<double> values) const;

    /// SHA-256 of all datasets' names, shapes and values, as docs/file-formats.md gives it.
    std::string checksum() const;
    /// Likewise of the attributes of the root and of what lies directly in it, but for `excluded`.
    std::string attribute_checksum(const std::string& excluded) const;

private:
    Hdf5File(std::int64_t id, std::filesystem::path path, bool writing)
        : file_(id), path_(std::move(path)), writing_(writing) {}

    /// Passes on HDF5's result, or throws if it is negative.
    template <class Result>
    Result checked(Result result, const std::string& name) const {
        if (result < 0) {
            fail(name);
        }
        return result;
    }
    [[noreturn]] void fail(const std::string& name) const;

    struct Dataset {
        Hdf5Handle handle;
        Shape shape;
    };
    /// Opening takes longer than most reads, so they stay open.
    const Dataset& open_dataset(const std::string& dataset) const;
    Hdf5Handle block_in(const std::string& name, const Shape& start, const Shape& size) const;
    Hdf5Handle open_attribute(const std::string& object, const std::string& attribute,
                              std::size_t values) const;
    Hdf5Handle new_dataset(const std::string& name, std::int64_t type, const Shape& shape,
                           Compression compression);
    std::int64_t element_count(const std::string& name) const;
    std::pair<Hdf5Handle, Hdf5Handle> select(const std::string& name, const Shape& start,
                                             std::int64_t count) const;
    void create_dataset(const std::string& name, Element element, const Shape& shape,
                        Compression compression);
    void write_elements(const std::string& name, const Shape& start, Element element,
                        const void* values, std::int64_t count);
    void read_elements(const std::string& name, const Shape& start, Element element, void* values,
                       std::int64_t count) const;
    void read_as(const std::string& name, const Shape& start, std::int64_t type, void* values,
                 std::int64_t count) const;
    void set_attribute(const std::string& object, const std::string& attribute, Element element,
                       const Shape& shape, const void* values);
    void write_attribute(const std::string& object, const std::string& attribute, std::int64_t type,
                         const Shape& shape, const void* values);

    Hdf5Handle file_;
    std::filesystem::path path_;
    bool writing_;
    mutable std::map<std::string, Dataset> open_;
};

}  // namespace chasm::io
