#pragma once

#include <string>
#include <string_view>

namespace chasm::io {

/// The same file under a number above 2, in case one of those was closed when the program started.
int past_standard_files(int file);

/// The caller closes it.
int new_memory_file();

/// A file in memory for what libraries print, so that it can reach the user inside our messages.
class Printout {
public:
    Printout();
    ~Printout();
    Printout(const Printout&) = delete;
    Printout& operator=(const Printout&) = delete;

    int file() const { return file_; }
    /// The start of what was printed so far.
    std::string text() const;
    void clear() const;

private:
    int file_;
};

/// Drops what libraries print on stderr while it lives.
class SilencedStderr {
public:
    SilencedStderr();
    ~SilencedStderr();
    SilencedStderr(const SilencedStderr&) = delete;
    SilencedStderr& operator=(const SilencedStderr&) = delete;

private:
    int saved_;
};

/// A library's message on one line, without its source file, class and address.
std::string tidy_library_message(std::string_view message);

/// An error's text for a file that a library gave up on.
std::string unreadable_because(std::string_view message);

}  // namespace chasm::io
