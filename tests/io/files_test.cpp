#include <unistd.h>

#include <fstream>

#include "core/sha256.hpp"
#include "filters/resample.hpp"
#include "io/atomic_file.hpp"
#include "io/hdf5.hpp"
#include "io/image_file.hpp"
#include "io/image_writer.hpp"
#include "io/text.hpp"
#include "tests/support/expect_error.hpp"

namespace chasm::test::io_files_tests {
namespace {

using namespace io;
namespace fs = std::filesystem;

class Files : public testing::Test {
protected:
    const fs::path folder =
        fs::path(testing::TempDir()) / ("chasm-files-" + std::to_string(getpid()));

    void SetUp() override { fs::create_directories(folder); }
    void TearDown() override { fs::remove_all(folder); }
};

TEST_F(Files, AnUnfinishedWriteLeavesTheOldFileAndNothingElse) {
    write_text(folder / "a.txt", "old");
    {
        const AtomicFile file(folder / "a.txt");
        std::ofstream(file.temporary()) << "half";
    }
    EXPECT_EQ(read_text(folder / "a.txt", 1), "old");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
    EXPECT_ERROR(write_text(folder / "a.txt" / "b.txt", ""),
                 "cannot write .*b.txt: Not a directory");
}

TEST_F(Files, Sha256HasItsPublishedValue) {
    write_text(folder / "abc", "abc");
    EXPECT_EQ(sha256_of_file(folder / "abc"),
              "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_F(Files, Hdf5PartsLandInPlace) {
    Hdf5File written = Hdf5File::create(folder / "a.h5", "a.h5");
    written.create_dataset<std::int32_t>("/cube", {2, 2, 2});
    written.write_part("/cube", {1, 1}, std::vector{7, 8});
    written.write_part("/cube", {0}, std::vector{1, 2, 3, 4});
    written.write_texts("/names", {"é", ""});
    written.set_text("/", "kind", "test");
    written.close();

    const Hdf5File file = Hdf5File::open(folder / "a.h5");
    EXPECT_THAT(file.read<double>("/cube"), testing::ElementsAre(1, 2, 3, 4, 0, 0, 7, 8));
    EXPECT_THAT(file.read_texts("/names"), testing::ElementsAre("é", ""));
    EXPECT_EQ(file.text("/", "kind"), "test");
    EXPECT_ERROR(file.shape("/absent"), "cannot read /absent in .*a.h5");
    EXPECT_ERROR(file.read_texts("/cube"), "cannot read /cube");
}

TEST_F(Files, NiftiKeepsValuesAndAnObliqueGrid) {
    const Grid grid{{3, 2, 2}, {0.5, 2, 3}, {-4, 5, 6}, {0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 1}};
    Volume<std::int16_t> values(grid.size);
    values[{2, 1, 0}] = -300;
    write_image(folder / "a.nii.gz", grid, std::as_const(values).values());
    const Image image = read_image(folder / "a.nii.gz");
    EXPECT_TRUE(filters::map_between(image.grid, grid).lossless());
    EXPECT_EQ(filters::map_between(image.grid, grid).matrix, filters::IndexMap{}.matrix);
    EXPECT_EQ(filters::map_between(image.grid, grid).offset, filters::IndexMap{}.offset);
    EXPECT_EQ(image.values.values()[5], -300);

    // The first eight cuts leave all voxels, and take only gzip's checksum and length.
    for (int cut = 1; cut <= 12; ++cut) {
        fs::resize_file(folder / "a.nii.gz", fs::file_size(folder / "a.nii.gz") - 1);
        EXPECT_ERROR(read_image(folder / "a.nii.gz"), "a.nii.gz: it is");
    }
}

}  // namespace
}  // namespace chasm::test::io_files_tests
