#pragma once

// What all HDF5 artifacts share. docs/file-formats.md describes them.

#include <filesystem>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "habitat/on_grid.hpp"
#include "io/atomic_file.hpp"
#include "io/hdf5.hpp"
#include "pipeline/config/config.hpp"

namespace chasm::pipeline {

inline constexpr int chasm_format = 2;

enum class Kind : std::uint8_t { directions, features, som, model, habitats };

/// The file's stem.
std::string kind_name(Kind kind);

/// What determines an artifact's content.
struct Provenance {
    Kind kind;
    /// The config keys that bear on it, and "reference": whether that back end made it.
    Json settings;
    /// A digest of the images, or of the artifacts, that it was made from.
    std::string inputs;
    /// Of parts that only some settings use, such as families of features. It enters the
    /// fingerprint, and is not stored.
    std::string revisions = {};

    std::string fingerprint() const;
};

/// `inputs` as above.
Provenance provenance_of(Kind kind, const Config& config, const std::string& inputs);

std::string digest_of(const std::vector<std::string>& fingerprints);

/// The first key in which two artifacts' settings differ; empty if there is none.
std::string changed_key(const Json& before, const Json& after);

/// Throws Error for a file that is no artifact.
Kind kind_of(const std::filesystem::path& path);

class NewerFormat : public Error {
public:
    using Error::Error;
};

/// Throws NewerFormat.
void require_known_format(const std::filesystem::path& path, double format);

/// Writes an artifact, which appears under its name only on commit().
class ArtifactWriter {
public:
    /// With an empty path it stays in memory. One that is written again keeps its `fingerprint`.
    ArtifactWriter(const std::filesystem::path& path, const Provenance& provenance,
                   const std::string& fingerprint = "");

    io::Hdf5File& file() { return file_; }
    void write_grid(const std::string& name, const Grid& grid);
    void write_input_region(const habitat::InputRegion& region);
    /// Returns the bytes of one in memory.
    std::string commit();

private:
    std::optional<io::AtomicFile> target_;
    io::Hdf5File file_;
};

class ArtifactReader {
public:
    /// Throws Error for a missing file, another kind of file, or a newer format.
    ArtifactReader(const std::filesystem::path& path, Kind kind);
    ArtifactReader(io::Hdf5File file, Kind kind);

    /// As stored. Its settings have been migrated.
    int format() const { return format_; }

    const io::Hdf5File& file() const { return file_; }
    const Provenance& provenance() const { return provenance_; }
    /// As stored, so by the algorithm revision that made the file.
    std::string fingerprint() const { return file_.text("/", "fingerprint"); }
    Grid read_grid(const std::string& name) const;
    /// Where a dataset's last three axes lie in a grid, by its attribute "start".
    Box read_box(const std::string& name, const Grid& grid) const;
    /// Empty without resampling, and in the first release's files.
    habitat::InputRegion read_input_region() const;

    /// Throws Error unless datasets and attributes have the stored checksums.
    void verify() const;
    /// Throws Error for a damaged file unless `holds`.
    void require(bool holds, const std::string& what) const;
    std::string remedy() const;

private:
    io::Hdf5File file_;
    Provenance provenance_;
    int format_ = 0;
};

}  // namespace chasm::pipeline
