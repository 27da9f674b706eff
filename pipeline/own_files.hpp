#pragma once

// chasm replaces only what it wrote. A result that a user has edited is moved aside, and kept.

#include <filesystem>
#include <functional>
#include <string_view>

namespace chasm::pipeline {

/// Makes way for a file that is about to be written or removed. One that is not chasm's own is
/// renamed, as to habitats.kept-1.csv. If the new file has the same bytes, nothing needs keeping.
class KeptFile {
public:
    KeptFile(std::filesystem::path path, bool is_own,
             const char* reason = "was changed, or is not known as chasm's own");
    ~KeptFile();
    KeptFile(const KeptFile&) = delete;
    KeptFile& operator=(const KeptFile&) = delete;

private:
    std::filesystem::path path_;
    const char* reason_;
    std::filesystem::path kept_;
};

/// `change` writes or removes the file. A list in its folder has the digests of chasm's own.
/// The caller must hold the folder's lock.
void replace_own_file(const std::filesystem::path& path, const std::function<void()>& change);

/// Whether it is as replace_own_file() left it.
bool is_own_file(const std::filesystem::path& path);

/// That list also has the digest of the labels that the tables were written from; empty if unknown.
std::string tables_labels(const std::filesystem::path& folder);
void note_tables_labels(const std::filesystem::path& folder, const std::string& digest);

/// And one of all that the tables and the report were made from.
std::string results_origin(const std::filesystem::path& folder);
void note_results_origin(const std::filesystem::path& folder, const std::string& digest);

inline constexpr const char* source_note = "chasm-source.json";

/// Notes in the folder the one file, such as a table or a model, that its results come from.
/// Throws UsageError, unless forced, if they came from one of another place and content.
void claim_for_source(const std::filesystem::path& folder, const std::filesystem::path& source,
                      const std::string& role, bool force);

void write_own_text(const std::filesystem::path& path, std::string_view text);
void remove_own_file(const std::filesystem::path& path);

}  // namespace chasm::pipeline
