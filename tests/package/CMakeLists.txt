# Each test builds consumer/ as an outside project would, and runs it once its sources are gone.
find_program(TEGULA_CLANG clang++)
find_program(TEGULA_PKG_CONFIG pkg-config)
find_program(TEGULA_GIT git)

function(tegula_add_package_test name runs)
  add_test(NAME package.${name}
           COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DBUILD=${PROJECT_BINARY_DIR}"
                   "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name}" "-DCXX=${CMAKE_CXX_COMPILER}" "-DLIBDIR=${CMAKE_INSTALL_LIBDIR}"
                   "-DGENERATOR=${CMAKE_GENERATOR}" ${ARGN} -P "${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake")
  if(NOT runs OR TEGULA_SANITIZE)
    set_tests_properties(package.${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

tegula_add_package_test(installed "${TEGULA_INSTALL}" "-DPKG_CONFIG=${TEGULA_PKG_CONFIG}")
tegula_add_package_test(fetched "${TEGULA_GIT}" "-DGIT=${TEGULA_GIT}" "-DCLANG=${TEGULA_CLANG}"
                        "-DUNITY=${CMAKE_UNITY_BUILD}")
tegula_add_package_test(headers ON "-DNVCC=${TEGULA_NVCC}")
