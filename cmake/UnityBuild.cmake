# Compiles the sources of each folder as one translation unit, because the compiler spends most of
# its time on the standard library's templates. CMake's own unity build cannot be used: every model
# calls its private things `make` and `registration`. So each file's anonymous namespaces get a name
# of their own here. This file defines the rule, and is also the script that the rule and
# scripts/tidy.py run.
set(opening "\nnamespace {\n")
set(closing "\n}  // namespace\n")

# A file that is not laid out as ours are, such as a user's first model, is compiled by itself.
function(can_be_joined text result)
  string(REGEX MATCHALL "${opening}" openings "${text}")
  string(REGEX MATCHALL "${closing}" closings "${text}")
  list(LENGTH openings opened)
  list(LENGTH closings closed)
  # Neither a byte-order mark nor an #include that counts from the file's folder survives joining.
  if(opened EQUAL closed AND text MATCHES "\nnamespace netweave[a-z_:]* {\n"
     AND text MATCHES "^[#/]" AND NOT text MATCHES "#include \"(\\.|[^\"/]*\")")
    set(${result} ON PARENT_SCOPE)
  else()
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  cmake_policy(VERSION 3.22)
  set(unit "")
  set(names "")
  foreach(path IN LISTS paths)
    file(READ ${path} text)
    cmake_path(GET path STEM name)
    string(MAKE_C_IDENTIFIER "in_${name}" name)
    while(name IN_LIST names)  # Two folders of a layer may have files of one name.
      string(APPEND name 2)
    endwhile()
    list(APPEND names ${name})
    can_be_joined("${text}" joins)  # it may have been edited since CMake looked
    if(joins)
      string(REPLACE "${opening}" "\nnamespace ${name} { namespace {\n" text "${text}")
      string(REPLACE "${closing}" "\n} } using namespace ${name};\n" text "${text}")
    endif()
    string(APPEND unit "#line 1 \"${path}\"\n${text}\n")
  endforeach()
  file(WRITE ${output} "${unit}")
  return()
endif()

# Adds the sources to the target, joined as NETWEAVE_UNITY says. A whole layer in one unit is the
# quickest to compile from nothing, and the slowest to compile after an edit.
function(target_joined_sources target)
  set(folders "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    can_be_joined("${text}" joins)
    if(NETWEAVE_UNITY AND joins)
      cmake_path(GET path PARENT_PATH folder)
      file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
      if(NETWEAVE_UNITY STREQUAL "LAYER")
        string(REGEX REPLACE "/.*" "" folder ${folder})
      endif()
      list(APPEND folders ${folder})
      list(APPEND paths_of_${folder} ${path})
    else()
      target_sources(${target} PRIVATE ${path})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES folders)
  foreach(folder IN LISTS folders)
    set(output ${PROJECT_BINARY_DIR}/units/${folder}/${target}.cpp)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} "-Dpaths=${paths_of_${folder}}" -Doutput=${output}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${paths_of_${folder}} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      COMMENT "Joining ${folder}"
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
    # g++ takes the lines of a joined file for a header's, where private types would be a fault.
    set(options $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    if(NETWEAVE_UNITY STREQUAL "LAYER")
      # Another folder's private names may be shadowed. scripts/check_includes.py finds real cases.
      list(APPEND options -Wno-shadow)
    endif()
    set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS "${options}")
  endforeach()
endfunction()
