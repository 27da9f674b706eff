#pragma once

#include <fcntl.h>
#include <unistd.h>

namespace chasm::system {

/// The same file under a number above 2, in case one of those was closed when the program started.
/// No other program inherits it.
inline int past_standard_files(int file) {
    if (file < 0) {
        return file;
    }
    const int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return moved;
}

}  // namespace chasm::system
