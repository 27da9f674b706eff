#include "system/posix/control_groups.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace chasm::system {
namespace {

/// The folders of the process's groups and of all above them, in both versions of the hierarchy.
std::vector<std::filesystem::path> group_folders(const ControlGroups& groups,
                                                 const std::string& controller) {
    std::vector<std::filesystem::path> folders;
    std::ifstream lines(groups.membership);
    for (std::string number, names, path; std::getline(lines, number, ':') &&
                                          std::getline(lines, names, ':') &&
                                          std::getline(lines, path);) {
        if (!names.empty() && (names + ',')
                                      .insert(0, 1, ',')
                                      .find(std::string(1, ',').append(controller).append(",")) ==
                                  std::string::npos) {
            continue;
        }
        folders.push_back(names.empty() ? groups.mount : groups.mount / controller);
        for (const std::filesystem::path& part : std::filesystem::path(path).relative_path()) {
            folders.push_back(folders.back() / part);
        }
    }
    return folders;
}

}  // namespace

std::int64_t ControlGroups::memory_bytes() const {
    std::int64_t lowest = INT64_MAX;
    for (const std::filesystem::path& folder : group_folders(*this, "memory")) {
        std::int64_t used = 0;
        std::ifstream statistics(folder / "memory.stat");
        std::string key;
        for (std::int64_t bytes = 0; statistics >> key >> bytes;) {
            used += key == "anon" || key == "shmem" || key == "total_rss" ? bytes : 0;
        }
        for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
            if (std::int64_t limit = 0; std::ifstream(folder / name) >> limit) {
                lowest = std::min(lowest, std::max(limit - used, limit / 16));
            }
        }
    }
    return lowest;
}

int ControlGroups::cores() const {
    std::int64_t lowest = INT32_MAX;
    for (const std::filesystem::path& folder : group_folders(*this, "cpu")) {
        std::int64_t quota = 0;
        std::int64_t period = 0;
        const bool stated = std::ifstream(folder / "cpu.max") >> quota >> period ||
                            (std::ifstream(folder / "cpu.cfs_quota_us") >> quota &&
                             std::ifstream(folder / "cpu.cfs_period_us") >> period);
        if (stated && quota > 0 && period > 0) {
            lowest = std::min(lowest, (quota + period - 1) / period);
        }
    }
    return static_cast<int>(lowest);
}

}  // namespace chasm::system
