find_package(Catch2 REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(netweave_tests ${test_sources})
target_link_libraries(netweave_tests PRIVATE netweave_objects Catch2::Catch2)
# Most tests spend their time in the simulator, so optimising them only slows the build.
target_compile_options(netweave_tests PRIVATE -O0)
set_source_files_properties(support/data_flow.cpp support/ideal_network.cpp
                            PROPERTIES COMPILE_OPTIONS -O1)
target_compile_definitions(netweave_tests PRIVATE NETWEAVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

include(Catch)
catch_discover_tests(netweave_tests)

# Without libFuzzer there is nothing to link, but clang-tidy still wants the compile command.
add_executable(netweave_fuzz EXCLUDE_FROM_ALL fuzz/targets.cpp support/ideal_network.cpp)
target_link_libraries(netweave_fuzz PRIVATE netweave_objects)
target_link_options(netweave_fuzz PRIVATE -fsanitize=fuzzer)
