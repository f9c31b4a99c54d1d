// Tells Rust when an analysis is computed.
//
// LLVM's callbacks for that allocate twice for each run, which comes to 0.3% of a C++ compile. So
// each analysis gets a wrapper instead, which passes everything on.

#include "reveal.h"
#include "units.h"

#include "llvm/Passes/PassBuilder.h"

#if !LLVM_AT_LEAST(24)

using namespace llvm;
using namespace passtat;

namespace passtat {

auto &hidden(ModuleAnalysisManager &);
auto &hidden(CGSCCAnalysisManager &);
auto &hidden(FunctionAnalysisManager &);
auto &hidden(LoopAnalysisManager &);
auto &hidden(PassInstrumentationAnalysis &);

template struct Reveal<ModuleAnalysisManager, &ModuleAnalysisManager::AnalysisPasses>;
template struct Reveal<CGSCCAnalysisManager, &CGSCCAnalysisManager::AnalysisPasses>;
template struct Reveal<FunctionAnalysisManager, &FunctionAnalysisManager::AnalysisPasses>;
template struct Reveal<LoopAnalysisManager, &LoopAnalysisManager::AnalysisPasses>;
template struct Reveal<PassInstrumentationAnalysis, &PassInstrumentationAnalysis::Callbacks>;

} // namespace passtat

namespace {

// The parameters of these templates differ between LLVM's versions.
template <typename IRUnit, typename... Rest>
PassInstrumentationCallbacks *callbacksOf(detail::AnalysisPassConcept<IRUnit, Rest...> &Analysis) {
  using Model = detail::AnalysisPassModel<IRUnit, PassInstrumentationAnalysis, Rest...>;
  return hidden(static_cast<Model &>(Analysis).Pass);
}

template <typename Signature> struct Wrappers;

template <typename Result, typename Concept, typename IRUnit, typename Manager, typename... Extra>
struct Wrappers<Result (Concept::*)(IRUnit &, Manager &, Extra...)> {
  struct Wrapper : Concept {
    std::unique_ptr<Concept> Inner;
    const Hooks *Rust;
    void *Context;

    Wrapper(std::unique_ptr<Concept> Inner, const Hooks *Rust, void *Context)
        : Inner(std::move(Inner)), Rust(Rust), Context(Context) {}
    StringRef name() const override { return Inner->name(); }
  };

  struct Timed final : Wrapper {
    using Wrapper::Wrapper;
    const Bytes Name = bytesOf(this->Inner->name());

    Result run(IRUnit &IR, Manager &Analyses, Extra... Arguments) override {
      this->Rust->BeginAnalysis(this->Context, Name, unitOf(IR));
      Result Computed = this->Inner->run(IR, Analyses, Arguments...);
      this->Rust->EndAnalysis(this->Context);
      return Computed;
    }
  };

  // Wraps PassInstrumentationAnalysis, which runs first on each unit and is not timed. So it meets
  // the analyses that the host or another plugin registers after our turn. It misses one run if such
  // an analysis is the very first that its manager is asked for.
  struct LateAnalysisWrapper final : Wrapper {
    using Wrapper::Wrapper;
    DenseSet<AnalysisKey *> Wrapped{PassInstrumentationAnalysis::ID()};

    void wrapTheRest(Manager &Analyses) {
      auto &Table = hidden(Analyses);
      if (Table.size() == Wrapped.size())
        return;
      for (auto &[Key, Analysis] : Table)
        if (Wrapped.insert(Key).second)
          Analysis = std::make_unique<Timed>(std::move(Analysis), this->Rust, this->Context);
    }

    Result run(IRUnit &IR, Manager &Analyses, Extra... Arguments) override {
      wrapTheRest(Analyses);
      return this->Inner->run(IR, Analyses, Arguments...);
    }
  };
};

} // namespace

template <typename Manager>
void passtat::timeAnalyses(Manager &Analyses, PassInstrumentationCallbacks *Callbacks, const Hooks *Rust,
                           void *Context) {
  auto Entry = hidden(Analyses).find(PassInstrumentationAnalysis::ID());
  if (Entry == hidden(Analyses).end())
    return;
  auto &Instrumentation = Entry->second;
  using Concept = std::remove_reference_t<decltype(*Instrumentation)>;
  using LateAnalysisWrapper = typename Wrappers<decltype(&Concept::run)>::LateAnalysisWrapper;
  auto New = std::make_unique<LateAnalysisWrapper>(nullptr, Rust, Context);
  // A host may register its analyses twice. With no RTTI, a class is known by its vtable.
  if (!std::memcmp(static_cast<void *>(&*Instrumentation), static_cast<void *>(&*New), sizeof(void *)))
    return;
  // A manager that reports elsewhere is not of this pipeline, and may outlive our context.
  if (callbacksOf(*Instrumentation) != Callbacks)
    return;
  New->Inner = std::move(Instrumentation);
  New->wrapTheRest(Analyses);
  Instrumentation = std::move(New);
  Rust->WrappedAnalyses(Context);
}

template void passtat::timeAnalyses(ModuleAnalysisManager &, PassInstrumentationCallbacks *, const Hooks *, void *);
template void passtat::timeAnalyses(CGSCCAnalysisManager &, PassInstrumentationCallbacks *, const Hooks *, void *);
template void passtat::timeAnalyses(FunctionAnalysisManager &, PassInstrumentationCallbacks *, const Hooks *, void *);
template void passtat::timeAnalyses(LoopAnalysisManager &, PassInstrumentationCallbacks *, const Hooks *, void *);

#endif
