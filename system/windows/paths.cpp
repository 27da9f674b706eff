// GCC 12 gives a path's string() in UTF-8, but reads a string into a path as Latin-1. The linker
// puts this in place of the member of std::codecvt that does so.

#include <algorithm>
#include <locale>

#include "system/windows/wide.hpp"

namespace chasm::system {

std::codecvt_base::result decode_path(
    const void* facet, std::mbstate_t& state, const char* from, const char* from_end,
    const char*& from_next, wchar_t* to, wchar_t* to_end,
    wchar_t*& to_next) asm("__wrap__ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_");

std::codecvt_base::result decode_path(const void* /*facet*/, std::mbstate_t& /*state*/,
                                      const char* from, const char* from_end,
                                      const char*& from_next, wchar_t* to, wchar_t* to_end,
                                      wchar_t*& to_next) {
    const std::wstring wide = widen({from, from_end});
    const bool fits = std::ssize(wide) <= to_end - to;
    from_next = fits ? from_end : from;
    to_next = fits ? std::ranges::copy(wide, to).out : to;
    return fits ? std::codecvt_base::ok : std::codecvt_base::partial;
}

}  // namespace chasm::system
