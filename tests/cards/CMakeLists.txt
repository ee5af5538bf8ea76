if(NOT TARGET tegula_command OR NOT TEGULA_HAS_CUDA)
  return()
endif()

add_library(tegula_test_fitting STATIC fitting.cpp)
target_include_directories(tegula_test_fitting PUBLIC .. "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(tegula_test_fitting PUBLIC tegula::runtime)

# The command's own objects are its benchmark cases. Its `main` is in a library, which is left out.
get_target_property(case_libraries tegula_command LINK_LIBRARIES)
list(REMOVE_ITEM case_libraries tegula_commands)
tegula_add_test(cards_test SOURCES benchmarks_test.cpp $<TARGET_OBJECTS:tegula_command>
                LIBRARIES tegula_test_fitting ${case_libraries} tegula_tool_parts tegula::tegula)

# The manual's tests run this on each page's kernels.
add_executable(tegula_fits fits.cpp)
target_link_libraries(tegula_fits PRIVATE tegula_test_fitting)
file(GLOB_RECURSE example_kernels CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/examples/*.tg.hpp")
add_test(NAME example.cards COMMAND tegula_fits ${example_kernels} "${PROJECT_SOURCE_DIR}/tools/bench/kernels/matmul.tg.hpp"
                                    "${PROJECT_SOURCE_DIR}/tools/bench/kernels/softmax.tg.hpp")
