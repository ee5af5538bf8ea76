#include "compile/join.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tegula/dsl/hints.hpp>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

constexpr std::string_view kArena = ".extern .shared .align 16 .b8 tg_arena[];\n";

// The arena follows it, and then cannot be aligned for nothing.
bool has_static_memory(const RoleCode& role) {
  return replaced(std::string(role.text), kArena, "").find(".shared .") != kAbsent;
}

// An entry's parameters end at `directives`, and its braces are at `open` and `close`.
struct EntryText {
  std::size_t directives, open, close;

  EntryText(std::string_view text, std::string_view entry)
      : directives(text.find(')', text.find(text_of(".entry {}(", entry))) + 1),
        open(text.find('{', directives)),
        close(open) {
    for (int depth = 0; close < text.size(); ++close) {
      if (text.substr(close, 2) == "//") close = std::min(text.find('\n', close), text.size() - 1);
      depth += static_cast<int>(text[close] == '{') - static_cast<int>(text[close] == '}');
      if (depth == 0) break;
    }
  }
};

// Copies a stretch of a role's text, and gives it a barrier of its own. before(statement) adds text.
template <class Before>
std::string with_own_barrier(const RoleCode& role, std::size_t from, std::size_t to, int barrier, int threads,
                             const Before& before) {
  std::string text;
  for (const Statement& statement : role.ptx.statements()) {
    const auto at = static_cast<std::size_t>(statement.text.data() - role.text.data());
    if (at < from || at >= to) continue;
    text.append(role.text.substr(from, at - from)).append(before(statement));
    from = at;
    const bool reduces = statement.opcode.starts_with("bar.red");
    if (statement.opcode != "bar.sync" && !reduces) continue;
    const std::string_view number = statement.operand(reduces ? 1 : 0);
    text.append(statement.text.data(), number.data()).append(text_of("{}, {}", barrier, threads));
    from = static_cast<std::size_t>(number.data() - role.text.data()) + number.size();
  }
  return text.append(role.text.substr(from, to - from));
}

// A value that a role lacks is told from others by an address on the stack, which may be all that the stack is for.
bool has_idle_stack(const Ptx& ptx) {
  const auto is_frame = [](std::string_view name) { return name == "%SP" || name == "%SPL"; };
  std::set<std::string_view> addresses;
  for (const Statement& statement : ptx.statements()) {
    if (std::ranges::none_of(registers_in(statement.text), is_frame) || is_frame(statement.operand(0))) continue;
    if (statement.name() != "add") return false;
    addresses.insert(statement.operand(0));
  }
  return std::ranges::all_of(ptx.statements(), [&](const Statement& statement) {
    const auto named =
        std::ranges::count_if(registers_in(statement.text), [&](auto name) { return addresses.contains(name); });
    return named == 0 || (named == 1 && statement.name() == "add" && addresses.contains(statement.operand(0)));
  });
}

// Its own line information refers to tables of another module, so each statement is given the user's line anew.
std::string producer_body(std::string_view entry, const RoleCode& producer, int arena_offset,
                          std::map<std::string_view, int>& files) {
  constexpr int kFirstFile = 1000;
  const EntryText place(producer.text, entry);
  const std::string whole =
      with_own_barrier(producer, place.open, place.close + 1, 2, kProducerThreads, [&](const Statement& each) {
        std::string added = each.name() == "ret" ? "cp.async.wait_all;\n\t" : "";
        if (each.file.empty()) return added;
        const int file = files.try_emplace(each.file, kFirstFile + static_cast<int>(files.size())).first->second;
        return text_of("\n.loc {} {} 0\n\t{}", file, each.line, added);
      });
  const bool drops_stack = has_idle_stack(producer.ptx);
  std::string body;
  for (const std::string_view line : split_text(whole, '\n')) {
    if (!line.starts_with("\t.loc\t") && !(drops_stack && line.find("__local_depot") != kAbsent))
      body.append(line).append("\n");
  }
  body = replaced(replaced(body, "$L__", "$P__"), "__local_depot", "__producer_depot");
  return replaced(replaced(body, "%tid.x", "tg_thread"), "tg_arena", text_of("tg_arena+{}", arena_offset));
}

// each(number, slots) gives the text for a ring, whose tiles start at tg_base and whose signals at tg_signals.
template <class Each>
std::string for_each_ring(const Plan& plan, const Fit& fit, int arena_bytes, const Each& each) {
  int tile_bytes = 0;
  for (const RingPlan& ring : plan.rings) tile_bytes += ring.bytes * slots_of(ring, fit.stages);
  std::string text = text_of(
      "\t.reg .b32 tg_base, tg_signals;\n\tmov.u32 tg_base, tg_arena+{};\n\tand.b32 tg_base, tg_base, -1024;\n"
      "\tadd.u32 tg_signals, tg_base, {};\n",
      arena_bytes + 1023, tile_bytes);
  for (std::size_t number = 0; number < plan.rings.size(); ++number) {
    const int slots = slots_of(plan.rings[number], fit.stages);
    text += each(number, slots) + text_of("\tadd.u32 tg_signals, tg_signals, {};\n\tadd.u32 tg_base, tg_base, {};\n",
                                          16 * slots, slots * plan.rings[number].bytes);
  }
  return text;
}

// Thread `s` opens the signals of slot `s` of each ring.
std::string signals_opened(const Plan& plan, const Fit& fit, int arena_bytes) {
  return for_each_ring(plan, fit, arena_bytes, [&](std::size_t number, int slots) {
    return text_of(
        "\tsetp.lt.u32 tg_test, tg_thread, {0};\n\tmad.lo.u32 tg_own, tg_thread, 16, tg_signals;\n"
        "\t@tg_test mbarrier.init.shared.b64 [tg_own], {1};\n\t@tg_test mbarrier.init.shared.b64 [tg_own+8], {2};\n",
        slots, static_cast<int>(kProducerThreads), plan.rings[number].frees(plan.warps));
  });
}

