tegula_add_test(tuning_tests SOURCES timing_test.cpp trust_test.cpp tuner_test.cpp tuning_file_test.cpp KERNELS kernels.tg.hpp)
target_include_directories(tuning_tests PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
