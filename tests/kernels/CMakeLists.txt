file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tegula_add_test(kernels_test SOURCES ${sources} LIBRARIES tegula::tegula)
target_include_directories(kernels_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")  # for the dry run's back end
target_include_directories(kernels_test PRIVATE "${PROJECT_SOURCE_DIR}/kernels")  # for the cost model
