#include "system/encodings.hpp"

#include <iconv.h>

#include <cstdint>

namespace chasm::system {

std::optional<std::string> to_utf8(std::string& bytes, const char* encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
        return std::nullopt;
    }
    std::string text(3 * bytes.size(), '\0');
    char* from = bytes.data();
    char* to = text.data();
    std::size_t from_left = bytes.size();
    std::size_t to_left = text.size();
    iconv(converter, &from, &from_left, &to, &to_left);
    iconv_close(converter);
    text.resize(text.size() - to_left);
    return from_left == 0 ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace chasm::system
