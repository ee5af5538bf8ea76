# find_package and pkg-config, from a prefix that has been moved since it was installed.
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

run("${CMAKE_COMMAND}" --install "${BUILD}" --prefix "${WORK}/first")
set(prefix "${WORK}/moved")
file(RENAME "${WORK}/first" "${prefix}")
build_consumer("-DCMAKE_PREFIX_PATH=${prefix}" "-DCMAKE_CXX_COMPILER=${CXX}")
run("${CMAKE_COMMAND}" --build "${WORK}/build" --parallel 2 --target measuring_api library_api)
foreach(program measuring_api library_api)
  run("${CMAKE_COMMAND}" -E env "TEGULA_CACHE=${WORK}/other cache" "${WORK}/build/${program}")
endforeach()

# An edit to an included file reaches the embedded text and the bundle.
file(WRITE "${consumer}/detail/step.tg.hpp" "#pragma once\ninline constexpr int kStep = 5;\n")
run("${CMAKE_COMMAND}" --build "${WORK}/build" --target bundled)

if(PKG_CONFIG AND EXISTS "${prefix}/bin/tegula")
  run("${prefix}/bin/tegula" embed "${consumer}/scale.tg.hpp" -o text.cpp)
  run("${prefix}/bin/tegula" bundle --from "${consumer}/kernels.txt" --arch cpu -o bundle.cpp)
  run("${CMAKE_COMMAND}" -E env "PKG_CONFIG_PATH=${prefix}/${LIBDIR}/pkgconfig" "${PKG_CONFIG}" --cflags --libs tegula)
  separate_arguments(flags UNIX_COMMAND "${output}")
  run("${CXX}" -std=c++20 "${consumer}/bundled.cpp" text.cpp bundle.cpp ${flags} "-Wl,-rpath,${prefix}/${LIBDIR}" -o plain)
endif()

file(REMOVE_RECURSE "${consumer}" "${prefix}/include")
run_consumer()
if(EXISTS "${WORK}/plain")
  run("${CMAKE_COMMAND}" -E env TEGULA_CACHE=off TEGULA_CXX=/none "${WORK}/plain")
endif()
file(REMOVE_RECURSE "${WORK}")
