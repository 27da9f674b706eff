chasm_library(clustering
  SOURCES active_clusters.cpp agreement.cpp descriptors.cpp habitats.cpp indices.cpp
          partition.cpp runs.cpp small_pieces.cpp supervoxels.cpp ward.cpp reference/ward.cpp
  HEADERS agreement.hpp descriptors.hpp habitats.hpp indices.hpp points.hpp supervoxels.hpp ward.hpp
  PUBLIC chasm::core
  PRIVATE chasm_simd fmt::fmt)
