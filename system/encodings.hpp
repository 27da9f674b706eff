#pragma once

#include <optional>
#include <string>

namespace chasm::system {

/// Nothing unless the bytes are text in the encoding, which has iconv's name.
std::optional<std::string> to_utf8(std::string& bytes, const char* encoding);

}  // namespace chasm::system
