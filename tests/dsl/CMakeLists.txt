file(GLOB sources CONFIGURE_DEPENDS *.cpp generator/*.cpp reference/*.cpp)
file(GLOB kernels CONFIGURE_DEPENDS *.tg.hpp)
tegula_add_test(dsl_tests SOURCES ${sources} KERNELS ${kernels})

# The library's kernels must run clean in checked mode. The cases left out repeat a kernel at other sizes or types.
function(tegula_add_checked_run name)
  add_test(NAME checked.${name} COMMAND ${name} ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(checked.${name} PROPERTIES ENVIRONMENT "TEGULA_CHECK=1;TEGULA_TEST_DEVICES=cpu")
endfunction()
tegula_add_checked_run(kernels_test "--source-file-exclude=*code_test*"
                       "--test-case-exclude=*2^24*,*2^31*,GPU code*,linear of each kind*,sampling draws each*,a level or*")
tegula_add_checked_run(sorting_tests "--test-case-exclude=*stable for signed*,*each comparison*")
tegula_add_checked_run(matrix_test "--test-case=*split along*,epilogues,paged*,*no key*")
