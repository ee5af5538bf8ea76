# tegula_add_python_test(<name> <argument>...) runs the first Python that has NumPy, or lists the test as not run.
foreach(candidate python3 /usr/bin/python3)
  execute_process(COMMAND ${candidate} -c "import numpy, sys; print(sys.executable, end='')"
                  OUTPUT_VARIABLE python ERROR_QUIET)
  if(python)
    break()
  endif()
endforeach()

function(tegula_add_python_test name)
  if(python)
    add_test(NAME ${name} COMMAND "${python}" -B ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "TEGULA_COMMAND=$<TARGET_FILE:tegula_command>")
  else()
    add_test(NAME ${name} COMMAND python3-with-numpy)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()
