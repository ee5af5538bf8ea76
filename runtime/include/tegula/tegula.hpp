// The host API: devices, streams, buffers and kernels.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <tegula/buffer.hpp>
#include <tegula/bundle.hpp>
#include <tegula/cache.hpp>
#include <tegula/device.hpp>
#include <tegula/dlpack.hpp>
#include <tegula/dsl/numbers.hpp>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/error.hpp>
#include <tegula/graph.hpp>
#include <tegula/kernel.hpp>
#include <tegula/rehearsal.hpp>
#include <tegula/source.hpp>
#include <tegula/stream.hpp>
#include <tegula/tensor.hpp>
#include <tegula/warming.hpp>

#include <tegula/dsl/macros/restore.hpp>
