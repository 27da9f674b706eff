#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace chasm::io {

/// Carries values from the process that reads a file to its parent. Both make the same calls.
class Channel {
public:
    Channel(int pipe, bool sends, double seconds) : pipe_(pipe), sends_(sends), seconds_(seconds) {}

    bool sends() const { return sends_; }
    void carry_bytes(std::span<std::byte> bytes);

    template <class T>
        requires std::is_trivially_copyable_v<T>
    void carry(T& value) {
        carry_bytes(std::as_writable_bytes(std::span(&value, 1)));
    }
    void carry(std::string& text);
    void carry(std::vector<std::string>& texts);

private:
    int pipe_;
    bool sends_;
    double seconds_;
};

/// Calls `read` in a process of its own, so that a library that aborts or hangs costs one file and
/// not the study. Then both processes call `carry`. Errors arrive as Error; what libraries printed
/// is returned. The time allowed grows with `bytes`; CHASM_READ_SECONDS overrides it.
std::string read_isolated(
    std::int64_t bytes, const std::function<void()>& read,
    const std::function<void(Channel&)>& carry = [](Channel&) {});

}  // namespace chasm::io
