#include "report/page.hpp"

#include <openssl/evp.h>

#include <algorithm>

#include "embedded.hpp"

namespace chasm::report {
namespace {

void fill_in(std::string& page, std::string_view mark, std::string_view text) {
    page.replace(page.find(mark), mark.size(), text);
}

}  // namespace

void write_page(std::ostream& page, const std::function<void(const AddData&)>& fill) {
    std::string frame(embedded_html);
    fill_in(frame, "/*STYLE*/", embedded_style);
    fill_in(frame, "/*SCRIPT*/", embedded_script);
    constexpr std::string_view mark = "/*DATA*/";
    page << frame.substr(0, frame.find(mark));
    fill([&](std::string_view data) {
        for (std::size_t start = 0; start < data.size();) {
            const std::size_t end = std::min(data.find('<', start), data.size());
            // In JSON a "<" can only stand in a text, where its escape means the same and ends no
            // element.
            page << data.substr(start, end - start) << (end < data.size() ? "\\u003c" : "");
            start = end + 1;
        }
    });
    page << frame.substr(frame.find(mark) + mark.size());
}

std::string base64(std::span<const std::uint8_t> bytes) {
    std::string text((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes.data(),
                    static_cast<int>(bytes.size()));
    return text;
}

}  // namespace chasm::report
