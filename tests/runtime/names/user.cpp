// One user of a kernel named Put. It is built several times, with the function's name and the kernel's file as macros.
#include <string>
#include <tegula/dsl.hpp>
#include <tegula/tegula.hpp>

#ifdef KERNEL_FILE
#include KERNEL_FILE
#else
#if INLINE_VALUE == 1
TG_INLINE(constexpr int kValue = 1;)
#else
TG_INLINE(constexpr int kValue = 2;)
#endif
TG_INLINE(inline void put(int* out) { tg::store(out, kValue); })
TG_KERNEL(Put, put);
#endif

/// What the kernel wrote, or the error.
[[gnu::visibility("default")]] std::string USER() try {
  const tg::Stream stream(tg::Device::cpu());
  const auto out = stream.alloc<int>(1);
  Put<>()(stream, 1, out);
  return std::to_string(stream.download(out)[0]);
} catch (const tg::Error& error) {
  return error.what();
}
