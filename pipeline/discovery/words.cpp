#include "pipeline/discovery/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <regex>
#include <utility>

#include "io/text.hpp"

namespace chasm::pipeline::discovery {
namespace {

bool is_of_form(const std::string& word, const std::regex& form) {
    return word.size() < 64 && std::regex_match(word, form);
}

}  // namespace

Words words_in(const std::string& name) {
    Words words{""};
    for (const char letter : io::lower_case(name)) {
        if (const auto byte = static_cast<unsigned char>(letter);
            byte > 0x7f || std::isalnum(byte) != 0) {
            words.back() += letter;
        } else {
            words.emplace_back();
        }
    }
    std::erase(words, "");
    // In pt_01 it stands for the patient, and not for PET.
    for (std::size_t at = 1; at < words.size(); ++at) {
        if (words[at - 1] == "pt" && io::parse_number(words[at])) {
            words[at].insert(0, std::exchange(words[at - 1], ""));
        }
    }
    std::erase(words, "");
    return words;
}

std::string joined(const Words& words) {
    return fmt::format("{}", fmt::join(words, "_"));
}

bool is_channel_word(const std::string& word) {
    static const std::regex form(
        "(ce|nc|cb)?ct|ctres|pet|pt|suv|spect|mri?|t[12](w|wi|c|ce|gd|n|f|fs|pre|post)?|flair|stir|"
        "swi|mprage|adc|dwi|dce|hbv|ktrans|r?cb[vf]|ce|gd|fs|arterial|venous|portal|delayed|"
        "native");
    return is_of_form(word, form);
}

bool is_lesion_word(const std::string& word) {
    static const std::regex form("(tumou?r|lesion|cancer|nodule|mass|gtv[a-z]?)s?[0-9]*");
    return is_of_form(word, form);
}

bool is_mask_word(const std::string& word) {
    static const std::regex form(
        "([a-z]*mask|label|seg|segm|segmentation|[rv]oi|contour|annotation|gt|truth)s?(t[rs])?[0-9]"
        "*");
    return is_of_form(word, form) || is_lesion_word(word);
}

bool is_filler_word(const std::string& word) {
    static const std::regex form(
        "(image|img|scan|vol|volume)s?(t[rs])?|imaging|anat|nifti|nii|nrrd|dicom|raw");
    return is_of_form(word, form);
}

bool is_qualifier_word(const std::string& word) {
    static const std::regex form(
        "pre|post|early|late|first|second|tra|ax|axial|sag|cor|b[0-9]{1,4}|(reader|rater)[0-9]*");
    return is_of_form(word, form);
}

bool is_known_word(const std::string& word) {
    return is_channel_word(word) || is_mask_word(word) || is_filler_word(word) ||
           is_qualifier_word(word);
}

bool names_a_lesion(const Words& words) {
    static const std::regex part("core|bed|(enhanc|necro|o?edema|nod(e|al)|lymph|peri).*|gtvn.*|n");
    return std::ranges::any_of(words, is_lesion_word) &&
           std::ranges::none_of(words,
                                [](const std::string& word) { return is_of_form(word, part); });
}

std::string time_of_visit(const std::string& name) {
    // Each word's place in a treatment, and the days in one of its numbers.
    static const std::map<std::string, std::pair<int, int>> visits{
        {"baseline", {0, 1}}, {"pre", {0, 1}},       {"before", {0, 1}},  {"visit", {1, 1}},
        {"v", {1, 1}},        {"ses", {1, 1}},       {"session", {1, 1}}, {"tp", {1, 1}},
        {"time", {1, 1}},     {"timepoint", {1, 1}}, {"day", {1, 1}},     {"week", {1, 7}},
        {"month", {1, 30}},   {"mid", {2, 1}},       {"post", {3, 1}},    {"after", {3, 1}},
        {"followup", {4, 1}}, {"fu", {4, 1}}};
    static const std::regex form("([a-z]+?)(treatment|op)?([0-9]{0,8})");
    static const std::regex date("(19|20)[0-9]{2}[01][0-9][0-3][0-9]");
    std::string text = joined(words_in(name.substr(0, 40)));
    std::erase(text, '_');
    if (std::smatch parts; std::regex_match(text, parts, form) && visits.contains(parts.str(1))) {
        const auto [place, days] = visits.at(parts.str(1));
        return fmt::format("{} {:012}", place, days * io::parse_number(parts.str(3)).value_or(0));
    }
    return std::regex_match(text, date) ? text : "";
}

int channel_rank(const std::string& channel) {
    static const std::array forms{std::regex("(.*_)?(ce)?ct(_.*)?"),
                                  std::regex("(.*_)?t1_?(c|ce|gd|post)(_.*)?"),
                                  std::regex("(.*_)?t2.*"), std::regex("(.*_)?(t1|flair).*"),
                                  std::regex("(?!.*(adc|dwi|pet|suv|spect)).*")};
    return static_cast<int>(
        std::ranges::find_if(forms,
                             [&](const std::regex& form) { return is_of_form(channel, form); }) -
        forms.begin());
}

std::string stem_of_image(const std::filesystem::path& file) {
    const std::string name = file.filename().string();
    for (const std::string_view ending :
         {".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".hdr", ".png", ".tif", ".tiff"}) {
        if (io::lower_case(name).ends_with(ending)) {
            return name.substr(0, name.size() - ending.size());
        }
    }
    return "";
}

}  // namespace chasm::pipeline::discovery