// The shuffle shows ptxas that a warp's threads go one way, so that it may use the uniform registers.
std::string thread_and_warp(int first_thread) {
  return text_of(
      "\t.reg .b32 tg_thread, tg_warp;\n\tmov.u32 tg_thread, %tid.x;\n\tsub.u32 tg_thread, tg_thread, {};\n"
      "\tshr.u32 tg_warp, tg_thread, 5;\n\tshfl.sync.idx.b32 tg_warp, tg_warp, 0, 31, -1;\n",
      first_thread);
}

// Each role declares its own. A register that both used would have to be one of the few that the producer keeps, and
// free all through both bodies, so ptxas would spill it.
std::string role_registers(const Plan& plan, const Fit& fit, int arena_bytes, int first_thread) {
  return thread_and_warp(first_thread) + for_each_ring(plan, fit, arena_bytes, [](std::size_t number, int slots) {
           const auto word = [&](RingWord which) { return text_of("tg_ring{}_{}", number, static_cast<int>(which)); };
           std::string text = text_of("\t.reg .b32 tg_ring{}_<{}>;\n", number, static_cast<int>(kRingWords));
           text += text_of("\tmov.u32 {}, {};\n\tmov.u32 {}, tg_base;\n\tmov.u32 {}, tg_signals;\n", word(kRingSlots),
                           slots, word(kRingBase), word(kRingSignals));
           for (const RingWord place : {kRingSlot, kRingLap, kRingHeld})
             text += text_of("\tmov.u32 {}, 0;\n", word(place));
           return text;
         });
}

}  // namespace

int bytes_before_rings(const RoleCode& consumer, const RoleCode& producer) {
  const int arena = consumer.scratch_bytes + producer.scratch_bytes;
  return has_static_memory(consumer) ? arena + 1024 : (arena + 1023) / 1024 * 1024;
}

std::string join_roles(std::string_view entry, const RoleCode& consumer, const RoleCode& producer, const Plan& plan,
                       const Fit& fit, int cluster) {
  const int consumers = 32 * plan.warps, arena_bytes = consumer.scratch_bytes + producer.scratch_bytes;
  const EntryText place(consumer.text, entry);
  const auto part = [&](std::size_t from, std::size_t to) {
    return with_own_barrier(consumer, from, to, 1, consumers, [](const Statement&) { return ""; });
  };
  const auto trade = [&](const char* way, int registers) {
    return fit.consumer_registers == fit.registers ? ""
                                                   : text_of("\tsetmaxnreg.{}.sync.aligned.u32 {};\n", way, registers);
  };
  std::string text = part(0, place.directives);
  text = replaced(text, kArena, "");
  text.insert(text.find('\n', text.find(".address_size")) + 1,
              has_static_memory(consumer) ? std::string(kArena) : replaced(std::string(kArena), "16", "1024"));
  if (cluster > 1) text += text_of("\n.explicitcluster\n.reqnctapercluster {}, 1, 1", cluster);
  text += text_of("\n.maxntid {}, 1, 1\n.minnctapersm {}\n{{\n", consumers + kProducerThreads, fit.programs);
  text += text_of("\t// tg.scratch {}\n", bytes_before_rings(consumer, producer) + ring_bytes(plan, fit.stages));
  text +=
      "{\n\t.reg .pred tg_test;\n\t.reg .b32 tg_own;\n" + thread_and_warp(0) + signals_opened(plan, fit, arena_bytes);
  if (producer.text.find("cp.async.bulk") != kAbsent) text += "\tfence.proxy.async.shared::cta;\n";
  if (plan.multicasts())
    text += "\tfence.mbarrier_init.release.cluster;\n\tbarrier.cluster.arrive.relaxed;\n\tbarrier.cluster.wait;\n";
  text +=
      text_of("\tbar.sync 0;\n\tsetp.ge.u32 tg_test, tg_warp, {};\n\t@tg_test bra.uni $PRODUCER;\n}}\n", plan.warps);
  text += text_of("{{\n{}{}{}\n\tret;\n}}\n", trade("inc", fit.consumer_registers),
                  role_registers(plan, fit, arena_bytes, 0), part(place.open, place.close + 1));
  std::map<std::string_view, int> files;
  text += text_of("$PRODUCER:\n{{\n{}{}{}}}\n}}", trade("dec", fit.producer_registers),
                  role_registers(plan, fit, arena_bytes, consumers),
                  producer_body(entry, producer, consumer.scratch_bytes, files));
  text += part(place.close + 1, consumer.text.size());
  for (const auto& [name, number] : files) text += text_of("\n\t.file\t{} \"{}\"\n", number, name);
  return text;
}

// NVRTC copies an `asm` into its own module, which has a heading already, but only inside a function. So the text ends
// that function, and opens another for NVRTC to close.
std::string assembly_source(std::string_view ptx) {
  ptx.remove_prefix(ptx.find('\n', ptx.find(".address_size")));
  std::string source = "extern \"C\" __global__ void tegula_assembly() { asm volatile(\"ret; }\\n\"\n";
  for (const std::string_view line : split_text(ptx, '\n')) {
    if (trimmed(line).empty() || trimmed(line).starts_with("//")) continue;
    const std::string quoted = replaced(replaced(std::string(line), "\\", "\\\\"), "\"", "\\\"");
    source += text_of("\"{}\\n\"\n", quoted);
  }
  return source + "\".func tegula_assembled() {\"); }\n";
}

}  // namespace tegula::detail
