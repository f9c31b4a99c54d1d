// Sees into the legacy pass manager, which runs the back end and has no callbacks.

#include "shim.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Signals.h"

#include <cstring>

using namespace llvm;
using namespace passtat;

namespace {

// What the manager leaves on the crash-report stack around each pass. Its fields are private.
struct Entry {
  const void *VTable;
  const Entry *Outer;
  Pass *Running;
  const Value *On;
  const Module *In;
};
static_assert(sizeof(Entry) == sizeof(PassManagerPrettyStackEntry), "the entry's layout has changed");

struct Manager : PMDataManager {
  static bool holds(PMDataManager &M, Pass *P) { return is_contained(M.*&Manager::PassVector, P); }
};

} // namespace

extern "C" {

const void *passtat_entry_vtable() {
  PassManagerPrettyStackEntry Sample(nullptr);
  const void *VTable;
  std::memcpy(&VTable, static_cast<const void *>(&Sample), sizeof VTable);
  return VTable;
}

// Runs in a signal handler. The innermost entry may be half built, so a pass is touched only once
// its manager is seen to hold it. The first manager comes from an entry that has another inside.
Sighting passtat_look(Lookout *From) {
  constexpr unsigned MaxDepth = 8;
  const Entry *Entries[MaxDepth];
  unsigned Depth = 0;
  auto *Innermost = static_cast<const Entry *>(SavePrettyStackState());
  for (const Entry *E = Innermost; E && Depth < MaxDepth; E = E->Outer)
    if (E->VTable == From->VTable)
      Entries[Depth++] = E;

  Sighting Seen{Depth > 0 && Entries[Depth - 1]->In == From->Module, nullptr, nullptr};
  if (!Seen.InManager)
    return Seen;
  if (!From->Manager && Entries[Depth - 1] != Innermost)
    From->Manager = &Entries[Depth - 1]->Running->getResolver()->getPMDataManager();
  auto *Holder = static_cast<PMDataManager *>(From->Manager);
  while (Holder && Depth > 0 && Manager::holds(*Holder, Entries[--Depth]->Running)) {
    Seen.Function = Seen.Function ? Seen.Function : Entries[Depth]->On;
    Holder = Entries[Depth]->Running->getAsPMDataManager();
    Seen.Pass = Holder ? nullptr : Entries[Depth]->Running;
  }
  return Seen;
}

Bytes passtat_legacy_name(const Pass *P) { return bytesOf(P->getPassName()); }

// The manager calls back when it has run its last pass, and some passes do in between.
void passtat_on_yield(Module *M, void (*Tell)(LLVMContext *, void *)) {
  M->getContext().setYieldCallback(Tell, M);
}

void passtat_on_crash(void (*Tell)(void *)) { sys::AddSignalHandler(Tell, nullptr); }

} // extern "C"
