cmake_minimum_required(VERSION 3.24)
project(consumer CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(tegula GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(tegula)
  set(library tegula::runtime)  # The kernel library would only lengthen the test.
else()
  find_package(tegula 0.1 REQUIRED)
  set(library tegula::tegula)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)

add_executable(whole_api whole_api.cpp)
target_link_libraries(whole_api PRIVATE ${library})
tegula_embed(whole_api scale.tg.hpp)

if(NOT REPOSITORY)
  foreach(program measuring_api library_api)
    add_executable(${program} ${program}.cpp)
    target_link_libraries(${program} PRIVATE ${library})
  endforeach()
  tegula_embed(measuring_api scale.tg.hpp)
endif()

# A linker takes from a static library only what is referred to.
add_library(app_kernels STATIC)
target_link_libraries(app_kernels PUBLIC ${library})
tegula_embed(app_kernels scale.tg.hpp)
tegula_bundle(app_kernels FROM kernels.txt ARCHITECTURES cpu)
add_executable(bundled bundled.cpp)
target_link_libraries(bundled PRIVATE app_kernels)
