// The phantoms' files.

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "clustering/agreement.hpp"
#include "core/error.hpp"
#include "io/atomic_file.hpp"
#include "io/image_file.hpp"
#include "io/image_writer.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/phantom/phantom.hpp"

namespace chasm::pipeline {
namespace {

constexpr const char* config_opening = "// Written by chasm phantom";

std::string opening_in(const std::filesystem::path& folder) {
    std::string opening;
    std::getline(std::ifstream(folder / "config.json"), opening);
    return opening;
}

/// The number of cases that the folder's phantom has; 0 for one that is no cohort.
int cohort_size_in(const std::filesystem::path& folder) {
    const std::string opening = opening_in(folder);
    const std::string start = config_opening + std::string(" --cases ");
    return opening.starts_with(start)
               ? static_cast<int>(std::strtol(&opening[start.size()], nullptr, 10))
               : 0;
}

std::string patient_id(int index) {
    return fmt::format("p{:02}", index + 1);
}

void check_replaceable(const std::filesystem::path& folder, std::vector<std::string> names) {
    names.emplace_back("config.json");
    for (const std::string& name :
         opening_in(folder).starts_with(config_opening) ? std::vector<std::string>{} : names) {
        if (std::filesystem::exists(folder / name)) {
            throw Error(fmt::format("{} exists and is not a phantom's; choose another folder",
                                    (folder / name).string()));
        }
    }
}

void write_lesion(const std::filesystem::path& folder, const char* image_name,
                  const Phantom& phantom) {
    Mask mask(phantom.grid.size);
    std::ranges::transform(phantom.truth.values(), mask.values().begin(),
                           [](std::uint8_t habitat) { return habitat != 0; });
    io::write_image(folder / image_name, phantom.grid, phantom.image.values());
    io::write_image<std::uint8_t>(folder / "mask.nii.gz", phantom.grid, mask.values());
    io::write_image(folder / "truth.nii.gz", phantom.grid, phantom.truth.values());
}

std::vector<std::uint8_t> labels_in_file(const std::filesystem::path& path) {
    const io::Image image = io::read_image(path);
    std::vector<std::uint8_t> labels;
    for (const double value : image.values.values()) {
        labels.push_back(value > 0 && value < 256 ? static_cast<std::uint8_t>(value) : 0);
    }
    return labels;
}

}  // namespace

void write_phantom_study(const std::filesystem::path& folder, std::uint64_t seed, int habitats) {
    check_replaceable(folder, {"image.nii.gz", "mask.nii.gz", "truth.nii.gz"});
    write_own_text(folder / "config.json",
                   fmt::format(R"({} with seed {}. truth.nii.gz has the true habitats.
{{
  "cases": [{{"id": "phantom", "image": "image.nii.gz", "mask": "mask.nii.gz"}}],
  "output": "results",
  "clustering": {{"habitats": {}}}
}}
)",
                               config_opening, seed, habitats));
    write_lesion(folder, "image.nii.gz", make_phantom(seed, habitats));
}

void write_phantom_cohort(const std::filesystem::path& folder, std::uint64_t seed, int cases) {
    std::vector<std::string> names{"cohort.csv"};
    for (int index = 0; index < cases; ++index) {
        names.push_back(patient_id(index));
    }
    check_replaceable(folder, names);
    write_own_text(folder / "config.json", fmt::format(R"({} --cases {} with seed {}.
// Each truth.nii.gz has the true habitats: 1 solid, 2 avid, 3 necrotic.
{{
  "cases": "cohort.csv",
  "output": "results",
  "report": {{"groups": ["scanner", "outcome"]}}
}}
)",
                                                       config_opening, cases, seed));
    Listener listener;
    std::string table =
        "id,image_ct,image_pet,mask,scanner,true_habitats,true_necrotic_share,outcome\n";
    for (int index = 0; index < cases; ++index) {
        const std::string id = patient_id(index);
        const PhantomPatient patient = make_patient(seed, index);
        write_lesion(folder / id, "ct.nii.gz", patient.ct);
        io::write_image(folder / id / "pet.nii.gz", patient.pet_grid, patient.pet.values());
        table += fmt::format(
            "{0},{0}/ct.nii.gz,{0}/pet.nii.gz,{0}/mask.nii.gz,{1},{2},{3:.3f},{4:d}\n", id,
            static_cast<char>('A' + patient.scanner), std::ranges::max(patient.ct.truth.values()),
            patient.necrotic_share, patient.outcome);
        check_interrupt();
        listener.progress("phantom", (index + 1.0) / cases);
    }
    write_own_text(folder / "cohort.csv", table);
}

double phantom_agreement(const std::filesystem::path& folder) {
    const int cases = cohort_size_in(folder);
    double sum = 0;
    double scored = 0;
    for (int index = 0; index < std::max(cases, 1); ++index) {
        const std::string id = cases > 0 ? patient_id(index) : "phantom";
        const std::filesystem::path path = folder / "results/cases" / id / "habitats.nii.gz";
        if (!std::filesystem::exists(path)) {
            throw Error(fmt::format("{} does not exist; first run: chasm run {}", path.string(),
                                    (folder / "config.json").string()));
        }
        const std::vector<std::uint8_t> truth =
            labels_in_file((cases > 0 ? folder / id : folder) / "truth.nii.gz");
        const std::vector<std::uint8_t> labels = labels_in_file(path);
        if (labels.size() != truth.size()) {
            throw Error(
                fmt::format("{} does not have the phantom's size; write and run the phantom again",
                            path.string()));
        }
        if (std::ranges::max(truth) > 1) {
            sum += clustering::adjusted_rand_index(truth, labels);
            ++scored;
        }
    }
    return sum / scored;
}

}  // namespace chasm::pipeline
