# tegula_embed(<target> <file>...)
#
# Links the text of each kernel file, and of the files that it includes, into <target>. Includes are looked for beside
# the file that names them, then in the target's include directories.
function(tegula_embed target)
  if(NOT TARGET ${target} OR NOT ARGN)
    message(FATAL_ERROR "usage: tegula_embed(<target> <file>...), after the target is made")
  endif()
  set(files "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    list(APPEND files "${file}")
  endforeach()
  string(MD5 id "${files}")
  string(SUBSTRING ${id} 0 8 id)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/tegula_embedded/${target}_${id}.cpp")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/tegula_embedded")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND tegula::embed "${output}" "${output}.d" ${files} -- "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>"
    DEPENDS ${files} tegula::embed
    DEPFILE "${output}.d"
    COMMENT "Embedding kernels in ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  tegula_add_generated_source(${target} "${output}" embed_${id})
endfunction()

function(tegula_add_generated_source target source name)
  target_sources(${target} PRIVATE "${source}")
  # A custom command is seen only by targets of its own directory.
  get_target_property(target_folder ${target} SOURCE_DIR)
  if(NOT target_folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    add_custom_target(${target}_${name} DEPENDS "${source}")
    add_dependencies(${target} ${target}_${name})
    set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES GENERATED ON)
  endif()
endfunction()
