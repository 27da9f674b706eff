#include "pipeline/own_files.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "io/atomic_file.hpp"
#include "io/image_file.hpp"
#include "pipeline/config/json.hpp"
#include "pipeline/console.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {
namespace {

std::filesystem::path list_beside(const std::filesystem::path& path) {
    return path.parent_path() / "chasm-checksums.json";
}

Json digest_if_present(const std::filesystem::path& path) {
    return std::filesystem::is_regular_file(path) ? Json(io::sha256_of_file(path)) : Json();
}

std::string noted(const std::filesystem::path& folder, const char* name) {
    const Json digest = read_record(list_beside(folder / "habitats.csv"))[name];
    return digest.is_string() ? digest.get<std::string>() : "";
}

void note(const std::filesystem::path& folder, const char* name, const std::string& digest) {
    Json digests = read_record(list_beside(folder / "habitats.csv"));
    digests[name] = digest;
    io::write_text(list_beside(folder / "habitats.csv"), pretty(digests));
}

}  // namespace

KeptFile::KeptFile(std::filesystem::path path, bool is_own, const char* reason)
    : path_(std::move(path)), reason_(reason) {
    if (is_own || !std::filesystem::is_regular_file(path_)) {
        return;
    }
    const std::string name = path_.filename().string();
    const std::size_t dot = std::min(name.find('.'), name.size());
    for (int number = 1; kept_.empty() || std::filesystem::exists(kept_); ++number) {
        kept_ = path_.parent_path() /
                fmt::format("{}.kept-{}{}", name.substr(0, dot), number, name.substr(dot));
    }
    std::filesystem::rename(path_, kept_);
}

KeptFile::~KeptFile() {
    if (kept_.empty()) {
        return;
    }
    if (std::error_code ignored; io::have_same_bytes(kept_, path_)) {
        std::filesystem::rename(kept_, path_, ignored);
    } else {
        // It is about this run and not its results, so it stays out of the record.
        say(fmt::format("warning: {} {}, and is kept as {}", path_.string(), reason_,
                        kept_.filename().string()));
    }
}

bool is_own_file(const std::filesystem::path& path) {
    return read_record(list_beside(path))[path.filename().string()] == digest_if_present(path);
}

void replace_own_file(const std::filesystem::path& path, const std::function<void()>& change) {
    const std::filesystem::path list = list_beside(path);
    const std::string name = path.filename().string();
    const KeptFile kept(path, is_own_file(path));
    change();
    Json digests = read_record(list);
    digests[name] = digest_if_present(path);
    if (digests[name].is_null()) {
        digests.erase(name);
        digests.erase(name == "habitats.csv" ? "labels" : name);
        digests.erase("origin");
    }
    if (digests.empty()) {
        std::filesystem::remove(list);
    } else {
        io::write_text(list, pretty(digests));
    }
}

std::string tables_labels(const std::filesystem::path& folder) {
    return noted(folder, "labels");
}

void note_tables_labels(const std::filesystem::path& folder, const std::string& digest) {
    note(folder, "labels", digest);
}

std::string results_origin(const std::filesystem::path& folder) {
    return noted(folder, "origin");
}

void note_results_origin(const std::filesystem::path& folder, const std::string& digest) {
    note(folder, "origin", digest);
}

void claim_for_source(const std::filesystem::path& folder, const std::filesystem::path& source,
                      const std::string& role, bool force) {
    const std::filesystem::path note = folder / source_note;
    Json known = read_record(note);
    const Json now{{"place", place_of(source)}, {"sha256", io::sha256_of_file(source)}};
    if (!force && known.contains("place") && known["place"] != now["place"] &&
        known["sha256"] != now["sha256"]) {
        throw UsageError(fmt::format(
            "{} holds the results of another {} than {}, which would be replaced; to keep both, "
            "choose another --output, or replace them with --force",
            folder.string(), role, source.string()));
    }
    if (known != now) {
        io::write_text(note, pretty(now));
    }
}

void write_own_text(const std::filesystem::path& path, std::string_view text) {
    replace_own_file(path, [&] { io::write_text(path, text); });
}

void remove_own_file(const std::filesystem::path& path) {
    if (std::filesystem::is_regular_file(path)) {
        replace_own_file(path, [&] { std::filesystem::remove(path); });
    }
}

}  // namespace chasm::pipeline
