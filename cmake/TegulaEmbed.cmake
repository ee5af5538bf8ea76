# tegula_embed(<target> <file>...)
#
# Links the text of each kernel file, and of the files that it includes, into <target>. Includes are looked for beside
# the file that names them, then in the target's include directories.
function(tegula_embed target)
  if(NOT TARGET ${target} OR NOT ARGN)
    message(FATAL_ERROR "usage: tegula_embed(<target> <file>...), after the target is made")
  endif()
  string(MD5 id "${CMAKE_CURRENT_SOURCE_DIR} ${ARGN}")
  string(SUBSTRING ${id} 0 8 id)
  string(MAKE_C_IDENTIFIER "${target}_${id}_text" symbol)
  _tegula_generate(${target} embed "${ARGN}" -- ${symbol})
  # Of two static libraries with one kernel name, a linker would take the first's text alone, and hide the clash.
  # Tegula's own kernels have a namespace to themselves.
  if(NOT target STREQUAL "tegula_kernels")
    _tegula_always_link(${target} ${symbol})
  endif()
endfunction()

# tegula_bundle(<target> FROM <list or recording>... ARCHITECTURES <sm_NN, compute_NN or cpu>...)
#
# Compiles the specialisations at build time, and links them into <target>. Its kernels still need `tegula_embed`.
function(tegula_bundle target)
  cmake_parse_arguments(PARSE_ARGV 1 bundle "" "" "FROM;ARCHITECTURES")
  if(NOT TARGET ${target} OR NOT bundle_FROM OR NOT bundle_ARCHITECTURES OR bundle_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: tegula_bundle(<target> FROM <file>... ARCHITECTURES <architecture>...)")
  endif()
  list(GET bundle_FROM 0 first)
  cmake_path(GET first STEM first)
  string(MAKE_C_IDENTIFIER "${target}_${first}_bundle" symbol)
  _tegula_generate(${target} bundle "${bundle_FROM}" -- ${bundle_ARCHITECTURES} -- ${symbol})
  # Nothing refers to the bundle, so a linker would leave it in a static library.
  _tegula_always_link(${target} ${symbol})
endfunction()

function(_tegula_always_link target symbol)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    target_link_options(${target} INTERFACE "LINKER:-u,${symbol}")
  endif()
endfunction()

# Adds to the target the source that tegula::<tool> writes.
function(_tegula_generate target tool inputs)
  set(files "")
  foreach(file IN LISTS inputs)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    list(APPEND files "${file}")
  endforeach()
  string(MD5 id "${inputs}")
  string(SUBSTRING ${id} 0 8 id)
  set(name ${target}_${tool}_${id})
  set(output "${CMAKE_CURRENT_BINARY_DIR}/tegula_generated/${name}.cpp")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/tegula_generated")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND tegula::${tool} "${output}" "${output}.d" -- ${files} -- "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>" ${ARGN}
    DEPENDS ${files} tegula::${tool}
    DEPFILE "${output}.d"
    COMMENT "Tegula: ${tool} kernels in ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${output}")
  # It declares again what the kernels' headers define.
  set_source_files_properties("${output}" TARGET_DIRECTORY ${target} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  # A custom command is seen only by targets of its own directory.
  get_target_property(target_folder ${target} SOURCE_DIR)
  if(NOT target_folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    add_custom_target(${name} DEPENDS "${output}")
    add_dependencies(${target} ${name})
    set_source_files_properties("${output}" TARGET_DIRECTORY ${target} PROPERTIES GENERATED ON)
  endif()
endfunction()
