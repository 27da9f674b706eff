#include "io/library_messages.hpp"

#include <algorithm>
#include <sstream>

#include "io/text.hpp"

namespace chasm::io {

std::string tidy_library_message(std::string_view message) {
    // ITK starts with "ITK ERROR: Class(0x55d0): ".
    if (const std::size_t address = message.find("(0x"); address != std::string_view::npos) {
        message.remove_prefix(std::min(message.find(' ', address), message.size()));
    }
    // GDCM starts with a line "Warning: In FILE, line N, function F".
    if (const std::size_t place = message.find(", function "); place != std::string_view::npos) {
        message.remove_prefix(std::min(message.find('\n', place), message.size()));
    }
    std::istringstream words{std::string(message.substr(0, 400))};
    std::string line;
    for (std::string word; words >> word;) {
        line += (line.empty() ? "" : " ") + word;
    }
    std::erase_if(line, [](unsigned char letter) { return letter < ' '; });
    return line;
}

std::string unreadable_because(std::string_view message) {
    return "it cannot be read (" + in_quotes(tidy_library_message(message)) +
           "), so it is truncated, damaged or has an unusual layout; copy or export it again, or "
           "convert it to NIfTI";
}

}  // namespace chasm::io
