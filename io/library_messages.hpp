#pragma once

#include <string>
#include <string_view>

namespace chasm::io {

/// A library's message on one line, without its source file, class and address.
std::string tidy_library_message(std::string_view message);

/// An error's text for a file that a library gave up on.
std::string unreadable_because(std::string_view message);

}  // namespace chasm::io
