// Registers with the host's PassBuilder, and forwards what it is told.

#include "units.h"

#include "llvm/Analysis/CGSCCPassManager.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/DynamicLibrary.h"

using namespace llvm;
using namespace passtat;

#if LLVM_AT_LEAST(24)
using AnyUnit = IRUnitRef;

template <typename IRUnit> static const IRUnit *as(AnyUnit IR) { return dyn_cast<IRUnit>(IR); }
#else
using AnyUnit = Any;

// An Any knows its type by an address. With a private copy of these, no cast would ever match.
namespace llvm {
extern template struct Any::TypeId<const Module *>;
extern template struct Any::TypeId<const Function *>;
extern template struct Any::TypeId<const Loop *>;
extern template struct Any::TypeId<const LazyCallGraph::SCC *>;
} // namespace llvm

template <typename IRUnit> static const IRUnit *as(const AnyUnit &IR) {
  auto *Held = any_cast<const IRUnit *>(&IR);
  return Held ? *Held : nullptr;
}
#endif

namespace {

inline RawUnit unitIn(const AnyUnit &IR) {
  if (auto *F = as<Function>(IR))
    return unitOf(*F);
  if (auto *L = as<Loop>(IR))
    return unitOf(*L);
  if (auto *C = as<LazyCallGraph::SCC>(IR))
    return unitOf(*C);
  if (auto *M = as<Module>(IR))
    return unitOf(*M);
  return {UnitKind::Other, nullptr};
}

// A pass that keeps even an analysis that it can't know of has changed nothing, though it may drop some to free memory.
bool reportsChange(const PreservedAnalyses &Kept) {
  static AnalysisKey Unknown;
  return !Kept.areAllPreserved() && !Kept.getChecker(&Unknown).preserved();
}

// lld runs no exit handlers, but every host destroys its callbacks when the pipeline has ended.
struct Finisher {
  const Hooks *Rust;
  void *Context;
  Finisher(const Hooks *Rust, void *Context) : Rust(Rust), Context(Context) {}
  ~Finisher() { Rust->Finish(Context); }
};

struct SnapshotPass : RequiredPass<SnapshotPass> {
  const Hooks *Rust;
  void *Context;
  std::string Label;

  static StringRef name() { return "passtat-snapshot"; }

  void printPipeline(raw_ostream &Out, function_ref<StringRef(StringRef)>) {
    Out << name() << '<' << Label << '>';
  }

  template <typename IRUnit, typename... Ignored> PreservedAnalyses run(IRUnit &IR, Ignored &...) {
    if (Context)
      Rust->Snapshot(Context, this, bytesOf(Label), unitOf(IR));
    return PreservedAnalyses::all();
  }
};

template <typename Manager> void offerSnapshot(PassBuilder &Builder, const Hooks *Rust, void *Context) {
  Builder.registerPipelineParsingCallback(
      [=](StringRef Text, Manager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (!Text.consume_front(SnapshotPass::name()))
          return false;
        if (!Text.empty() && !(Text.consume_front("<") && Text.consume_back(">")))
          return false;
        Passes.addPass(SnapshotPass{{}, Rust, Context, Text.str()});
        return true;
      });
}

// From LLVM 24 an analysis has no vtable to wrap, and Rust asks for callbacks instead.
template <typename Manager>
void listenForAnalyses([[maybe_unused]] PassBuilder &Builder, [[maybe_unused]] const Hooks *Rust,
                       [[maybe_unused]] void *Context) {
#if !LLVM_AT_LEAST(24)
  auto *Callbacks = Builder.getPassInstrumentationCallbacks();
  Builder.registerAnalysisRegistrationCallback(
      [=](Manager &Analyses) { timeAnalyses(Analyses, Callbacks, Rust, Context); });
#endif
}

// These extension points add no pass.
void listenForPhase(PassBuilder &Builder, const Hooks *Rust, void *Context) {
  auto hinting = [=](Hint What) {
    return [=](ModulePassManager &, OptimizationLevel) { Rust->Hinted(Context, What); };
  };
#if LLVM_AT_LEAST(15)
  Builder.registerFullLinkTimeOptimizationEarlyEPCallback(hinting(Hint::FullLto));
#endif
#if LLVM_AT_LEAST(19)
  Builder.registerAnalysisRegistrationCallback(
      [=](MachineFunctionAnalysisManager &) { Rust->Hinted(Context, Hint::CodeGeneration); });
#endif
  Builder.registerPipelineStartEPCallback(hinting(Hint::PipelineStart));
#if LLVM_AT_LEAST(20)
  Builder.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &, OptimizationLevel, ThinOrFullLTOPhase Phase) {
        if (Phase == ThinOrFullLTOPhase::ThinLTOPreLink || Phase == ThinOrFullLTOPhase::FullLTOPreLink)
          Rust->Hinted(Context, Hint::Prelink);
        else if (Phase == ThinOrFullLTOPhase::ThinLTOPostLink)
          Rust->Hinted(Context, Hint::ThinLto);
      });
