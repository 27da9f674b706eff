#include "io/library_messages.hpp"

#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "io/text.hpp"

namespace chasm::io {

int past_standard_files(int file) {
    const int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return moved;
}

int new_memory_file() {
    // glibc has a function for it only from 2.27 on.
    return past_standard_files(static_cast<int>(syscall(SYS_memfd_create, "chasm", MFD_CLOEXEC)));
}

Printout::Printout() : file_(new_memory_file()) {}

Printout::~Printout() {
    close(file_);
}

std::string Printout::text() const {
    std::string text(2000, '\0');
    text.resize(std::max<ssize_t>(pread(file_, text.data(), text.size(), 0), 0));
    return text;
}

void Printout::clear() const {
    if (ftruncate(file_, 0) == 0) {
        lseek(file_, 0, SEEK_SET);
    }
}

SilencedStderr::SilencedStderr() : saved_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
    if (saved_ >= 0) {
        dup2(Printout().file(), STDERR_FILENO);
    }
}

SilencedStderr::~SilencedStderr() {
    if (saved_ >= 0) {
        dup2(saved_, STDERR_FILENO);
        close(saved_);
    }
}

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
