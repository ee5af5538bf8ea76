tegula_add_test(order_tests SOURCES order_test.cpp KERNELS order.tg.hpp)
