#pragma once

// First looks at files of unknown state. A damaged file can crash HDF5, so they run in the reader
// process.

#include "io/reader.hpp"
#include "pipeline/artifacts/artifact.hpp"

namespace chasm::pipeline {

/// Why the file must be made again to have that provenance; empty if it has it and is intact.
/// Throws NewerFormat.
std::string why_stale(const std::filesystem::path& path, const Provenance& wanted);

/// Throws Error unless the file is an intact artifact. Returns its kind.
Kind require_intact(const std::filesystem::path& path);

/// Whether chasm wrote the file, whatever its state.
bool is_artifact(const std::filesystem::path& path);

/// All of the program's jobs, for io::serve_reads_if_asked().
io::JobList reader_jobs();

}  // namespace chasm::pipeline
