// The kernel library's host functions. The kernels themselves are <tegula/kernels/*.tg.hpp>.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <tegula/kernels/basics.hpp>
#include <tegula/kernels/layers.hpp>
#include <tegula/kernels/matrices.hpp>
#include <tegula/kernels/rows.hpp>
#include <tegula/kernels/sampling.hpp>
#include <tegula/kernels/sorting.hpp>
#include <tegula/kernels/transform.hpp>
#include <tegula/kernels/tuning.hpp>
#include <tegula/tegula.hpp>

#include <tegula/dsl/macros/restore.hpp>
