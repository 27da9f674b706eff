#pragma once

// The release that these headers belong to.

namespace chasm {

/// CMakeLists.txt reads it from here.
inline constexpr const char* version = "0.1.0";

}  // namespace chasm
