# libFuzzer targets, which `tools/dev fuzz` builds and runs. NAME.cpp starts from the inputs in seeds/NAME.
option(TEGULA_FUZZ "Build the fuzzers, with clang" OFF)
tegula_require(fmt json xxhash)
set(root "${PROJECT_SOURCE_DIR}")
file(GLOB fuzzers CONFIGURE_DEPENDS *.cpp)
include_directories("${root}/dsl" "${root}/runtime/include" "${root}/runtime" "${root}/tools")
link_libraries(tegula_fmt)

if(NOT TEGULA_FUZZ)
  add_library(fuzzers OBJECT EXCLUDE_FROM_ALL ${fuzzers})  # so that clang-tidy knows how to compile them
  set_target_properties(fuzzers PROPERTIES UNITY_BUILD OFF)  # Each defines `fuzz`.
  return()
endif()

add_compile_options(-g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=fuzzer,address,undefined)
set(parsers
    runtime/cache/record.cpp runtime/compile/diagnostics.cpp runtime/compile/interface.cpp
    runtime/compile/resources.cpp runtime/compile/tile_names.cpp runtime/ptx/loops.cpp runtime/ptx/ptx.cpp
    runtime/report/ptx_findings.cpp runtime/report/warnings.cpp runtime/tuning/tuning_file.cpp
    tools/input/grid_expression.cpp tools/input/npy.cpp tools/output/format.cpp)
list(TRANSFORM parsers PREPEND "${root}/")
file(GLOB text_sources CONFIGURE_DEPENDS "${root}/runtime/base/*.cpp" "${root}/runtime/text/*.cpp")
add_library(fuzzed_parsers STATIC ${parsers} ${text_sources})
target_link_libraries(fuzzed_parsers PRIVATE tegula_json tegula_xxhash Threads::Threads)

add_custom_target(fuzzers)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} "${source}")
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_parsers)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
