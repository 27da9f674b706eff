#pragma once

// Windows' texts are UTF-16, and chasm's UTF-8.

#include <windows.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <system_error>

namespace chasm::system {

inline std::optional<std::string> narrow(const std::wstring& wide) {
    std::string text(3 * wide.size(), '\0');
    text.resize(WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide.data(),
                                    static_cast<int>(wide.size()), text.data(),
                                    static_cast<int>(text.size()), nullptr, nullptr));
    return text.empty() && !wide.empty() ? std::nullopt : std::optional(text);
}

inline std::wstring widen(const std::string& text) {
    std::wstring wide(text.size(), L'\0');
    wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                    wide.data(), static_cast<int>(wide.size())));
    return wide;
}

inline HANDLE handle_of(std::intptr_t handle) {
    return std::bit_cast<HANDLE>(handle);
}

inline std::system_error last_error() {
    return {static_cast<int>(GetLastError()), std::system_category()};
}

}  // namespace chasm::system
