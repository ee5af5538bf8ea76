# ICU is the one dependency that is linked, so the rest of Tegula builds without it.
find_package(ICU QUIET COMPONENTS uc i18n data GLOBAL)
if(NOT ICU_FOUND)
  message(STATUS "tegula-llama is left out, because ICU is not installed (Debian: libicu-dev)")
  return()
endif()

# All that reads a model's folder, which a test links as well.
add_library(tegula_llama_files STATIC chat.cpp model_files.cpp tokenizer.cpp unicode.cpp)
target_include_directories(tegula_llama_files PUBLIC ..)
target_link_libraries(tegula_llama_files PUBLIC tegula::runtime tegula_fmt tegula_json
                                         PRIVATE ICU::i18n ICU::uc ICU::data)
target_compile_definitions(tegula_llama_files PUBLIC FMT_HEADER_ONLY)

add_executable(tegula_llama main.cpp)
target_link_libraries(tegula_llama PRIVATE tegula_llama_files tegula::tegula tegula_cli11)
target_compile_options(tegula_llama PRIVATE -O0)  # It only queues work, and optimising it would lengthen the build.
set_target_properties(tegula_llama PROPERTIES OUTPUT_NAME tegula-llama RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
                                              INSTALL_RPATH "$ORIGIN/${to_libraries}")
if(TEGULA_INSTALL)
  install(TARGETS tegula_llama)
endif()
