#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstdio>

#include "system/terminal.hpp"

namespace chasm::system {

void start_program() {
    // So that what it prints has the same bytes on every system.
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    SetConsoleOutputCP(CP_UTF8);
}

}  // namespace chasm::system
