file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tegula_add_test(matrix_test SOURCES ${sources} KERNELS clusters.tg.hpp epilogue.tg.hpp forms.tg.hpp pipelines.tg.hpp variants.tg.hpp
                LIBRARIES tegula::tegula)
target_include_directories(matrix_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
