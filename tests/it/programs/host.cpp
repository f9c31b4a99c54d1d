// host PLUGIN FILE...: optimizes each file on a thread of its own, all through one PassBuilder, and
// frees each module and its context before the builder's callbacks.

#include "llvm/IRReader/IRReader.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/SourceMgr.h"

#include <thread>

static void optimize(llvm::PassBuilder &Builder, const char *File) {
  llvm::LLVMContext Context;
  llvm::SMDiagnostic Problem;
  auto Module = llvm::parseIRFile(File, Problem, Context);
  llvm::LoopAnalysisManager Loops;
  llvm::FunctionAnalysisManager Functions;
  llvm::CGSCCAnalysisManager Sccs;
  llvm::ModuleAnalysisManager Modules;
  Builder.registerLoopAnalyses(Loops);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerCGSCCAnalyses(Sccs);
  Builder.registerModuleAnalyses(Modules);
  Builder.crossRegisterProxies(Loops, Functions, Sccs, Modules);
  llvm::ModulePassManager Passes;
  llvm::cantFail(Builder.parsePassPipeline(Passes, "function(instsimplify),globaldce"));
  Passes.run(*Module, Modules);
}

int main(int Count, char **Words) {
  llvm::PassInstrumentationCallbacks Callbacks;
  llvm::PassBuilder Builder(nullptr, {}, {}, &Callbacks);
  llvm::cantFail(llvm::PassPlugin::Load(Words[1])).registerPassBuilderCallbacks(Builder);
  for (int Index = 2; Index < Count; ++Index)
    std::thread(optimize, std::ref(Builder), Words[Index]).join();
}
