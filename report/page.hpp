#pragma once

#include <cstdint>
#include <functional>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

namespace chasm::report {

using AddData = std::function<void(std::string_view)>;

/// Writes the self-contained report around its data, which `fill` adds as pieces of JSON. The
/// scripts in this folder say what they read from it.
void write_page(std::ostream& page, const std::function<void(const AddData&)>& fill);

std::string base64(std::span<const std::uint8_t> bytes);

}  // namespace chasm::report
