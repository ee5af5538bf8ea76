tegula_add_test(order_tests SOURCES order_test.cpp KERNELS order.tg.hpp)
tegula_add_test(sorting_tests SOURCES sorts_test.cpp streaming_test.cpp LIBRARIES tegula::tegula)
