// Choosing a language model's next token.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/kernels/array.hpp>
#include <tegula/kernels/sampling_settings.tg.hpp>
#include <tegula/stream.hpp>

namespace tegula {

namespace detail::untyped {

void sample(const Stream&, const Array& logits, const Span<const SamplingSettings>& settings, const Argument& positions,
            const Argument& tokens);

}  // namespace detail::untyped

/// Draws tokens[i] from the softmax of row i of `logits`, as settings[i] says (sampling_settings.tg.hpp). The random
/// numbers depend on that row's seed and on positions[i] alone, so give each token of a text another position. `logits`
/// is [rows, vocabulary], of `f16`, `bf16` or `float`. A logit of minus infinity or NaN is never drawn, and a row of
/// nothing else gives token 0.
template <class T>
void sample(const Stream& stream, const Tensor<T>& logits, PointerParameter<const SamplingSettings> settings,
            PointerParameter<const std::int32_t> positions, PointerParameter<std::int32_t> tokens) {
  static_assert(detail::Reals<Tensor<T>> && sizeof(T) <= 4, "sample takes logits of f16, bf16 or float");
  detail::untyped::sample(stream, logits, Span<const SamplingSettings>(settings.region()), positions, tokens);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
