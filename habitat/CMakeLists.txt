chasm_library(habitat
  SOURCES adopt.cpp arrangement.cpp case.cpp case_features.cpp centres.cpp channel_values.cpp
          coherence.cpp columns.cpp describe.cpp digest.cpp extract.cpp features.cpp
          fit.cpp habitat.cpp levels.cpp normalization.cpp on_grid.cpp packed_features.cpp predict.cpp
          prepare.cpp radiomics.cpp region_descriptors.cpp rings.cpp scaled_case.cpp
          scaled_cohort.cpp settings.cpp training_set.cpp trust.cpp weights.cpp working_values.cpp
  HEADERS adopt.hpp arrangement.hpp case.hpp case_features.hpp case_map.hpp channel_values.hpp coherence.hpp context.hpp
          describe.hpp extract.hpp features.hpp fit.hpp
          habitat.hpp on_grid.hpp predict.hpp prepare.hpp radiomics.hpp settings.hpp trust.hpp
  PUBLIC chasm::clustering chasm::filters chasm::gpu chasm::haralick chasm::som chasm::texture
  PRIVATE chasm_sha256 fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
