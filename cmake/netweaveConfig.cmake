# netweave::netweave is the shared library, with all its models. netweave::main adds the program's
# main().
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(spdlog)
include(${CMAKE_CURRENT_LIST_DIR}/netweaveTargets.cmake)

# A model runs for every packet, so it is optimised unless its project chooses a build type.
set_property(TARGET netweave::headers APPEND PROPERTY INTERFACE_COMPILE_OPTIONS $<$<CONFIG:>:-O2>)
