file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tegula_require(dlpack)
tegula_add_test(runtime_tests SOURCES ${sources} KERNELS kernels/add.tg.hpp kernels/forms.tg.hpp kernels/tensors.tg.hpp
                LIBRARIES tegula_dlpack)
target_include_directories(runtime_tests PRIVATE "${PROJECT_SOURCE_DIR}/runtime")

add_subdirectory(names)
