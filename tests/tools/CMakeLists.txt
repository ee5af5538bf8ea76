if(NOT TARGET tegula_command)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tegula_add_test(tools_tests SOURCES ${sources} LIBRARIES tegula_tool_parts)

include(python.cmake)
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM stem)
  string(REPLACE "test_" "command." name ${stem})
  tegula_add_python_test(${name} "${script}")
endforeach()

add_test(NAME example COMMAND tegula_example)
add_test(NAME demo COMMAND tegula_demo)
set_tests_properties(demo PROPERTIES PASS_REGULAR_EXPRESSION "20000003 of 20000003 sums.*GB/s")
