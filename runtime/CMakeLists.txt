tegula_require(fmt xxhash json)

set(public_folders "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/dsl>" "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")

# Reading kernel text. Apart from the rest, so that the embedding tool does not wait for the library.
file(GLOB text_sources CONFIGURE_DEPENDS base/*.cpp text/*.cpp)
add_library(tegula_text OBJECT ${text_sources})
set_source_files_properties(base/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It compiles fmt.
target_include_directories(tegula_text PUBLIC ${public_folders} .)
target_link_libraries(tegula_text PRIVATE tegula_fmt tegula_xxhash)

add_executable(tegula_embed_tool build_tools/embed.cpp)
add_executable(tegula::embed ALIAS tegula_embed_tool)
set_target_properties(tegula_embed_tool PROPERTIES OUTPUT_NAME tegula-embed EXPORT_NAME embed)
target_link_libraries(tegula_embed_tool PRIVATE tegula_text tegula_fmt Threads::Threads)

file(GLOB_RECURSE language_headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/dsl/*.hpp")
add_custom_command(
  OUTPUT language.cpp
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}/dsl" -DOUTPUT=language.cpp -P
          "${PROJECT_SOURCE_DIR}/cmake/EmbedLanguage.cmake"
  DEPENDS ${language_headers} "${PROJECT_SOURCE_DIR}/cmake/EmbedLanguage.cmake"
  COMMENT "Embedding the language"
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp)
list(FILTER sources EXCLUDE REGEX "^(base|text|build_tools|cuda)/")
if(TEGULA_HAS_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cpp)
else()
  set(cuda_sources cuda/absent/absent.cpp)
endif()
add_library(tegula_runtime ${sources} ${cuda_sources} language.cpp $<TARGET_OBJECTS:tegula_text>)
add_library(tegula::runtime ALIAS tegula_runtime)
set_target_properties(tegula_runtime PROPERTIES OUTPUT_NAME tegula EXPORT_NAME runtime VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(tegula_runtime PUBLIC cxx_std_20)
target_include_directories(tegula_runtime PUBLIC ${public_folders} PRIVATE .)
target_compile_definitions(tegula_runtime PRIVATE TEGULA_VERSION="${PROJECT_VERSION}")
target_link_libraries(tegula_runtime PRIVATE $<BUILD_INTERFACE:tegula_fmt> $<BUILD_INTERFACE:tegula_json> Threads::Threads ${CMAKE_DL_LIBS})
if(TEGULA_HAS_CUDA)
  target_link_libraries(tegula_runtime PRIVATE $<BUILD_INTERFACE:tegula_cuda_headers>)
  target_compile_definitions(tegula_runtime PRIVATE TEGULA_CUDA_ROOT="${TEGULA_CUDA_ROOT}")
endif()

add_executable(tegula_bundle_tool build_tools/bundle.cpp)
add_executable(tegula::bundle ALIAS tegula_bundle_tool)
file(RELATIVE_PATH libexec_to_lib "${CMAKE_INSTALL_FULL_LIBEXECDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(tegula_bundle_tool PROPERTIES OUTPUT_NAME tegula-bundle EXPORT_NAME bundle
                                                    INSTALL_RPATH "$ORIGIN/${libexec_to_lib}")
target_include_directories(tegula_bundle_tool PRIVATE .)
target_link_libraries(tegula_bundle_tool PRIVATE tegula_runtime tegula_fmt)
