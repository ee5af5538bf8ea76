file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tegula_add_test(runtime_tests SOURCES ${sources} KERNELS kernels/add.tg.hpp kernels/forms.tg.hpp)
target_include_directories(runtime_tests PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
