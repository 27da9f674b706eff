#pragma once

// What a command may replace in an output folder: results of its own kind of work, whose
// fingerprints then decide what is redone. results/lineage.hpp says what is stale.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/folder_lock.hpp"

namespace chasm::pipeline {

enum class Work : std::uint8_t { training, applying, table, describing };

struct Claim {
    Work work;
    /// Removes the results of another kind of work, where it would be refused.
    bool force = false;
    bool dry_run = false;
    /// The only cases to look at, for a job that does their own work; empty for all.
    std::vector<std::string> cases = {};
    /// A model to apply, which stays even if it is among those results.
    std::filesystem::path model = {};
    /// Throws unless the new work's inputs can be read. It is called before anything is removed.
    std::function<void()> read_inputs = [] {};
};

/// Locks a folder for results, waiting for any other process that has it.
io::FolderLock lock_folder(const std::filesystem::path& folder, io::Access access);

/// What made the folder's models or labels; nothing if it has none.
std::optional<Work> work_in(const std::filesystem::path& output,
                            const std::vector<std::string>& cases = {});

/// Under the folder's lock, before anything is written. Throws Error for files that chasm did not
/// write, and UsageError for results of another kind of work.
void claim_output(const std::filesystem::path& output, const Claim& claim);

/// Throws Error if a file of one of these names exists though chasm has not used the folder.
void require_own_files(const std::filesystem::path& folder, const std::vector<std::string>& names);

/// The folders in `cases/`, sorted.
std::vector<std::filesystem::path> case_folders(const std::filesystem::path& output);

}  // namespace chasm::pipeline
