if(NOT TARGET tegula_command)
  return()
endif()

include(../tools/python.cmake)
set(words "--compile=${CMAKE_CXX_COMPILER}" --compile=-std=c++20 "--compile=-I${PROJECT_SOURCE_DIR}/dsl"
          "--compile=-I${PROJECT_SOURCE_DIR}/runtime/include" "--compile=-I${PROJECT_SOURCE_DIR}/kernels/include")
if(TEGULA_SANITIZE)
  list(APPEND words "--compile=-fsanitize=${TEGULA_SANITIZE}")
endif()
foreach(library tegula_kernels tegula_runtime)
  if(TARGET ${library})
    list(APPEND words "--link=$<TARGET_FILE:${library}>" "--link=-Wl,-rpath,$<TARGET_FILE_DIR:${library}>")
  endif()
endforeach()
list(APPEND words --link=-pthread --link=-ldl)

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md"
     "${PROJECT_SOURCE_DIR}/docs/tutorial/*.md")
foreach(page IN LISTS pages)
  file(STRINGS "${page}" examples REGEX "^ *```(cpp|cpp kernel|console|console fails)$")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
  cmake_path(GET page STEM name)
  if(examples)
    tegula_add_python_test(docs.${name} "${CMAKE_CURRENT_SOURCE_DIR}/run_examples.py" "${page}"
                           "--tegula=$<TARGET_FILE:tegula_command>" ${words})
  endif()
endforeach()
tegula_add_python_test(docs.api "${CMAKE_CURRENT_SOURCE_DIR}/test_api_page.py")
