#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace chasm::system {

/// The lowest limits of this process's control groups, which containers and Slurm set.
struct ControlGroups {
    std::filesystem::path membership = "/proc/self/cgroup";
    std::filesystem::path mount = "/sys/fs/cgroup";

    /// What is left of them. The cache of files counts as free.
    std::int64_t memory_bytes() const;
    /// The CPU quota, rounded up.
    int cores() const;
};

}  // namespace chasm::system
