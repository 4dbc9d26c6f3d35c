cmake_minimum_required(VERSION 3.22)
# FindHDF5 needs C.
project(netweave VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
option(NETWEAVE_TESTS "Build the tests" ON)
option(NETWEAVE_WERROR "Treat compiler warnings in the source as errors" OFF)

find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # its name since 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Models register themselves, so a new one needs no entry here. A static archive would drop them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     core/*.cpp net/*.cpp transport/*.cpp collectives/*.cpp workloads/*.cpp app/*.cpp)
list(FILTER sources EXCLUDE REGEX "app/main\\.cpp$")
add_library(netweave_objects OBJECT ${sources})
target_include_directories(netweave_objects PUBLIC ${PROJECT_SOURCE_DIR})
include(cmake/EmbedPresets.cmake)
# Fused multiply-adds would make results depend on the processor.
target_compile_options(netweave_objects PUBLIC -ffp-contract=off
  PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
          $<$<BOOL:${NETWEAVE_WERROR}>:-Werror>)
target_link_libraries(netweave_objects PUBLIC Threads::Threads Boost::program_options
                      spdlog::spdlog yaml-cpp::yaml-cpp)

if(NETWEAVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
