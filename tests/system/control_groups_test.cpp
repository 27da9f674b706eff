#include "system/posix/control_groups.hpp"

#include <gtest/gtest.h>

#include "io/atomic_file.hpp"

namespace chasm::test::system_control_groups_tests {
namespace {

TEST(ControlGroups, TheLowestLimitOnTheWayUpCounts) {
    const io::TemporaryFolder folder(testing::TempDir());
    const std::filesystem::path& root = folder.path();
    const system::ControlGroups groups{root / "own", root};
    io::write_text(root / "own", "0::/job/step\n");
    io::write_text(root / "job/step/cpu.max", "max 100000\n");
    EXPECT_EQ(groups.cores(), INT32_MAX);
    io::write_text(root / "job/cpu.max", "250000 100000\n");
    io::write_text(root / "job/step/memory.max", "max\n");
    io::write_text(root / "memory.max", "4096\n");
    EXPECT_EQ(std::pair(groups.cores(), groups.memory_bytes()), std::pair(3, std::int64_t{4096}));

    io::write_text(root / "job/memory.high", "2048\n");
    EXPECT_EQ(groups.memory_bytes(), 2048);

    io::write_text(root / "own", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
    io::write_text(root / "cpu/cpu.cfs_quota_us", "-1\n");
    io::write_text(root / "cpu/job/cpu.cfs_quota_us", "50000\n");
    io::write_text(root / "cpu/job/cpu.cfs_period_us", "100000\n");
    EXPECT_EQ(groups.cores(), 1);
}

}  // namespace
}  // namespace chasm::test::system_control_groups_tests
