// names: M_PI fmaf sqrtf cbrtf expf exp2f expm1f logf log2f log10f log1pf sinf cosf tanf asinf acosf atanf sinhf coshf tanhf asinhf acoshf atanhf erff erfcf fabsf floorf ceilf truncf roundf rintf powf atan2f hypotf fmodf copysignf fminf fmaxf
// C's names for pi and for functions of plain floats. NVRTC knows the functions, so the CPU must too.
#pragma once

#include "../config.hpp"

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

#if !TG_GPU && !defined(__CUDACC__)
extern "C" {
float sqrtf(float) noexcept, cbrtf(float) noexcept, expf(float) noexcept, exp2f(float) noexcept, expm1f(float) noexcept,
    logf(float) noexcept, log2f(float) noexcept, log10f(float) noexcept, log1pf(float) noexcept, sinf(float) noexcept,
    cosf(float) noexcept, tanf(float) noexcept, asinf(float) noexcept, acosf(float) noexcept, atanf(float) noexcept,
    sinhf(float) noexcept, coshf(float) noexcept, tanhf(float) noexcept, asinhf(float) noexcept, acoshf(float) noexcept,
    atanhf(float) noexcept, erff(float) noexcept, erfcf(float) noexcept, fabsf(float) noexcept, floorf(float) noexcept,
    ceilf(float) noexcept, truncf(float) noexcept, roundf(float) noexcept, rintf(float) noexcept;
float powf(float, float) noexcept, atan2f(float, float) noexcept, hypotf(float, float) noexcept,
    fmodf(float, float) noexcept, copysignf(float, float) noexcept, fminf(float, float) noexcept,
    fmaxf(float, float) noexcept;
float fmaf(float, float, float) noexcept;
}
#endif
