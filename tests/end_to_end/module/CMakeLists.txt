cmake_minimum_required(VERSION 3.25)
project(module LANGUAGES CXX)

find_package(chasm REQUIRED)
add_library(labels MODULE labels.cpp)
target_link_libraries(labels PRIVATE chasm::habitat)
target_link_options(labels PRIVATE -Wl,--no-undefined)
