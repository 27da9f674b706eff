chasm_library(verify
  SOURCES feature_cases.cpp filter_cases.cpp images.cpp pairwise.cpp self_check.cpp som_cases.cpp
          texture_cases.cpp
  PUBLIC chasm::filters chasm::haralick chasm::som chasm::texture fmt::fmt)

chasm_library(verify_method SOURCES checked_card.cpp method_cases.cpp
  PUBLIC chasm::habitat chasm::verify)
set_target_properties(chasm_verify_method PROPERTIES EXCLUDE_FROM_ALL ON)

add_executable(chasm-bits EXCLUDE_FROM_ALL bits/main.cpp)
target_link_libraries(chasm-bits PRIVATE chasm::verify_method)
