// Finds out how the passes of a pipeline are spelt in -passes, which no callback tells.

#include "reveal.h"
#include "shim.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/PrettyStackTrace.h"

using namespace llvm;
using namespace passtat;

namespace passtat {

struct OfNests;

auto &hidden(PassBuilder &, ModulePassManager *);
auto &hidden(PassBuilder &, CGSCCPassManager *);
auto &hidden(PassBuilder &, FunctionPassManager *);
auto &hidden(PassBuilder &, LoopPassManager *);
auto &hidden(ModulePassManager &);
auto &hidden(CGSCCPassManager &);
auto &hidden(FunctionPassManager &);
auto &hidden(LoopPassManager &);
auto &hidden(LoopPassManager &, OfNests *);

template struct Reveal<PassBuilder, &PassBuilder::ModulePipelineParsingCallbacks, ModulePassManager *>;
template struct Reveal<PassBuilder, &PassBuilder::CGSCCPipelineParsingCallbacks, CGSCCPassManager *>;
template struct Reveal<PassBuilder, &PassBuilder::FunctionPipelineParsingCallbacks, FunctionPassManager *>;
template struct Reveal<PassBuilder, &PassBuilder::LoopPipelineParsingCallbacks, LoopPassManager *>;
template struct Reveal<ModulePassManager, &ModulePassManager::Passes>;
template struct Reveal<CGSCCPassManager, &CGSCCPassManager::Passes>;
template struct Reveal<FunctionPassManager, &FunctionPassManager::Passes>;
template struct Reveal<LoopPassManager, &LoopPassManager::LoopPasses>;
template struct Reveal<LoopPassManager, &LoopPassManager::LoopNestPasses, OfNests *>;

} // namespace passtat

namespace {

// Runs Parse, and gives the class of the pass that it added to the list, if it added just one.
template <typename List> StringRef addedTo(List &Passes, function_ref<void()> Parse) {
  size_t Before = Passes.size();
  Parse();
  return Passes.size() == Before + 1 ? Passes.back()->name() : "";
}

template <typename Manager> StringRef addedBy(Manager &Passes, function_ref<void()> Parse) {
  return addedTo(hidden(Passes), Parse);
}

StringRef addedBy(LoopPassManager &Passes, function_ref<void()> Parse) {
  StringRef OnLoops;
  StringRef OnNests =
      addedTo(hidden(Passes, static_cast<OfNests *>(nullptr)), [&] { OnLoops = addedTo(hidden(Passes), Parse); });
  return OnLoops.empty() ? OnNests : OnLoops;
}

template <typename Manager> void wrapParsers(PassBuilder &Builder, const Hooks *Rust, void *Context) {
  for (auto &Parser : hidden(Builder, static_cast<Manager *>(nullptr)))
    Parser = [=, Inner = std::move(Parser)](StringRef Text, Manager &Passes,
                                            ArrayRef<PassBuilder::PipelineElement> Nested) {
      bool IsParsed = false;
      StringRef Class = addedBy(Passes, [&] { IsParsed = Inner(Text, Passes, Nested); });
      if (IsParsed && !Class.empty() && Nested.empty())
        Rust->Parsed(Context, bytesOf(Class), bytesOf(Text));
      return IsParsed;
    };
}

} // namespace

// A host registers its analyses after all plugins, and before it parses.
void passtat::listenToParsers(PassBuilder &Builder, const Hooks *Rust, void *Context) {
  Builder.registerAnalysisRegistrationCallback(
      [=, Builder = &Builder, IsDone = false](ModuleAnalysisManager &) mutable {
        if (std::exchange(IsDone, true))
          return;
        wrapParsers<ModulePassManager>(*Builder, Rust, Context);
        wrapParsers<CGSCCPassManager>(*Builder, Rust, Context);
        wrapParsers<FunctionPassManager>(*Builder, Rust, Context);
        wrapParsers<LoopPassManager>(*Builder, Rust, Context);
      });
}

// The innermost entry of the crash-report stack. With Take, also what it would print: from LLVM 19,
// the entry of a manager of modules or functions has the text of the pass that is running.
extern "C" const void *passtat_crash_entry(TakeText Take, void *Context) {
  auto *Entry = static_cast<const PrettyStackTraceEntry *>(SavePrettyStackState());
  if (Entry && Take) {
    std::string Text;
    raw_string_ostream Out(Text);
    Entry->print(Out);
    Take(Context, bytesOf(Out.str()));
  }
  return Entry;
}
