# FetchContent from a git repository. It builds the runtime again, so it differs from the main build in every way that
# it can: clang, a shared library, and no CUDA Toolkit.
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

foreach(part CMakeLists.txt cmake dsl runtime kernels)
  file(COPY "${SOURCE}/${part}" DESTINATION "${WORK}/repository")
endforeach()
set(git "${GIT}" -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false)
run(${git} init --quiet --initial-branch=main)
run(${git} add .)
run(${git} commit --quiet --no-verify --message=Tegula)

if(CLANG)
  set(CXX "${CLANG}")
endif()
build_consumer("-DREPOSITORY=file://${WORK}/repository" "-DCMAKE_CXX_COMPILER=${CXX}" -DBUILD_SHARED_LIBS=ON
               -DTEGULA_CUDA=OFF -DTEGULA_WERROR=ON "-DCMAKE_UNITY_BUILD=${UNITY}")

file(REMOVE_RECURSE "${consumer}" "${WORK}/repository" "${WORK}/build/_deps/tegula-src")
run_consumer()
file(REMOVE_RECURSE "${WORK}")
