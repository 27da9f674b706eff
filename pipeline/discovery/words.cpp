#include "pipeline/discovery/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <regex>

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
    static const std::regex form("(image|img|scan|vol|volume)s?(t[rs])?|nifti|nii|nrrd|dicom|raw");
    return is_of_form(word, form);
}

bool is_known_word(const std::string& word) {
    return is_channel_word(word) || is_mask_word(word) || is_filler_word(word);
}

bool names_a_visit(const std::string& name) {
    static const std::regex form(
        "(baseline|follow_?up|fu|pre|post|mid|before|after|visit|ses|session|tp|time(point)?|v|"
        "week|month|day)(_?[0-9]+|_?treatment|_?op)?|(19|20)[0-9]{2}_?[01][0-9]_?[0-3][0-9]");
    return is_of_form(joined(words_in(name)), form);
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
