file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB kernels CONFIGURE_DEPENDS *.tg.hpp)
tegula_add_test(simulation_test SOURCES ${sources} KERNELS ${kernels} ../../tools/bench/kernels/simulation.tg.hpp
                LIBRARIES tegula::tegula)
target_include_directories(simulation_test PRIVATE "${PROJECT_SOURCE_DIR}/tools")
