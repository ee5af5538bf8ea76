# These dependencies are used as headers alone, so neither a program nor the installed package needs them at run time.
include(FetchContent)

# Makes the target tegula_<name> from the system's copy of `header`, else from a pinned release.
function(tegula_header_library name header repository tag folder)
  if(TARGET tegula_${name})
    return()
  endif()
  find_path(TEGULA_${name}_INCLUDE_DIR ${header})
  set(include_dir "${TEGULA_${name}_INCLUDE_DIR}")
  if(NOT include_dir)
    message(STATUS "${header} is not installed: fetching ${repository} at ${tag}")
    FetchContent_Declare(tegula_${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                         SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(tegula_${name})
    FetchContent_GetProperties(tegula_${name} SOURCE_DIR source_dir)
    set(include_dir "${source_dir}/${folder}")
  endif()
  add_library(tegula_${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(tegula_${name} INTERFACE "${include_dir}")
endfunction()

# tegula_require(fmt json ...) makes the targets tegula_fmt, tegula_json, ...
function(tegula_require)
  set(fmt fmt/core.h https://github.com/fmtlib/fmt 9.1.0 include)
  set(xxhash xxhash.h https://github.com/Cyan4973/xxHash v0.8.1 .)
  set(dlpack dlpack/dlpack.h https://github.com/dmlc/dlpack v0.6 include)
  set(doctest doctest/doctest.h https://github.com/doctest/doctest v2.4.9 .)
  set(cli11 CLI/CLI.hpp https://github.com/CLIUtils/CLI11 v2.1.2 include)
  set(json nlohmann/json.hpp https://github.com/nlohmann/json v3.11.2 single_include)
  foreach(name IN LISTS ARGN)
    tegula_header_library(${name} ${${name}})
  endforeach()
endfunction()

find_package(Threads REQUIRED)

# Only cuda.h and nvrtc.h are needed to build: both libraries are opened at run time.
set(TEGULA_HAS_CUDA OFF)
if(TEGULA_CUDA)
  find_program(TEGULA_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
               PATH_SUFFIXES bin)
  file(REAL_PATH "${TEGULA_NVCC}" nvcc_path)
  cmake_path(GET nvcc_path PARENT_PATH nvcc_folder)
  find_path(TEGULA_CUDA_INCLUDE_DIR nvrtc.h HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH "${nvcc_folder}/.."
            PATHS /usr/local/cuda PATH_SUFFIXES include)
  if(EXISTS "${TEGULA_CUDA_INCLUDE_DIR}/cuda.h")
    set(TEGULA_HAS_CUDA ON)
    cmake_path(GET TEGULA_CUDA_INCLUDE_DIR PARENT_PATH TEGULA_CUDA_ROOT)
    add_library(tegula_cuda_headers INTERFACE IMPORTED GLOBAL)
    target_include_directories(tegula_cuda_headers INTERFACE "${TEGULA_CUDA_INCLUDE_DIR}")
  else()
    message(WARNING "No CUDA Toolkit was found, so this build of Tegula will run on the CPU only. Set CUDAToolkit_ROOT, or "
                    "use tools/dev, which fetches what a GPU needs. -DTEGULA_CUDA=OFF says that you meant it.")
  endif()
endif()
