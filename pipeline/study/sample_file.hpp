#pragma once

#include <filesystem>
#include <memory>

#include "som/samples.hpp"

namespace chasm::pipeline {

/// Copies samples that exceed the memory into a temporary file in `folder`, so that each epoch
/// neither opens nor smooths every case again. Null if the disk has too little room.
std::unique_ptr<som::SampleSource> store_samples(const som::SampleSource& samples,
                                                 const std::filesystem::path& folder);

}  // namespace chasm::pipeline
