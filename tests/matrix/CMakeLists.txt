file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tegula_add_test(matrix_test SOURCES ${sources} KERNELS epilogue.tg.hpp LIBRARIES tegula::tegula)
