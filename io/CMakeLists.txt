find_package(ITK REQUIRED COMPONENTS ITKGDCM ITKIOBMP ITKIOJPEG ITKIOMeta ITKIONIFTI ITKIONRRD
                                     ITKIOPNG ITKIOTIFF )
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(FastFloat REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)
find_path(CHASM_ISAL_HEADERS isa-l/igzip_lib.h REQUIRED)
find_library(CHASM_ISAL isal REQUIRED)

chasm_library(io
  SOURCES atomic_file.cpp csv.cpp dicom_listing.cpp folder_lock.cpp formats.cpp gzip.cpp hdf5.cpp
          hdf5_checksum.cpp
          image_file.cpp image_jobs.cpp library_messages.cpp mask_parts.cpp mask_values.cpp
          numeric_table.cpp reader.cpp table_text.cpp text.cpp voxels.cpp
  PUBLIC chasm::core chasm::services chasm_sha256
  PRIVATE FastFloat::fast_float HDF5::HDF5 ZLIB::ZLIB ${CHASM_ISAL} fmt::fmt)
target_include_directories(chasm_io SYSTEM PRIVATE ${CHASM_ISAL_HEADERS})

# The first Python that can read workbooks. The wheel names its own as it runs.
function(has_openpyxl result python)
  execute_process(COMMAND ${python} -c "import openpyxl" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(SKBUILD OR NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(CHASM_WORKBOOK_PYTHON python3 VALIDATOR has_openpyxl)
target_compile_definitions(chasm_io PRIVATE
  CHASM_WORKBOOK_PYTHON="$<IF:$<BOOL:${CHASM_WORKBOOK_PYTHON}>,${CHASM_WORKBOOK_PYTHON},python3>")

# Only programs link these. The Python module has the program read for it, and stays free of ITK.
chasm_library(codecs
  SOURCES decode.cpp image_writer.cpp itk_reader.cpp netpbm.cpp nifti.cpp
          nrrd_volumes.cpp picture_checks.cpp tiff.cpp versions.cpp
          dicom/acquisition.cpp dicom/contours.cpp dicom/file.cpp dicom/item.cpp dicom/listing.cpp
          dicom/moment.cpp dicom/pet_timing.cpp dicom/plane.cpp dicom/polygons.cpp dicom/rescale.cpp
          dicom/rtstruct.cpp dicom/seg.cpp dicom/series.cpp dicom/suv.cpp dicom/values.cpp
          dicom/volumes.cpp
  PUBLIC chasm::io
  PRIVATE ${ITK_LIBRARIES} HDF5::HDF5 TIFF::TIFF ZLIB::ZLIB fmt::fmt)
target_include_directories(chasm_codecs SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_compile_options(chasm_codecs PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/itk_compiler.hpp)
