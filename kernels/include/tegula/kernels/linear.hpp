// A model's linear layers.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <tegula/kernels/array.hpp>

#include <tegula/dsl/macros/restore.hpp>
