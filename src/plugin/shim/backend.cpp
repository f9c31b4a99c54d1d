// Sees into the legacy pass manager, which runs the back end and has no callbacks.

#include "shim.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/IR/Module.h"
#include "llvm/PassRegistry.h"
#include "llvm/PassInfo.h"
#include "llvm/Support/Signals.h"

#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <link.h>

using namespace llvm;
using namespace passtat;

namespace {

// What the manager leaves on the crash-report stack around each pass. Its fields are private.
struct Entry {
  const void *VTable;
  const Entry *Outer;
  Pass *Running;
  const Value *On;
  Module *In;
};
static_assert(sizeof(Entry) == sizeof(PassManagerPrettyStackEntry), "the entry's layout has changed");

struct Manager : PMDataManager {
  // The call graph's manager runs the managers inside it with no entry of their own.
  static bool holds(PMDataManager &M, Pass *P) {
    auto &Passes = M.*&Manager::PassVector;
    return is_contained(Passes, P) || any_of(Passes, [&](Pass *Held) {
             PMDataManager *Inner = Held->getAsPMDataManager();
             return Inner && holds(*Inner, P);
           });
  }
};

const void *vtableOf(const void *Object) {
  const void *VTable;
  std::memcpy(&VTable, Object, sizeof VTable);
  return VTable;
}

// A copy of LLVM's registry of passes that can be read without its lock.
class Registered final : public PassRegistrationListener {
  static constexpr size_t Room = 2048;
  // A search of these touches no memory of the passes'.
  std::atomic<const void *> Ids[Room] = {};
  const PassInfo *Infos[Room];
  std::atomic<size_t> Count{0};

  void passEnumerate(const PassInfo *Info) override { passRegistered(Info); }
  void passRegistered(const PassInfo *Info) override {
    if (size_t Index = Count++; Index < Room) {
      Infos[Index] = Info;
      Ids[Index] = Info->getTypeInfo();
    }
  }

public:
  StringRef nameOf(const Pass &P) const {
    for (size_t Index = std::min(Count.load(), Room); Index-- > 0;)
      if (Ids[Index] == P.getPassID())
        return Infos[Index]->getPassName();
    return "Unnamed pass: implement Pass::getPassName()";
  }
};

// What a pass would run for getPassName. A pointer to a virtual member starts with its place in the
// vtable, to which some processors add 1.
const void *nameMethodOf(const Pass &P) {
  auto Member = &Pass::getPassName;
  size_t Place;
  std::memcpy(&Place, &Member, sizeof Place);
  return static_cast<const void *const *>(vtableOf(&P))[Place / sizeof(void *)];
}

// Names passes in a signal handler. Pass::getPassName takes the registry's lock, so it is never
// called. A pass with a method of its own returns a constant.
struct Names {
  Registered Registry;
  const void *LockingMethod = dlsym(RTLD_DEFAULT, "_ZNK4llvm4Pass11getPassNameEv");

  Names() {
    PassRegistry::getPassRegistry()->addRegistrationListener(&Registry);
    Registry.enumeratePasses();
  }

  StringRef of(const Pass &P) const {
    return nameMethodOf(P) == LockingMethod ? Registry.nameOf(P) : P.getPassName();
  }
};

std::atomic<const Names *> PassNames;

using HeadAddress = const void *const volatile *;

// Asking LLVM for the innermost entry would go through __tls_get_addr, which can lock and allocate.
// So this finds the thread's own variable, as the one that follows two entries of ours.
HeadAddress findHead() {
  struct Search {
    const void *Outer;
    HeadAddress Found;
  };
  PassManagerPrettyStackEntry Outer(nullptr);
  Search State{&Outer, nullptr};
  dl_iterate_phdr(
      [](dl_phdr_info *Object, size_t, void *Opaque) {
        Search &State = *static_cast<Search *>(Opaque);
        auto Start = reinterpret_cast<uintptr_t>(Object->dlpi_tls_data);
        for (int Index = 0; Start && Index < Object->dlpi_phnum; ++Index) {
          uintptr_t End = Start + Object->dlpi_phdr[Index].p_memsz;
          if (Object->dlpi_phdr[Index].p_type != PT_TLS)
            continue;
          for (uintptr_t At = alignTo(Start, sizeof(void *)); At + sizeof(void *) <= End; At += sizeof(void *)) {
            auto Word = reinterpret_cast<HeadAddress>(At);
            if (*Word != State.Outer)
              continue;
            PassManagerPrettyStackEntry Inner(nullptr);
            if (*Word == &Inner)
              return State.Found = Word, 1;
          }
        }
        return 0;
      },
      &State);
  return State.Found;
}

} // namespace

extern "C" {

// The manager calls back when it has run its last pass, and some passes do in between. With no
// module, that is asked for once a manager is seen at work.
StackReader passtat_stack_reader(Module *M, Yielded Tell) {
  static const Names *Shared = new Names();
  PassNames = Shared;
  if (M)
    M->getContext().setYieldCallback(Tell, nullptr);
  PassManagerPrettyStackEntry Sample(nullptr);
  return {vtableOf(&Sample), findHead(), Tell, M, nullptr};
}

// Runs in a signal handler. The innermost entry may be half built, so a pass is touched only once
// its manager is seen to hold it. The first manager comes from an entry that has another inside.
StackTop passtat_read_stack(StackReader *From) {
  constexpr unsigned MaxDepth = 8;
  const Entry *Entries[MaxDepth];
  unsigned Depth = 0;
  auto *Innermost = static_cast<const Entry *>(*From->Head);
  for (const Entry *E = Innermost; E && Depth < MaxDepth; E = E->Outer)
    if (E->VTable == From->VTable)
      Entries[Depth++] = E;
  const Entry *Outermost = Depth ? Entries[Depth - 1] : nullptr;
  if (!Outermost || !Outermost->In)
    return {};
  if (Outermost != Innermost && (!From->Manager || From->Module != Outermost->In)) {
    // This only stores two pointers, and makes sure that we hear when the manager is done.
    Outermost->In->getContext().setYieldCallback(From->Tell, nullptr);
    From->Module = Outermost->In;
    From->Manager = &Outermost->Running->getResolver()->getPMDataManager();
  }
  if (Outermost->In != From->Module)
    return {};

  StackTop Top{true, {}, nullptr};
  auto *Holder = static_cast<PMDataManager *>(From->Manager);
  while (Holder && Depth > 0 && Manager::holds(*Holder, Entries[--Depth]->Running)) {
    Top.Function = Top.Function ? Top.Function : Entries[Depth]->On;
    Holder = Entries[Depth]->Running->getAsPMDataManager();
    if (!Holder)
      Top.Pass = bytesOf(PassNames.load()->of(*Entries[Depth]->Running));
  }
  return Top;
}

void passtat_on_crash(void (*Tell)(void *)) { sys::AddSignalHandler(Tell, nullptr); }

} // extern "C"
