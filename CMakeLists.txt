cmake_minimum_required(VERSION 3.22)
project(netweave VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
option(NETWEAVE_TESTS "Build the tests" ON)
set(NETWEAVE_UNITY ON CACHE STRING "What is compiled at once: a folder (ON), a LAYER or a file (OFF)")
option(NETWEAVE_PYTHON_MODULE "Build the module behind netweave.Simulation, if nanobind is there" ON)
option(NETWEAVE_MPI "Build the module behind --mpi, if MPI is there" ON)
option(NETWEAVE_WERROR "Treat compiler warnings in the source as errors" OFF)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/UnityBuild.cmake)

# What the code of users' models is compiled with too. Fused multiply-adds would make results depend
# on the processor.
add_library(netweave_headers INTERFACE)
target_include_directories(netweave_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/netweave>)
target_compile_features(netweave_headers INTERFACE cxx_std_20)
target_compile_options(netweave_headers INTERFACE -ffp-contract=off)
target_link_libraries(netweave_headers INTERFACE Threads::Threads spdlog::spdlog)

set(libraries Boost::program_options hdf5::hdf5_hl hdf5::hdf5 OpenSSL::Crypto yaml-cpp::yaml-cpp
              pugixml::pugixml ZLIB::ZLIB nlohmann_json::nlohmann_json cminpack::cminpack
              ${CMAKE_DL_LIBS})
add_library(netweave_library SHARED)
set_target_properties(netweave_library PROPERTIES OUTPUT_NAME netweave)
target_link_libraries(netweave_library PUBLIC netweave_headers PRIVATE ${libraries})
# Calls within the library are direct, as they would be in a program.
target_link_options(netweave_library PRIVATE LINKER:-Bsymbolic-functions)

# Models register themselves, so a new one needs no entry here.
set(model_layers core net transport collectives workloads)
foreach(layer IN LISTS model_layers ITEMS engines sim tools app)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/app/main.cpp
       ${PROJECT_SOURCE_DIR}/app/python/module.cpp ${PROJECT_SOURCE_DIR}/app/mpi/module.cpp)
  add_library(${layer} OBJECT)
  target_joined_sources(${layer} ${sources})
  set_target_properties(${layer} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${layer} PRIVATE -fno-semantic-interposition -fno-plt
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    $<$<BOOL:${NETWEAVE_WERROR}>:-Werror>)
  target_link_libraries(${layer} PRIVATE netweave_headers ${libraries})
  target_sources(netweave_library PRIVATE $<TARGET_OBJECTS:${layer}>)
endforeach()
target_include_directories(workloads SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(sim PRIVATE NETWEAVE_VERSION="${PROJECT_VERSION}")
# No packet passes through these layers, and full optimisation doubles their compile time.
foreach(layer sim tools app)
  target_compile_options(${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
# The sanitizers' presets name the layers that would take longer to optimise than their checks run.
foreach(layer IN LISTS NETWEAVE_UNOPTIMISED)
  target_compile_options(${layer} PRIVATE -O0)
endforeach()
if(NETWEAVE_UNITY STREQUAL "LAYER")
  # Boost's disjoint sets do not compile once its sparse graph has been included.
  target_compile_options(net PRIVATE "SHELL:-include boost/pending/disjoint_sets.hpp")
endif()
include(cmake/EmbedConfigs.cmake)
include(cmake/SourceHash.cmake)
include(cmake/PluginInterface.cmake)

add_library(netweave_main STATIC app/main.cpp)
set_target_properties(netweave_main PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(netweave_main PUBLIC netweave_library)
add_executable(netweave app/main.cpp)
target_link_libraries(netweave PRIVATE netweave_library)

include(cmake/Install.cmake)
if(NETWEAVE_MPI)
  include(cmake/MpiModule.cmake)
endif()
if(NETWEAVE_PYTHON_MODULE)
  include(cmake/PythonModule.cmake)
endif()

if(NETWEAVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
