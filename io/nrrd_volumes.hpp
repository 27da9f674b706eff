#pragma once

#include <filesystem>
#include <memory>

#include "system/files.hpp"

namespace chasm::io {

/// ITK refuses a NRRD file whose fourth axis, of time or volumes, is not marked as a list. This
/// gives a copy with that mark, and null for any other file.
std::unique_ptr<system::ScratchFile> with_volumes_as_list(const std::filesystem::path& path);

}  // namespace chasm::io
