find_package(CLI11 REQUIRED)
find_package(muparser REQUIRED GLOBAL)
find_package(yaml-cpp REQUIRED GLOBAL)

chasm_library(pipeline
  SOURCES console.cpp machine.cpp migration.cpp own_files.cpp places.cpp record.cpp shareable.cpp
          artifacts/artifact.cpp artifacts/examine.cpp artifacts/feature_file.cpp
          artifacts/habitat_file.cpp artifacts/map_file.cpp
          compare/agreement.cpp compare/label_images.cpp compare/studies.cpp
          config/cases.cpp config/channel_list.cpp config/cohort_table.cpp config/cohort_use.cpp
          config/config.cpp config/cut_keys.cpp config/documents.cpp config/filter_keys.cpp
          config/formula.cpp config/json.cpp config/keys.cpp config/kinetic_keys.cpp
          config/pyradiomics.cpp config/recipes.cpp config/resolve.cpp config/schema.cpp
          config/table_header.cpp config/visits.cpp
          corrections/bias.cpp corrections/corrections.cpp corrections/registration.cpp
          discovery/dicom_files.cpp discovery/draft.cpp discovery/image_files.cpp
          discovery/nnunet_files.cpp discovery/pairing.cpp discovery/words.cpp
          methods/features.cpp methods/images.cpp methods/methods.cpp methods/model.cpp
          methods/prose.cpp
          phantom/cohort.cpp phantom/study.cpp phantom/textures.cpp
          results/carried.cpp results/export.cpp results/export_features.cpp
          results/export_labels.cpp results/guides.cpp results/inspect.cpp results/lineage.cpp
          results/model_figures.cpp results/pictures.cpp results/report.cpp results/results.cpp
          results/side_tables.cpp results/tables.cpp
          stability/comparison.cpp stability/contours.cpp stability/matched_noise.cpp
          stability/originals.cpp stability/perturb.cpp stability/repeat.cpp stability/split.cpp
          stability/stability.cpp stability/verdict.cpp
          study/apply.cpp study/case_images.cpp study/check.cpp study/describe.cpp
          study/failures.cpp study/folder_features.cpp study/folder_store.cpp study/headers.cpp
          study/label_image.cpp study/memory_study.cpp study/output_folder.cpp
          study/pyradiomics_features.cpp study/region_features.cpp study/same_study.cpp
          study/sample_file.cpp study/stored_results.cpp study/study.cpp study/survey.cpp
          study/table.cpp study/units.cpp
  PUBLIC chasm::habitat chasm::io chasm::report chasm::verify_method fmt::fmt
         nlohmann_json::nlohmann_json
  PRIVATE muparser::muparser $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
if(CHASM_FROM_SCRATCH)
  set_target_properties(chasm_pipeline PROPERTIES UNITY_BUILD_MODE BATCH UNITY_BUILD_BATCH_SIZE 0)
endif()

# Objects, so that the tests can link the same program with the CUDA emulator.
add_library(chasm_cli OBJECT
          cli/advice.cpp cli/apply.cpp cli/associate.cpp cli/check.cpp cli/command.cpp
          cli/compare.cpp cli/defects.cpp cli/describe.cpp cli/doctor.cpp cli/export.cpp
          cli/in_python.cpp cli/init.cpp cli/inspect.cpp cli/main.cpp cli/phantom.cpp
          cli/pyradiomics.cpp cli/reference.cpp cli/regions.cpp cli/report.cpp cli/run.cpp
          cli/similarity.cpp cli/som.cpp cli/stability.cpp cli/study_options.cpp
          cli/tool_options.cpp)
target_link_libraries(chasm_cli PUBLIC chasm::pipeline chasm::codecs PRIVATE CLI11::CLI11)

compile_by_folder(chasm_cli)
set_source_files_properties(cli/command.cpp PROPERTIES UNITY_GROUP parser)
# Code that runs once is optimized little, since the JSON library's templates are slow to compile.
target_compile_options(chasm_pipeline PRIVATE $<$<CONFIG:Release>:-O2>)
# See python/CMakeLists.txt.
target_compile_options(chasm_pipeline PRIVATE -ffunction-sections -fdata-sections)
target_compile_options(chasm_cli PRIVATE $<$<CONFIG:Release>:-O1>)

add_executable(chasm)
target_link_libraries(chasm PRIVATE chasm_cli chasm_startup)
