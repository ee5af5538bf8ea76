file(GLOB sources CONFIGURE_DEPENDS *.cpp generator/*.cpp reference/*.cpp)
file(GLOB kernels CONFIGURE_DEPENDS *.tg.hpp)
tegula_add_test(dsl_tests SOURCES ${sources} KERNELS ${kernels})
