find_package(Eigen3 REQUIRED)

chasm_library(habitat
  SOURCES adopt.cpp arrangement.cpp cards.cpp case.cpp case_features.cpp centres.cpp channel_values.cpp
          clusterer.cpp coherence.cpp cohort_rules.cpp columns.cpp describe.cpp excerpt.cpp extract.cpp features.cpp
          fit.cpp habitat.cpp input_picture.cpp levels.cpp memory_store.cpp normalization.cpp on_grid.cpp
          packed_features.cpp pool.cpp predict.cpp prepare.cpp radiomics.cpp region_descriptors.cpp
          rings.cpp scaled_case.cpp settings.cpp study.cpp survey.cpp table.cpp training_set.cpp trust.cpp
          as_pyradiomics.cpp filtered.cpp foreign_tissue.cpp margins.cpp odd_values.cpp upright.cpp
          curves.cpp kinetics.cpp thresholds.cpp weights.cpp working_values.cpp
          adaptive/case_rows.cpp adaptive/count.cpp adaptive/gaussians.cpp adaptive/label.cpp
          adaptive/moments.cpp adaptive/partition.cpp adaptive/slab.cpp adaptive/train.cpp
  HEADERS adaptation.hpp adopt.hpp arrangement.hpp cards.hpp case.hpp case_features.hpp channel_values.hpp coherence.hpp
          cohort_rules.hpp context.hpp curves.hpp describe.hpp extract.hpp features.hpp filtered.hpp fit.hpp habitat.hpp memory_store.hpp
          on_grid.hpp pool.hpp predict.hpp prepare.hpp radiomics.hpp settings.hpp study.hpp table.hpp
          survey.hpp trust.hpp
  PUBLIC chasm::clustering chasm::filters chasm::gpu chasm::haralick chasm::som chasm::texture
  PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> fmt::fmt Threads::Threads)
# The test of races links its own build of it.
set_source_files_properties(pool.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
