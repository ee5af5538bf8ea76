tegula_require(fmt json cli11)

# All of the command that tests link as well.
file(GLOB part_sources CONFIGURE_DEPENDS input/*.cpp output/*.cpp)
add_library(tegula_tool_parts STATIC ${part_sources} bench/case.cpp bench/child_process.cpp bench/host_data.cpp
                                     bench/runner.cpp)
target_include_directories(tegula_tool_parts PUBLIC .)
target_link_libraries(tegula_tool_parts PUBLIC tegula::runtime tegula_fmt Threads::Threads PRIVATE tegula_json)

file(GLOB command_sources CONFIGURE_DEPENDS command/*.cpp)
add_library(tegula_commands OBJECT ${command_sources})
target_link_libraries(tegula_commands PUBLIC tegula_tool_parts tegula::tegula PRIVATE tegula_cli11)
target_compile_definitions(tegula_commands PRIVATE TEGULA_VERSION="${PROJECT_VERSION}")
# Optimising the parsing of words and the printing of tables would only lengthen the build.
target_compile_options(tegula_commands PRIVATE -O0)

# The ported kernels with their data and references, which a test runs too.
file(GLOB port_sources CONFIGURE_DEPENDS bench/ports/*.cpp)
file(GLOB port_kernels CONFIGURE_DEPENDS bench/kernels/ported/*.tg.hpp)
add_library(tegula_ports STATIC ${port_sources})
target_link_libraries(tegula_ports PUBLIC tegula_tool_parts)
tegula_embed(tegula_ports ${port_kernels})

file(GLOB case_sources CONFIGURE_DEPENDS bench/cases/*.cpp)
file(GLOB case_kernels CONFIGURE_DEPENDS bench/kernels/*.tg.hpp)
add_executable(tegula_command ${case_sources} bench/allocation_count.cpp)
target_link_libraries(tegula_command PRIVATE tegula_commands tegula_ports)
tegula_embed(tegula_command demo/vector_add.tg.hpp ${case_kernels})
file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(tegula_command PROPERTIES OUTPUT_NAME tegula RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
                                                INSTALL_RPATH "$ORIGIN/${to_libraries}")
set_source_files_properties(output/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It compiles fmt.
set_source_files_properties(output/json.cpp output/plots.cpp PROPERTIES COMPILE_OPTIONS -O0)
if(TEGULA_INSTALL)
  install(TARGETS tegula_command)
endif()

add_executable(tegula_demo demo/main.cpp)
target_link_libraries(tegula_demo PRIVATE tegula::runtime)
tegula_embed(tegula_demo demo/vector_add.tg.hpp)

add_executable(tegula_example demo/example.cpp)
target_link_libraries(tegula_example PRIVATE tegula::runtime)
tegula_embed(tegula_example demo/vector_add.tg.hpp)

add_subdirectory(llama)
