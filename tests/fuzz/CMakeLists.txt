add_executable(chasm-fuzz main.cpp parsers.cpp)
target_link_libraries(chasm-fuzz PRIVATE chasm::pipeline chasm::codecs)
target_link_options(chasm-fuzz PRIVATE -fsanitize=fuzzer)
