// A program that embeds LLVM, and loads the plugin. docs/settings.md has the commands that build it.
// Usage: embed PLUGIN FILE.ll
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

int main(int count, char **words) {
  ExitOnError check("embed: ");
  LLVMContext context;
  SMDiagnostic problem;
  auto module = count == 3 ? parseIRFile(words[2], problem, context) : nullptr;
  if (!module) {
    problem.print("usage: embed PLUGIN FILE.ll", errs());
    return 2;
  }

  // The plugin hears of passes through these, and writes its log when they are destroyed.
  PassInstrumentationCallbacks callbacks;
  PassBuilder builder(nullptr, PipelineTuningOptions(), {}, &callbacks);
  check(PassPlugin::Load(words[1])).registerPassBuilderCallbacks(builder);

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2).run(*module, modules);
}
