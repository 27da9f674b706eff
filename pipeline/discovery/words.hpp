#pragma once

// What the words in the names of files, series and structures say about them.

#include <filesystem>
#include <string>
#include <vector>

namespace chasm::pipeline::discovery {

using Words = std::vector<std::string>;

/// Runs of letters and digits, in lower case.
Words words_in(const std::string& name);

std::string joined(const Words& words);

/// Such as "t2", "pet" or "venous".
bool is_channel_word(const std::string& word);
/// Such as "mask", or a word for a lesion.
bool is_mask_word(const std::string& word);
/// Such as "tumor" or "gtv".
bool is_lesion_word(const std::string& word);
/// Such as "pre", "sag" or "reader2", which tell two files of one kind apart.
bool is_qualifier_word(const std::string& word);
/// Such as "image", which tells no channel from another.
bool is_filler_word(const std::string& word);
/// Any of these.
bool is_known_word(const std::string& word);

/// And not only a part of one, such as its core or a lymph node.
bool names_a_lesion(const Words& words);

/// For a name such as "baseline", "week2" or a date, a text that sorts by time. Else it is empty.
std::string time_of_visit(const std::string& name);

/// The lowest is the best to set the grid: anatomy comes before function.
int channel_rank(const std::string& channel);

/// Its name without an ending such as .nii.gz; empty for a file of another kind.
std::string stem_of_image(const std::filesystem::path& file);

}  // namespace chasm::pipeline::discovery
