find_package(Catch2 REQUIRED)

# Most tests spend their time in the simulator, so optimising them only slows the build.
add_library(test_support OBJECT)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
target_joined_sources(test_support ${support_sources})
target_link_libraries(test_support PUBLIC netweave_library Catch2::Catch2)
target_compile_options(test_support PRIVATE -O1)
target_compile_definitions(test_support PUBLIC NETWEAVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(netweave_tests main.cpp)
target_joined_sources(netweave_tests ${test_sources})
target_link_libraries(netweave_tests PRIVATE test_support)
target_compile_options(netweave_tests PRIVATE -O0)

include(Catch)
catch_discover_tests(netweave_tests)

# scripts/sanitize runs the tests of one tag, and need not wait for the others to compile.
foreach(tag property kernel)
  add_executable(netweave_${tag}_tests EXCLUDE_FROM_ALL main.cpp)
  foreach(path IN LISTS test_sources)
    file(STRINGS ${path} tagged REGEX "\\[${tag}\\]")
    if(tagged)
      target_sources(netweave_${tag}_tests PRIVATE ${path})
    endif()
  endforeach()
  target_link_libraries(netweave_${tag}_tests PRIVATE test_support)
  target_compile_options(netweave_${tag}_tests PRIVATE -O0)
  set_target_properties(netweave_${tag}_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()

# Without libFuzzer there is nothing to link, but clang-tidy still wants the compile command.
add_executable(netweave_fuzz EXCLUDE_FROM_ALL fuzz/targets.cpp support/ideal_network.cpp)
target_link_libraries(netweave_fuzz PRIVATE netweave_library)
target_compile_options(netweave_fuzz PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fsanitize=fuzzer>)
target_link_options(netweave_fuzz PRIVATE -fsanitize=fuzzer)
