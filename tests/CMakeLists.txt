tegula_require(doctest)

# Tests spend their time in kernels and compilers, so optimising their own code would only lengthen the build.
add_compile_options(-O0)

# What every test program has: main, the devices, and the simulator.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp simulator/*.cpp)
add_library(tegula_test_support OBJECT ${support_sources})
file(GLOB simulator_sources simulator/*.cpp)
set_source_files_properties(${simulator_sources} PROPERTIES COMPILE_OPTIONS -O2)
target_include_directories(tegula_test_support PUBLIC . PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_compile_definitions(tegula_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(tegula_test_support PUBLIC tegula::runtime tegula_doctest Threads::Threads)

# tegula_add_test(<name> SOURCES <file>... [KERNELS <file.tg.hpp>...] [LIBRARIES <target>...])
#
# Makes the program <build>/tests/<name>. It holds all that it needs, so it can be copied to another machine.
function(tegula_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;KERNELS;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE tegula_test_support ${test_LIBRARIES})
  target_link_options(${name} PRIVATE "LINKER:--dynamic-list=${PROJECT_SOURCE_DIR}/tests/support/exports.list")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  if(test_KERNELS)
    tegula_embed(${name} ${test_KERNELS})
  endif()
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

add_subdirectory("${PROJECT_SOURCE_DIR}/docs/examples" "${PROJECT_BINARY_DIR}/examples")
