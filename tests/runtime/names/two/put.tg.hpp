#pragma once
#include <tegula/dsl.hpp>

inline void put(int* out) { tg::store(out, 2); }
TG_KERNEL(Put, put);
