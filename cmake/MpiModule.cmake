# Only this module links with MPI, and only --mpi loads it. So the program also starts where there
# is no MPI. A wheel leaves the module out, since it has to fit the cluster's own MPI.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "MPI was not found, so there will be no --mpi")
  return()
endif()

add_library(netweave_mpi MODULE app/mpi/module.cpp)
target_include_directories(netweave_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(netweave_mpi PRIVATE MPI::MPI_CXX)
set_target_properties(netweave_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(netweave netweave_mpi)
install(TARGETS netweave_mpi DESTINATION ${CMAKE_INSTALL_LIBDIR})
