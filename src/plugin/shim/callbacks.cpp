// Registers with the host's PassBuilder, and forwards what it is told.

#include "shim.h"

#include "llvm/Analysis/CGSCCPassManager.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/DynamicLibrary.h"

using namespace llvm;
using namespace passtat;

// An Any knows its type by an address. With a private copy of these, no cast would ever match.
namespace llvm {
extern template struct Any::TypeId<const Module *>;
extern template struct Any::TypeId<const Function *>;
extern template struct Any::TypeId<const Loop *>;
extern template struct Any::TypeId<const LazyCallGraph::SCC *>;
} // namespace llvm

namespace {

Unit unitOf(const Module &M) { return {UnitKind::Module, &M}; }
Unit unitOf(const LazyCallGraph::SCC &C) { return {UnitKind::Scc, &C}; }
Unit unitOf(const Function &F) { return {UnitKind::Function, &F}; }

inline Unit unitOf(const Any &IR) {
  if (auto *F = any_cast<const Function *>(&IR))
    return unitOf(**F);
  if (auto *L = any_cast<const Loop *>(&IR))
    return {UnitKind::Loop, *L};
  if (auto *C = any_cast<const LazyCallGraph::SCC *>(&IR))
    return unitOf(**C);
  if (auto *M = any_cast<const Module *>(&IR))
    return unitOf(**M);
  return {UnitKind::Other, nullptr};
}

// lld runs no exit handlers, but every host destroys its callbacks when the pipeline has ended.
struct Finisher {
  const Hooks *Rust;
  void *Context;
  Finisher(const Hooks *Rust, void *Context) : Rust(Rust), Context(Context) {}
  ~Finisher() { Rust->Finish(Context); }
};

struct SnapshotPass : PassInfoMixin<SnapshotPass> {
  const Hooks *Rust;
  void *Context;
  std::string Label;

  static StringRef name() { return "passtat-snapshot"; }
  static bool isRequired() { return true; }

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

// These extension points add no pass.
void listenForPhase(PassBuilder &Builder, const Hooks *Rust, void *Context) {
  auto hinting = [=](Hint What) {
    return [=](ModulePassManager &, OptimizationLevel) { Rust->Hinted(Context, What); };
  };
#if LLVM_AT_LEAST(15)
  Builder.registerFullLinkTimeOptimizationEarlyEPCallback(hinting(Hint::FullLto));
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

bool passtat_is_instrumented(PassBuilder *Builder) { return Builder->getPassInstrumentationCallbacks(); }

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
  listen(*Builder->getPassInstrumentationCallbacks(), Rust, Context, Analyses);
}

} // extern "C"

void passtat::listen(PassInstrumentationCallbacks &Callbacks, const Hooks *Rust, void *Context, bool Analyses) {
  Callbacks.registerBeforeNonSkippedPassCallback(
      [=](StringRef Name, const Any &IR) { Rust->BeginPass(Context, bytesOf(Name), unitOf(IR)); });
  Callbacks.registerAfterPassCallback([=](StringRef, const Any &IR, const PreservedAnalyses &Kept) {
    // Only an SCC can end as another than it began, and a loop may be half taken apart by now.
    auto *C = any_cast<const LazyCallGraph::SCC *>(&IR);
    Rust->EndPass(Context, C ? unitOf(**C) : Unit{UnitKind::Other, nullptr}, !Kept.areAllPreserved());
  });
  Callbacks.registerAfterPassInvalidatedCallback(
      [Owner = std::make_shared<Finisher>(Rust, Context)](StringRef, const PreservedAnalyses &) {
        Owner->Rust->EndPass(Owner->Context, {UnitKind::Other, nullptr}, true);
      });
  if (!Analyses)
    return;
  Callbacks.registerBeforeAnalysisCallback(
      [=](StringRef Name, const Any &IR) { Rust->BeginAnalysis(Context, bytesOf(Name), unitOf(IR)); });
  Callbacks.registerAfterAnalysisCallback([=](StringRef, const Any &) { Rust->EndAnalysis(Context); });
}
