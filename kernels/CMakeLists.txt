# A folder for each group of host functions. Their kernels and declarations are public, under include/.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS include/*.tg.hpp)

# `tegula tune-library` writes the table. It is built in, so that a program needs no file.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tuning/winners.json)
file(READ tuning/winners.json winners)
file(CONFIGURE OUTPUT own_winners.cpp @ONLY CONTENT [[
#include "tuning/winners.hpp"
const char tegula::detail::untyped::kOwnWinners[] = R"json(@winners@)json";
]])

add_library(tegula_kernels ${sources} "${CMAKE_CURRENT_BINARY_DIR}/own_winners.cpp")
add_library(tegula::kernels ALIAS tegula_kernels)
set_target_properties(tegula_kernels PROPERTIES VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(tegula_kernels PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" PRIVATE .)
target_link_libraries(tegula_kernels PUBLIC tegula_runtime)
tegula_embed(tegula_kernels ${kernel_files})
