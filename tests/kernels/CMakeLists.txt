file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tegula_add_test(kernels_test SOURCES ${sources} LIBRARIES tegula::tegula)
