# A folder for each group of host functions. Their kernels and declarations are public, under include/.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS include/*.tg.hpp)

add_library(tegula_kernels ${sources})
add_library(tegula::kernels ALIAS tegula_kernels)
set_target_properties(tegula_kernels PROPERTIES VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(tegula_kernels PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" PRIVATE .)
target_link_libraries(tegula_kernels PUBLIC tegula_runtime)
tegula_embed(tegula_kernels ${kernel_files})
