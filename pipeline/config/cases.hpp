#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/problems.hpp"
#include "habitat/case.hpp"
#include "io/image_file.hpp"

namespace chasm::pipeline {

inline constexpr std::size_t max_cases = 100000;

struct Source {
    /// Empty for the only image of a case with "image".
    std::string channel;
    std::filesystem::path path;
    io::ImageChoice choice = {};
    /// Of a series: in place of its header's, and as habitat::Series::baseline.
    std::vector<double> times_s = {};
    int baseline = 0;
};

struct Case {
    std::string id;
    /// The first sets the grid.
    std::vector<Source> images;
    /// Empty: the whole image is the region.
    std::filesystem::path mask = {};
    std::vector<io::Label> labels = {};
    /// A cell for each of the cohort's further columns.
    std::vector<std::string> carried = {};
    /// A label image made elsewhere. Without a mask, its labels are the region.
    std::filesystem::path habitats = {};
    /// Read only where "preprocess.normalize_over" asks for it.
    std::filesystem::path reference_mask = {};
    std::vector<io::Label> reference_labels = {};
    /// By "study.split": it is labelled, and never trained on.
    bool is_test = false;
    Doubts accepted = {};
    /// Among the entries as they were given, from 0.
    std::size_t position = 0;
    /// By "study.patient" and "study.visit", from 1; 0 without them. A visit counts in its patient.
    int patient = 0;
    int visit = 0;
};

/// One of a case's files.
struct CaseFile {
    /// Such as "mask" or "image_pet".
    std::string role;
    std::filesystem::path path;
    /// Its series and volume, or its labels.
    std::string choice;
};

/// The images come first.
std::vector<CaseFile> files_of(const Case& subject);

/// One case's images in the caller's memory, under names that it has in place of paths.
class HeldImages {
public:
    virtual ~HeldImages() = default;
    /// Nothing for a file. The view is valid for as long as this lives. With `is_series`, it has
    /// its volumes.
    virtual std::optional<habitat::Image> find(const std::filesystem::path& path,
                                               bool is_series) = 0;
    /// Gets all of the case's images, the first channel first, to place those that have no
    /// geometry.
    virtual void arrange(const std::vector<habitat::Image*>& images,
                         const habitat::Context& context) = 0;
};

struct Cohort {
    /// In the order of their ids, all with the same channels in the same order.
    std::vector<Case> cases;
    std::vector<std::string> carried_columns;
    /// Of the entries that are not among the cases.
    Problems problems;
    std::vector<std::string> warnings;
    /// Whether any case has one.
    bool has_masks = false;
    /// Then they may be patients' names, which nobody has asked to share.
    bool ids_from_files = false;
    /// Empty unless the cases are from a file.
    std::filesystem::path table;
    /// Empty where all images are files. Threads may call it at once.
    std::function<std::shared_ptr<HeldImages>(const Case&)> held;
    /// Whether that has an image or a spacing for the case.
    std::function<bool(const Case&)> is_held;
};

/// Names that mean something only to some studies.
struct FurtherFields {
    /// Columns that listed cases may have as fields.
    std::vector<std::string> carried = {};
    /// Whether "habitats" is each case's label image.
    bool habitats = false;
    /// Of a table; may be empty.
    std::string encoding = {};
};

/// The cases that the "cases" key lists or names. Paths are relative to the file that names them;
/// the config lies in `folder`. Throws UsageError where no entry can be read.
Cohort read_cases(const nlohmann::json& value, const std::filesystem::path& folder,
                  const FurtherFields& further = {});

/// The cases of a cohort table's text, like read_cases().
Cohort parse_cohort(std::string_view text, const std::filesystem::path& folder,
                    const FurtherFields& further = {});

/// Builds a cohort from entries in the config's form.
class CohortBuilder {
public:
    CohortBuilder(std::filesystem::path folder, bool with_habitats)
        : folder_(std::move(folder)), with_habitats_(with_habitats) {}

    /// Throws UsageError for a bad entry.
    void add(nlohmann::json entry, std::vector<std::string> carried = {});
    Cohort finish(Cohort cohort);
    std::filesystem::path locate(std::string path) const;

private:
    std::filesystem::path folder_;
    bool with_habitats_;
    std::map<std::string, Case> cases_;
};

/// A path as a user wrote it in a file that lies in `folder`. `~` is the home folder.
std::filesystem::path path_from(const std::filesystem::path& folder, std::string written);

/// Throws UsageError unless it can name a channel beside the others.
void check_channel_name(const std::string& name, const std::vector<std::string>& others);

/// Of the field or key "label", and of "accept". They throw UsageError.
std::vector<io::Label> labels_from(const nlohmann::json& value);
Doubts doubts_from(const nlohmann::json& value);

/// One of io::suv_fields, perhaps with a channel's name after it.
bool is_suv_field(const std::string& name);

inline bool is_reference_field(const std::string& name) {
    return name == "reference_mask" || name == "reference_label";
}

/// A config whose listed cases have none of those fields.
nlohmann::json without_patient_facts(nlohmann::json config);

/// Throws UsageError past the limit.
void check_case_count(std::size_t count);

/// A label as typed on a command line or in a table: a number, or a name. Quotes make a name of
/// digits.
nlohmann::json label_from_text(const std::string& text);

/// Names with spaces or punctuation between them.
nlohmann::json listed_names(std::string text);

/// An id made from an image's file name.
std::string id_from_file(const std::filesystem::path& image);

}  // namespace chasm::pipeline
