// The tile language. It is freestanding: one standard header would cost more to compile than a whole kernel.
#pragma once

// A run-time compile reads this before any of the user's text.
#ifndef TG_JIT
#include "dsl/macros/hide.hpp"
#endif

#include "dsl/axes.hpp"
#include "dsl/grid.hpp"
#include "dsl/memory.hpp"

// A run-time compile includes only the families that the kernel's text names.
#ifndef TG_FAMILIES_NAMED
#include "dsl/families/argmax.hpp"
#include "dsl/families/atomics.hpp"
#include "dsl/families/batched_product.hpp"
#include "dsl/families/c_names.hpp"
#include "dsl/families/cluster.hpp"
#include "dsl/families/complex.hpp"
#include "dsl/families/complex_product.hpp"
#include "dsl/families/debug.hpp"
#include "dsl/families/histogram.hpp"
#include "dsl/families/keys.hpp"
#include "dsl/families/maths.hpp"
#include "dsl/families/matrix.hpp"
#include "dsl/families/members.hpp"
#include "dsl/families/overlap.hpp"
#include "dsl/families/pipeline.hpp"
#include "dsl/families/prefetch.hpp"
#include "dsl/families/random.hpp"
#include "dsl/families/ranges.hpp"
#include "dsl/families/rank.hpp"
#include "dsl/families/rearrange.hpp"
#include "dsl/families/reduce.hpp"
#include "dsl/families/resident.hpp"
#include "dsl/families/reverse_scan.hpp"
#include "dsl/families/scaled_product.hpp"
#include "dsl/families/scan.hpp"
#include "dsl/families/scatter.hpp"
#include "dsl/families/search.hpp"
#include "dsl/families/sort.hpp"
#include "dsl/families/special.hpp"
#include "dsl/families/tensors.hpp"
#include "dsl/families/topk.hpp"
#include "dsl/families/unrolled.hpp"
#include "dsl/families/views.hpp"
#include "dsl/families/windows.hpp"
#endif

#include "dsl/capture.hpp"

namespace tg = tegula;

#ifndef TG_JIT
#include "dsl/macros/restore.hpp"
#endif
