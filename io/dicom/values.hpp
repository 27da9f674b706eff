#pragma once

#include "io/dicom/readers.hpp"
#include "io/dicom/suv.hpp"

namespace chasm::io::dicom {

/// One frame in the modality's units: through its rescale, dose scaling, Real World Value Mapping
/// or Modality LUT. MONOCHROME1 only says how to display values, so they stay as they are. With
/// `suv`, PET is converted by it.
Image frame_values(const Item& header, const Pixels& pixels, std::size_t frame,
                   const SuvScale* suv);

}  // namespace chasm::io::dicom
