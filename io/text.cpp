#include "io/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <numeric>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "system/encodings.hpp"
#include "system/files.hpp"

namespace chasm::io {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t at = 1; at <= b.size(); ++at) {
            const std::size_t replaced = diagonal + (letter == b[at - 1] ? 0 : 1);
            diagonal = row[at];
            row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

void check_readable(const std::filesystem::path& path) {
    if (!system::may_read(path)) {
        throw Error(fmt::format("cannot read {}: {}; check the path and its permissions",
                                path.string(), std::generic_category().message(errno)));
    }
    if (!std::filesystem::is_regular_file(path)) {
        throw Error(
            fmt::format("{} is {}; name a file", path.string(),
                        std::filesystem::is_directory(path) ? "a folder" : "a pipe or a device"));
    }
}

std::string decode_text(std::string bytes, const std::string& encoding, std::string_view remedy) {
    const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
    const std::string own =
        wide ? "UTF-16" : (bytes.starts_with("\xef\xbb\xbf") ? "UTF-8" : encoding);
    std::optional<std::string> text = system::to_utf8(bytes, own.c_str());
    if (!text || text->find('\0') != std::string::npos) {
        throw Error(fmt::format("it is not {} text; {}", own, remedy));
    }
    while (text->starts_with("\xef\xbb\xbf")) {
        text->erase(0, 3);
    }
    return std::move(*text);
}

std::string read_bytes(const std::filesystem::path& path, std::int64_t max_megabytes) {
    check_readable(path);
    return in_context(path.string(), [&] {
        const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path));
        if (size > max_megabytes << 20) {
            throw Error(
                fmt::format("it is larger than the limit of {} MB; check that it is the right file",
                            max_megabytes));
        }
        std::string bytes(size, '\0');
        if (!std::ifstream(path, std::ios::binary).read(bytes.data(), size)) {
            throw Error("reading failed midway; check the disk");
        }
        return bytes;
    });
}

std::string read_text(const std::filesystem::path& path, std::int64_t max_megabytes) {
    std::string bytes = read_bytes(path, max_megabytes);
    return in_context(path.string(), [&] { return decode_text(std::move(bytes)); });
}

std::string printable(std::string text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        const auto byte = static_cast<unsigned char>(text[at]);
        // U+0080 to U+009F take two bytes.
        const bool upper = byte == 0xc2 && (text[at + 1] & 0xe0) == 0x80;
        if (byte < ' ' || byte == 0x7f || upper) {
            text.replace(at, upper ? 2 : 1, " ");
        }
    }
    return text;
}

std::string in_quotes(std::string_view text) {
    std::string inner = printable(std::string(text));
    std::ranges::replace(inner, '"', '\'');
    return '"' + inner + '"';
}

std::string lower_case(std::string_view text) {
    std::string result(text);
    for (char& letter : result) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return result;
}

std::string_view trimmed(std::string_view text) {
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const std::string_view space : {" ", "\t", "\xc2\xa0"}) {
            text.remove_prefix(text.starts_with(space) ? space.size() : 0);
            text.remove_suffix(text.ends_with(space) ? space.size() : 0);
        }
    }
    return text;
}

std::optional<double> parse_float(std::string_view text) {
    double value = 0;
    // Apple's C++ library has no from_chars() for them.
    const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional(value)
                                                                    : std::nullopt;
}

std::optional<double> parse_number(std::string_view text) {
    text = trimmed(text);
    const std::optional<double> value = parse_float(text.substr(text.starts_with('+') ? 1 : 0));
    return value && std::isfinite(*value) ? value : std::nullopt;
}

std::string suggestion(std::string_view text, std::span<const std::string> choices,
                       const std::string& prefix) {
    const auto edits = [lowered = lower_case(text.substr(0, 200))](const std::string& choice) {
        return edit_distance(lowered, lower_case(choice));
    };
    const std::string& nearest = *std::ranges::min_element(choices, {}, edits);
    return edits(nearest) <=
                       std::max<std::size_t>(nearest.size() > 3 ? 2 : 1, nearest.size() / 3) ||
                   (text.size() > 2 && nearest.starts_with(text))
               ? fmt::format(R"(did you mean "{}{}"?)", prefix, nearest)
               : fmt::format("choose from {:.2000}", fmt::format("{}", fmt::join(choices, ", ")));
}

}  // namespace chasm::io
