// A pass for docs/pass-authors.md: `twins` replaces an instruction by an identical one that dominates it.
// As it stands it is slow. With -DFAST it gives the same IR in far less time.

#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;

static bool isPure(const Instruction &I) { return isa<BinaryOperator, CastInst, CmpInst, GetElementPtrInst>(I); }

// Of several twins, the one that dominates the others. It stays out of line, so that a profile can name it.
__attribute__((noinline)) static Instruction *findTwin(Instruction &I, const DominatorTree &Tree) {
  Instruction *Best = nullptr;
  auto consider = [&](Instruction *Other) {
    if (Other && Other != &I && Other->isIdenticalTo(&I) && Tree.dominates(Other, Best ? Best : &I))
      Best = Other;
  };
#ifdef FAST
  // A twin has the same operands, so it is among the users of any of them.
  for (Value *Operand : I.operands())
    if (!isa<Constant>(Operand)) {
      for (User *Other : Operand->users())
        consider(dyn_cast<Instruction>(Other));
      return Best;
    }
#endif
  for (Instruction &Other : instructions(*I.getFunction()))
    consider(&Other);
  return Best;
}

struct TwinsPass : PassInfoMixin<TwinsPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    const DominatorTree &Tree = Analyses.getResult<DominatorTreeAnalysis>(F);
    bool Changed = false;
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (Instruction *Twin = isPure(I) && Tree.isReachableFromEntry(I.getParent()) ? findTwin(I, Tree) : nullptr) {
        I.replaceAllUsesWith(Twin);
        I.eraseFromParent();
        Changed = true;
      }
    return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "twins", "1", [](PassBuilder &Builder) {
            Builder.registerPipelineParsingCallback(
                [](StringRef Name, FunctionPassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
                  if (Name == "twins")
                    Passes.addPass(TwinsPass());
                  return Name == "twins";
                });
          }};
}
