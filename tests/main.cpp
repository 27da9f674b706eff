#include <gtest/gtest.h>

#include "pipeline/artifacts/examine.hpp"

int main(int count, char** arguments) {
    chasm::io::serve_reads_if_asked(count, arguments, chasm::pipeline::reader_jobs);
    testing::InitGoogleTest(&count, arguments);
    return RUN_ALL_TESTS();
}
