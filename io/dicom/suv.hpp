#pragma once

// Body-weight SUV: activity per ml, times the weight in g, over the dose that is left at the time
// to which the activity refers. docs/preprocessing.md lists the rules.

#include "io/dicom/item.hpp"
#include "io/dicom/moment.hpp"
#include "io/image_file.hpp"

namespace chasm::io::dicom {

/// In the terms of Units and SUVType, wherever a file states it.
struct PetUnit {
    std::string units;
    std::string suv_type = {};

    bool is_by_weight() const { return suv_type.empty() || suv_type == "BW"; }
};

/// `mapped_unit` is that of a Real World Value Mapping that was applied. Here and below,
/// `header` is from Item::of_frame().
PetUnit pet_unit(const Item& header, const std::string& mapped_unit);

class SuvScale {
public:
    /// Both must outlive it. `series` has the headers of all files.
    SuvScale(const SuvFacts& given, const std::vector<const Item*>& series)
        : given_(given), series_(series) {}

    /// What multiplies a frame's values. Throws Error, with the attribute's name but never its
    /// value, for one that is missing or implausible.
    double factor(const Item& header, const PetUnit& unit, Findings& findings) const;

private:
    const SuvFacts& given_;
    const std::vector<const Item*>& series_;
    mutable std::optional<Moment> first_acquisition_;
};

}  // namespace chasm::io::dicom
