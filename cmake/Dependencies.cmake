enable_language(C) # for FindHDF5
find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C HL)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(pugixml 1.11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
# Debian and conda-forge describe cminpack to CMake in different ways, so it is found by its files.
find_path(CMINPACK_INCLUDE_DIR cminpack.h PATH_SUFFIXES cminpack-1 REQUIRED)
find_library(CMINPACK_LIBRARY cminpack REQUIRED)
add_library(cminpack::cminpack UNKNOWN IMPORTED)
set_target_properties(cminpack::cminpack PROPERTIES IMPORTED_LOCATION ${CMINPACK_LIBRARY}
                      INTERFACE_INCLUDE_DIRECTORIES ${CMINPACK_INCLUDE_DIR})
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # its name since 0.8
  add_library(yaml-cpp::yaml-cpp INTERFACE IMPORTED)
  target_link_libraries(yaml-cpp::yaml-cpp INTERFACE yaml-cpp)
endif()
