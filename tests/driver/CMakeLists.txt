if(NOT TEGULA_HAS_CUDA)
  return()
endif()

# In a folder of its own, so that only a program that links it or is pointed at it will find it.
add_library(fake_cuda SHARED fake/model.cpp fake/contexts.cpp fake/streams.cpp fake/memory.cpp)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_libraries(fake_cuda PUBLIC tegula_cuda_headers)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tegula_add_test(driver_tests SOURCES ${sources} KERNELS ../runtime/kernels/add.tg.hpp ../runtime/kernels/tensors.tg.hpp
                LIBRARIES fake_cuda tegula::tegula)
target_include_directories(driver_tests PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
