#include "system/encodings.hpp"

#include <windows.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <regex>

#include "system/windows/wide.hpp"

namespace chasm::system {
namespace {

constexpr UINT utf16 = 1200;
constexpr UINT iso2022_jp = 50220;

/// 0 if it is unknown.
UINT code_page_of(std::string name) {
    static const std::map<std::string, UINT> named{
        {"utf8", CP_UTF8}, {"utf16", utf16},     {"utf16le", utf16},
        {"ascii", 20127},  {"latin1", 28591},    {"latin2", 28592},
        {"gbk", 936},      {"gb2312", 936},      {"gb18030", 54936},
        {"big5", 950},     {"shiftjis", 932},    {"sjis", 932},
        {"eucjp", 20932},  {"euckr", 949},       {"tis620", 874},
        {"koi8r", 20866},  {"macintosh", 10000}, {"iso2022jp2", iso2022_jp}};
    std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
    CharLowerA(name.data());
    if (std::smatch parts;
        std::regex_match(name, parts, std::regex(R"((windows|cp|iso8859)(\d{1,5}))"))) {
        return std::stoi(parts[2]) + (parts[1] == "iso8859" ? 28590 : 0);
    }
    return named.contains(name) ? named.at(name) : 0;
}

}  // namespace

std::optional<std::string> to_utf8(std::string& bytes, const char* encoding) {
    const UINT page = code_page_of(encoding);
    if (page == utf16) {
        std::wstring text(bytes.size() / 2, L'\0');
        std::memcpy(text.data(), bytes.data(), 2 * text.size());
        if (text.starts_with(L'\xfffe')) {
            std::ranges::transform(text, text.begin(), _byteswap_ushort);
        }
        return bytes.size() % 2 == 0 ? narrow(text) : std::nullopt;
    }
    std::wstring text(bytes.size(), L'\0');
    text.resize(MultiByteToWideChar(page, page == iso2022_jp ? 0 : MB_ERR_INVALID_CHARS,
                                    bytes.data(), static_cast<int>(bytes.size()), text.data(),
                                    static_cast<int>(text.size())));
    return page == 0 || IsValidCodePage(page) == 0 || (text.empty() && !bytes.empty())
               ? std::nullopt
               : narrow(text);
}

}  // namespace chasm::system
