# netweave::netweave is the simulator with all its models; netweave::main adds the program's main().
# Link both directly into an executable: CMake does not pass object files on through a library.
include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/netweaveTargets.cmake)
