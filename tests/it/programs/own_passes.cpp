// `pad<N>` adds N freezes, and is slower for a larger N. `fib` adds 7 and says that it changed nothing.
// Neither prints its name or its parameters, and neither's class has its name.

#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/Utils/Cloning.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;

static cl::opt<unsigned> Spins("pad-spins", cl::init(0));

static void freeze(Function &F, unsigned Count) {
  IRBuilder<> Builder(F.getEntryBlock().getTerminator());
  while (Count--)
    Builder.CreateFreeze(F.getArg(0));
}

struct Filler : PassInfoMixin<Filler> {
  unsigned Count;
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    Analyses.getResult<DominatorTreeAnalysis>(F);
    for (volatile unsigned Spin = 0; Spin < Spins * Count;)
      Spin = Spin + 1;
    freeze(F, Count);
    return PreservedAnalyses::none();
  }
};

struct Quiet : PassInfoMixin<Quiet> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    freeze(F, 7);
    return PreservedAnalyses::all();
  }
};

// `clone`. Its class is named as LLVM's adaptors are.
struct CloningPassAdaptor : PassInfoMixin<CloningPassAdaptor> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    ValueToValueMapTy Values;
    if (!F.getName().contains('.'))
      CloneFunction(&F, Values);
    return PreservedAnalyses::none();
  }
};

// `break`
struct Breaker : PassInfoMixin<Breaker> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (F.getName() != "f")
      return PreservedAnalyses::all();
    F.getEntryBlock().getTerminator()->eraseFromParent();
    return PreservedAnalyses::none();
  }
};

static bool parse(StringRef Text, FunctionPassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
  unsigned Count;
  if (Text == "fib")
    Passes.addPass(Quiet());
  else if (Text == "break")
    Passes.addPass(Breaker());
  else if (Text == "clone")
    Passes.addPass(CloningPassAdaptor());
  else if (Text.consume_front("pad<") && !Text.consumeInteger(10, Count))
    Passes.addPass(Filler{{}, Count});
  else
    return false;
  return true;
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "own", "1",
          [](PassBuilder &Builder) { Builder.registerPipelineParsingCallback(parse); }};
}