#else
  Builder.registerPipelineEarlySimplificationEPCallback(hinting(Hint::EarlySimplification));
#endif
}

} // namespace

extern "C" {

bool passtat_abi_breaking_checks() { return LLVM_ENABLE_ABI_BREAKING_CHECKS; }

PassInstrumentationCallbacks *passtat_callbacks_of(PassBuilder *Builder) {
  return Builder->getPassInstrumentationCallbacks();
}

// Whether no other copy of the plugin came first. Copies share no memory, so the mark is the host's.
bool passtat_claim_process() {
  static char Mark;
  if (sys::DynamicLibrary::SearchForAddressOfSymbol("passtat-owner"))
    return false;
  sys::DynamicLibrary::AddSymbol("passtat-owner", &Mark);
  return true;
}

// With a null context, `passtat-snapshot` still parses, and nothing is recorded.
void passtat_register(PassBuilder *Builder, const Hooks *Rust, void *Context, bool Analyses) {
  offerSnapshot<ModulePassManager>(*Builder, Rust, Context);
  offerSnapshot<CGSCCPassManager>(*Builder, Rust, Context);
  offerSnapshot<FunctionPassManager>(*Builder, Rust, Context);
  if (!Context)
    return;
  listenForPhase(*Builder, Rust, Context);
  listenToParsers(*Builder, Rust, Context);
  listen(*Builder->getPassInstrumentationCallbacks(), Rust, Context);
  if (!Analyses)
    return;
  listenForAnalyses<ModuleAnalysisManager>(*Builder, Rust, Context);
  listenForAnalyses<CGSCCAnalysisManager>(*Builder, Rust, Context);
  listenForAnalyses<FunctionAnalysisManager>(*Builder, Rust, Context);
  listenForAnalyses<LoopAnalysisManager>(*Builder, Rust, Context);
}

// The dearer way, for a host that registered its analyses before it loaded us, as rustc 1.74 does.
void passtat_call_back_on_analyses(PassInstrumentationCallbacks *Callbacks, const Hooks *Rust, void *Context) {
  Callbacks->registerBeforeAnalysisCallback(
      [=](StringRef Name, const AnyUnit &IR) { Rust->BeginAnalysis(Context, bytesOf(Name), unitIn(IR)); });
  Callbacks->registerAfterAnalysisCallback([=](StringRef, const AnyUnit &) { Rust->EndAnalysis(Context); });
}

// Before LLVM 17, a manager invalidates after it has told of the pass's end.
void passtat_call_back_on_invalidation(PassInstrumentationCallbacks *Callbacks, const Hooks *Rust, void *Context) {
  Callbacks->registerAnalysisInvalidatedCallback(
      [=](StringRef Name, const AnyUnit &IR) { Rust->Invalidated(Context, bytesOf(Name), unitIn(IR), !LLVM_AT_LEAST(17)); });
}

// For a trial: keeps passes, with commas between them, from running on a function, or with no symbol
// on any. The names are static.
void passtat_skip(PassInstrumentationCallbacks *Callbacks, Bytes Pass, Bytes Symbol) {
  StringRef On(Symbol.Data, Symbol.Size);
  SmallVector<StringRef> Skipped;
  StringRef(Pass.Data, Pass.Size).split(Skipped, ',');
  Callbacks->registerShouldRunOptionalPassCallback([=](StringRef Name, const AnyUnit &IR) {
    auto isIt = [&](const Function &F) { return On.empty() || F.getName() == On; };
    if (!is_contained(Skipped, Name))
      return true;
    if (auto *F = as<Function>(IR))
      return !isIt(*F);
    if (auto *L = as<Loop>(IR))
      return !isIt(*L->getHeader()->getParent());
    if (auto *C = as<LazyCallGraph::SCC>(IR))
      return none_of(*C, [&](LazyCallGraph::Node &N) { return isIt(N.getFunction()); });
    return false;
  });
}

// Null for another kind of unit.
const LazyCallGraph::SCC *passtat_scc_in(const AnyUnit *IR) { return as<LazyCallGraph::SCC>(*IR); }

} // extern "C"

void passtat::listen(PassInstrumentationCallbacks &Callbacks, const Hooks *Rust, void *Context) {
  Callbacks.registerBeforeNonSkippedPassCallback([Context, Begin = Rust->BeginPass](StringRef Name, const AnyUnit &IR) {
    Begin(Context, bytesOf(Name), unitIn(IR));
  });
  Callbacks.registerAfterPassCallback(
      [Context, End = Rust->EndPass](StringRef, const AnyUnit &IR, const PreservedAnalyses &Kept) {
        End(Context, &IR, reportsChange(Kept));
      });
  Callbacks.registerAfterPassInvalidatedCallback(
      [Owner = std::make_shared<Finisher>(Rust, Context)](StringRef, const PreservedAnalyses &) {
        Owner->Rust->EndPass(Owner->Context, nullptr, true);
      });
}
