#pragma once

#include "io/dicom/item.hpp"
#include "io/image_file.hpp"

namespace chasm::io::dicom {

/// Turns a frame's stored values into the modality's, with NaN for those that stand for none.
/// `header` is from Item::of_frame(). Returns the code of their unit, where a Real World Value
/// Mapping states it.
std::string rescale(const Item& header, bool floating, std::span<double> values,
                    Findings& findings);

}  // namespace chasm::io::dicom
