// What a line of a trace can say. The runtime's planner reads this too.
#pragma once

namespace tegula::detail {

/// "tg.op RESULT A B C OPERATION KIND BYTES DETAIL RANK EXTENTS... ABSENT", where the first four are registers that
/// stand for tiles, and ABSENT has a bit for each of A, B and C that does not. KIND and BYTES are of the result's
/// elements, or of what they point to, and the extents count from the last.
enum class Operation {
  kNumber,       // a plain integer or pointer, whose register is A
  kReal,         // any other plain value
  kCoordinates,  // of each lane along axis DETAIL
  kFresh,        // `zeros` or `full` at site DETAIL
  kAssign,       // B is assigned to the variable that held A

  // Lane by lane.
  kPlus,
  kMinus,
  kTimes,
  kQuotient,
  kRemainder,
  kShiftLeft,
  kShiftRight,
  kAnd,
  kOr,
  kXor,
  kLess,  // DETAIL says whether the comparison is signed, as for the next
  kAtMost,
  kExtreme,
  kWhere,
  kCast,
  kFunction,  // another of the library's
  kMap,       // one of the user's

  kMove,  // the axes are reordered as DETAIL says
  kBroadcast,
  kRelabel,    // the same registers under another shape
  kFold,       // the index bits DETAIL leave
  kPick,       // the same, for one value of theirs
  kSlide,      // lanes move along axis DETAIL % 4, and are flipped if DETAIL is 4 or more
  kPair,       // A and B, told apart by a new index bit DETAIL
  kScan,       // other values in the same layout
  kRearrange,  // the result has its shape's home layout
  kResident,   // A in shared memory
  kByWarp,     // the result has the layout of that name

  // Accesses of the addresses A under the mask B, whose hints and site are DETAIL. C is the fill or the value.
  kLoad,
  kFetch,
  kStore,
  kAtomic,

  kProduct,  // A B + C at site DETAIL / 16, where the operands meet in DETAIL % 16 bytes, or 0 off the tensor cores
  kFuse,     // A + B, where B is a product that has no name
  kFinish,   // A, a product in flight, is waited for

  // A pipeline whose stages and site are DETAIL. Its fetches have its first kTake as C, and a later kTake has that as
  // A.
  kTake,
  kRelease,  // a step ends
  kGiveBack,
};

enum class ElementKind { kMask, kSigned, kUnsigned, kReal, kAddress, kOther };

}  // namespace tegula::detail
