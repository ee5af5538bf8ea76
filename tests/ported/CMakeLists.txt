if(NOT TARGET tegula_ports)
  return()
endif()

tegula_add_test(ported_test SOURCES ported_test.cpp LIBRARIES tegula_ports)
