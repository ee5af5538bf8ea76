cmake_minimum_required(VERSION 3.24)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${WORK}" RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN}\nended with ${status}:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(build_consumer)
  run("${CMAKE_COMMAND}" -S "${consumer}" -B "${WORK}/build" -G "${GENERATOR}" ${ARGN})
  run("${CMAKE_COMMAND}" --build "${WORK}/build" --parallel 2 --target whole_api bundled)
endfunction()

function(run_consumer)
  run("${CMAKE_COMMAND}" -E env "TEGULA_CACHE=${WORK}/cache" "${WORK}/build/whole_api")
  run("${CMAKE_COMMAND}" -E env TEGULA_CACHE=off TEGULA_CXX=/none TEGULA_NVRTC=/none "${WORK}/build/bundled")
endfunction()

file(REMOVE_RECURSE "${WORK}")
set(consumer "${WORK}/my project")
file(COPY "${SOURCE}/tests/package/consumer/" DESTINATION "${consumer}")
