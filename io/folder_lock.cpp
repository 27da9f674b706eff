#include "io/folder_lock.hpp"

#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "io/atomic_file.hpp"

namespace chasm::io {

FolderLock::FolderLock(const std::filesystem::path& folder, Access access,
                       const std::function<void(bool)>& waiting) {
    bool first = true;
    const auto wait = [&] {
        waiting(std::exchange(first, false));
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    };
    try {
        std::filesystem::create_directories(folder);
        held_.emplace(folder, access == Access::exclusive, wait);
    } catch (const std::system_error& error) {
        errno = error.code().default_error_condition().value();
        throw_write_error(folder);
    } catch (const system::Unlockable& error) {
        throw Error(error.what());
    }
    if (access == Access::exclusive) {
        remove_abandoned_files(folder);
    }
}

}  // namespace chasm::io
