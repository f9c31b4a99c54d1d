// For `passtat cost`: a pass that runs a pipeline on fresh clones of the module, each with a log.

#include "units.h"

#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace passtat;

namespace {

struct RepeatPass : RequiredPass<RepeatPass> {
  PassBuilder *Builder;
  const Hooks *Rust;
  unsigned Times;
  std::string Pipeline;

  static StringRef name() { return "passtat-repeat"; }

  PreservedAnalyses run(Module &Original, ModuleAnalysisManager &) {
    for (unsigned Done = 0; Done < Times; ++Done) {
      std::unique_ptr<Module> Clone = CloneModule(Original);
      OptNoneInstrumentation OptNone(false);
      PassInstrumentationCallbacks Callbacks;
      OptNone.registerCallbacks(Callbacks);
      void *Context = Rust->NewContext();
      listen(Callbacks, Rust, Context);
      runOn(*Clone, Callbacks, Context);
    }
    return PreservedAnalyses::all();
  }

  void runOn(Module &Clone, PassInstrumentationCallbacks &Callbacks, void *Context) {
    LoopAnalysisManager Loops;
    FunctionAnalysisManager Functions;
    CGSCCAnalysisManager Sccs;
    ModuleAnalysisManager Modules;
    // The first registration wins, so these passes report to the clone's callbacks.
    auto Instrumentation = [&] { return PassInstrumentationAnalysis(&Callbacks); };
    Loops.registerPass(Instrumentation);
    Functions.registerPass(Instrumentation);
    Sccs.registerPass(Instrumentation);
    Modules.registerPass(Instrumentation);
    Builder->registerLoopAnalyses(Loops);
    Builder->registerFunctionAnalyses(Functions);
    Builder->registerCGSCCAnalyses(Sccs);
    Builder->registerModuleAnalyses(Modules);
    Builder->crossRegisterProxies(Loops, Functions, Sccs, Modules);
    timeAnalyses(Loops, &Callbacks, Rust, Context);
    timeAnalyses(Functions, &Callbacks, Rust, Context);
    timeAnalyses(Sccs, &Callbacks, Rust, Context);
    timeAnalyses(Modules, &Callbacks, Rust, Context);
    ModulePassManager Passes;
    if (!errorToBool(Builder->parsePassPipeline(Passes, Pipeline)))
      Passes.run(Clone, Modules);
  }
};

} // namespace

extern "C" void passtat_offer_repeat(PassBuilder *Builder, const Hooks *Rust, unsigned Times, Bytes Pipeline) {
  RepeatPass Pass{{}, Builder, Rust, Times, {Pipeline.Data, Pipeline.Size}};
  Builder->registerPipelineParsingCallback(
      [=](StringRef Text, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Text == RepeatPass::name())
          Passes.addPass(RepeatPass(Pass));
        return Text == RepeatPass::name();
      });
}
