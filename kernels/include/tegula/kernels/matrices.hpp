// Matrix products, linear layers and attention.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <tegula/kernels/attention.hpp>
#include <tegula/kernels/linear.hpp>
#include <tegula/kernels/matmul.hpp>

#include <tegula/dsl/macros/restore.hpp>
