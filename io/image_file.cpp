#include "io/image_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "core/error.hpp"
#include "core/sha256.hpp"
#include "io/formats.hpp"
#include "io/image_jobs.hpp"
#include "io/text.hpp"

namespace chasm::io {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_under(const fs::path& folder, bool deep) {
    std::vector<fs::path> files;
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(folder, fs::directory_options::follow_directory_symlink, error),
         end;
         !error && entry != end; entry.increment(error)) {
        if (std::error_code unknown; entry->is_regular_file(unknown)) {
            files.push_back(entry->path());
        }
        if (!deep || entry.depth() >= 16) {
            entry.disable_recursion_pending();
        }
    }
    if (error) {
        throw Error(fmt::format("cannot list {}: {}; check its permissions", folder.string(),
                                error.message()));
    }
    std::ranges::sort(files);
    return files;
}

/// What follows the key that names a header's data file; empty where the data is in the file
/// itself.
std::string data_file_of(const fs::path& path) {
    const std::string opening = opening_of(path, 1 << 16);
    const bool nrrd = opening.starts_with("NRRD");
    const std::string header = lower_case(nrrd ? opening.substr(0, opening.find("\n\n")) : opening);
    const std::string extension = lower_case(path.extension().string());
    for (const char* key : {"\ndata file:", "\ndatafile:", "\nelementdatafile"}) {
        if (const std::size_t at = header.find(key);
            at != std::string::npos && (nrrd || extension.starts_with(".mh"))) {
            const std::size_t start =
                std::min(opening.find_first_of(":=", at), opening.size() - 1) + 1;
            const std::string name(trimmed(std::string_view(opening).substr(
                start, opening.find_first_of("\r\n", start) - start)));
            return lower_case(name) == "local" ? "" : name;
        }
    }
    return "";
}

void read_source(const fs::path& path, ReadJob& job, Findings& findings) try {
    std::int64_t bytes = 0;
    for (const fs::path& file : source_files(path)) {
        bytes += static_cast<std::int64_t>(fs::file_size(file));
    }
    in_context(path.string(), [&] {
        const std::string printed = run_in_reader(job, bytes);
        // These readers report damaged data only by printing.
        for (const char* damage : {"not read completely", "Uncompress failed", "Premature end",
                                   "Corrupt JPEG", "data bytes needed"}) {
            if (printed.find(damage) != std::string::npos) {
                throw Error(fmt::format("it is truncated or damaged ({}); copy or export it again",
                                        in_quotes(printed)));
            }
        }
        if (!printed.empty()) {
            findings.warn("its reader said " + in_quotes(printed));
        }
    });
} catch (const std::bad_alloc&) {
    throw Error(
        "there is not enough memory to read the case's files; give chasm more memory, or crop the "
        "images around the region");
}

}  // namespace

Image read_image(const fs::path& path, const ImageChoice& choice, VoxelSink& sink) {
    ImageJob job;
    job.path = path;
    job.choice = choice;
    job.sink = &sink;
    read_source(path, job, job.image.findings);
    return std::move(job.image);
}

Image read_image(const fs::path& path, const ImageChoice& choice) {
    Voxels voxels;
    Image image = read_image(path, choice, voxels);
    image.values = voxels.view().cropped(voxels.view().box());
    return image;
}

Image read_header(const fs::path& path, ImageChoice choice) {
    struct Nowhere final : VoxelSink {
        void begin(const Grid& /*grid*/, bool /*has_geometry*/) override {}
        void write(std::int64_t /*first*/, const Piece& /*piece*/) override {}
    } nowhere;
    choice.header_only = true;
    return read_image(path, choice, nowhere);
}

MaskImage read_mask(const fs::path& path, const std::vector<Label>& labels, const Grid& image,
                    std::optional<int> volume) {
    MaskJob job;
    job.path = path;
    job.labels = labels;
    job.image = image;
    job.volume = volume;
    read_source(path, job, job.mask.findings);
    return std::move(job.mask);
}

Image read_labels(const fs::path& path, const Grid& image, VoxelSink& sink) {
    const MaskImage segments =
        read_mask(path, {{.text = all_labels, .keeps_numbers = true}}, image, std::nullopt);
    if (segments.values.values().empty()) {
        return read_image(path, {}, sink);
    }
    sink.begin(segments.grid, segments.has_geometry);
    sink.write(0, segments.values.values());
    return {segments.grid, {}, segments.has_geometry, segments.findings, segments.notes};
}

bool reads_back(const fs::path& path, std::int64_t bytes) try {
    ReadBackJob job;
    job.path = path;
    return run_in_reader(job, bytes).empty();
} catch (const Error&) {
    return false;
}

std::vector<fs::path> source_files(const fs::path& path) {
    if (std::error_code absent; fs::is_directory(path, absent)) {
        return files_under(path, true);
    }
    check_readable(path);
    std::vector<fs::path> files{path};
    const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
    const fs::path unpacked =
        lower_case(path.extension().string()) == ".gz" ? path.stem() : path.filename();
    if (const std::string kind = lower_case(unpacked.extension().string());
        kind == ".hdr" || kind == ".img") {
        for (const char* other :
             {".hdr", ".img", ".hdr.gz", ".img.gz", ".HDR", ".IMG", ".HDR.GZ", ".IMG.GZ"}) {
            if (const fs::path file = folder / (unpacked.stem().string() + other);
                fs::is_regular_file(file) && !fs::equivalent(file, path)) {
                files.push_back(file);
            }
        }
    } else if (const std::string data = data_file_of(path);
               data.starts_with("LIST") || data.find('%') != std::string::npos) {
        // A file for each slice. The folders that hold them stand in for the exact list.
        const bool listed = data.starts_with("LIST");
        std::set<fs::path> folders;
        std::istringstream lines(listed ? opening_of(path, 1 << 20) : data);
        for (std::string line; std::getline(lines, line);) {
            const fs::path named = folder / trimmed(line);
            if (std::error_code absent; fs::is_directory(named.parent_path(), absent) &&
                                        (!listed || fs::is_regular_file(named, absent))) {
                folders.insert(named.parent_path());
            }
        }
        for (const fs::path& holder : folders) {
            std::ranges::copy(files_under(holder, false), std::back_inserter(files));
        }
    } else if (std::error_code absent;
               !data.empty() && fs::is_regular_file(folder / data, absent)) {
        files.push_back(folder / data);
    }
    return files;
}

std::string sha256_of_file(const std::filesystem::path& path) {
    check_readable(path);
    std::ifstream stream(path, std::ios::binary);
    std::vector<char> block(1 << 18);
    Sha256 hash;
    while (stream.read(block.data(), std::ssize(block)).gcount() > 0) {
        hash.add(std::as_bytes(std::span(block).first(stream.gcount())));
    }
    if (stream.bad()) {
        throw Error(fmt::format("reading {} failed midway; check the disk", path.string()));
    }
    return hash.finish();
}

std::string sha256_of_source(const fs::path& path) {
    std::vector<std::string> digests;
    std::ranges::transform(source_files(path), std::back_inserter(digests), sha256_of_file);
    // DICOM files order themselves, whatever their names.
    if (std::error_code absent; fs::is_directory(path, absent)) {
        std::ranges::sort(digests);
    }
    Sha256 hash;
    for (const std::string& digest : digests) {
        hash.add_text(digest);
    }
    return digests.size() == 1 ? digests.front() : hash.finish();
}

}  // namespace chasm::io
