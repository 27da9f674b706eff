#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace chasm {

class Sha256 {
public:
    Sha256();

    void add(std::span<const std::byte> bytes);
    /// The text and a terminating zero, so that consecutive texts cannot run together.
    void add_text(std::string_view text);
    /// The digest in hexadecimal. Nothing can be added afterwards.
    std::string finish();

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace chasm
