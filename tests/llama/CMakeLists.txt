tegula_add_test(llama_test SOURCES engine_test.cpp LIBRARIES tegula::tegula)
target_include_directories(llama_test PRIVATE "${PROJECT_SOURCE_DIR}/tools")

if(TARGET tegula_llama)
  include(../tools/python.cmake)
  tegula_add_test(tokenizer_test SOURCES tokenizer_test.cpp LIBRARIES tegula_llama_files)
  tegula_add_python_test(llama_program "${CMAKE_CURRENT_SOURCE_DIR}/test_program.py")
endif()
