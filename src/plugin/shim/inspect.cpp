// Reads what the statistics that are off by default need. Nothing here changes the host's module.

#include "opcodes.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ValueMap.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SHA256.h"

#include <map>

using namespace llvm;
using namespace passtat;

namespace {

struct IgnoreReplacement : ValueMapConfig<const Value *> {
  enum { FollowRAUW = false };
};

struct Inspector {
  PassInstrumentationCallbacks *Callbacks;
  // Our own, so that the host's cache of analyses stays as it would be without us.
  std::unique_ptr<FunctionAnalysisManager> Analyses;
  // A deleted value leaves the map, so one that gets its address gets another number.
  ValueMap<const Value *, uint32_t, IgnoreReplacement> Serials;
  uint32_t LastSerial = 0;

  uint32_t serialOf(const Value *V) {
    uint32_t &Serial = Serials[V];
    return Serial ? Serial : Serial = ++LastSerial;
  }
};

int64_t valueOf(InstructionCost Cost) {
#if LLVM_AT_LEAST(21)
  return Cost.getValue();
#else
  return *Cost.getValue();
#endif
}

// The one successor that a branch on a constant takes.
const BasicBlock *certainSuccessor(const Instruction *Terminator) {
  auto *Known = Terminator->getNumOperands() ? dyn_cast<ConstantInt>(Terminator->getOperand(0)) : nullptr;
  if (Known && opcodeOf(*Terminator) == Branch)
    return Terminator->getSuccessor(Known->isZero());
  auto *Switch = dyn_cast<SwitchInst>(Terminator);
  return Known && Switch ? Switch->findCaseValue(Known)->getCaseSuccessor() : nullptr;
}

void print(const Module &M, bool KeepUseOrder, TakeText Take, void *Context) {
  std::string Text;
  raw_string_ostream Out(Text);
  M.print(Out, nullptr, KeepUseOrder);
  Take(Context, bytesOf(Out.str()));
}

} // namespace

extern "C" {

void *passtat_inspector_new(PassBuilder *Builder, bool Costs) {
  auto *New = new Inspector();
  New->Callbacks = Builder->getPassInstrumentationCallbacks();
  if (Costs) {
    New->Analyses = std::make_unique<FunctionAnalysisManager>();
    // The first registration wins, and this one tells no callback of our analyses.
    New->Analyses->registerPass([] { return PassInstrumentationAnalysis(); });
    Builder->registerFunctionAnalyses(*New->Analyses);
  }
  return New;
}

void passtat_inspector_free(Inspector *Old) { delete Old; }

void passtat_describe(Inspector *From, Function *F, bool Costs, void (*Take)(void *, const Description *),
                      void *Context) {
  auto *Target = Costs && From->Analyses ? &From->Analyses->getResult<TargetIRAnalysis>(*F) : nullptr;
  for (const BasicBlock &Block : *F)
    for (const Instruction &I : Block) {
      if (isa<DbgInfoIntrinsic>(I))
        continue;
      InstructionCost Cost = Target ? Target->getInstructionCost(&I, TargetTransformInfo::TCK_CodeSize) : 0;
      const DILocation *Location = I.getDebugLoc().get();
      Description Described{&I,
                            Location ? Location->getScope()->getSubprogram() : nullptr,
                            Location ? Location->getInlinedAt() : nullptr,
                            Cost.isValid() ? valueOf(Cost) : 0,
                            opcodeOf(I),
                            Cost.isValid(),
                            I.mayHaveSideEffects() || I.isTerminator() || I.isEHPad(),
                            isa<AllocaInst>(I) && &Block == &F->front()};
      Take(Context, &Described);
    }
  if (Target)
    From->Analyses->clear();
}

void passtat_types(const Function *F, void (*Take)(void *, Bytes Opcode, Bytes Type, Bytes Intrinsic, uint32_t Count),
                   void *Context) {
  std::map<std::tuple<unsigned, Type *, Intrinsic::ID>, uint32_t> Counts;
  for (const BasicBlock &Block : *F)
    for (const Instruction &I : Block) {
      if (isa<DbgInfoIntrinsic>(I))
        continue;
      bool IsOfItsOperand = isa<StoreInst, CmpInst, ReturnInst>(I) && I.getNumOperands();
      auto *Call = dyn_cast<CallBase>(&I);
      ++Counts[{opcodeOf(I), IsOfItsOperand ? I.getOperand(0)->getType() : I.getType(),
                Call ? Call->getIntrinsicID() : Intrinsic::not_intrinsic}];
    }
  for (auto &[Key, Count] : Counts) {
    auto [Opcode, Of, Called] = Key;
    std::string Text;
    raw_string_ostream Out(Text);
    Of->print(Out, false, true);
    Take(Context, bytesOf(Instruction::getOpcodeName(Opcode)), bytesOf(Out.str()),
         bytesOf(Called ? Intrinsic::getBaseName(Called) : ""), Count);
  }
}

Subprogram passtat_subprogram(const DISubprogram *Of) {
  StringRef Name = Of->getLinkageName().empty() ? Of->getName() : Of->getLinkageName();
  return {bytesOf(Name), bytesOf(Of->getName()), bytesOf(Of->getDirectory()), bytesOf(Of->getFilename()), Of->getLine()};
}

CallSite passtat_call_site(const DILocation *Of) {
  Subprogram Caller = passtat_subprogram(Of->getScope()->getSubprogram());
  return {{Caller.Name, Caller.PlainName, bytesOf(Of->getDirectory()), bytesOf(Of->getFilename()), Of->getLine()},
          Of->getInlinedAt()};
}

void passtat_lay_out(Inspector *From, const Function *F, void (*Take)(void *, Part, uint32_t, uint32_t),
                     void *Context) {
  for (const BasicBlock &Block : *F) {
    Take(Context, Part::Block, From->serialOf(&Block), 0);
    for (const Instruction &I : Block)
      if (!isa<DbgInfoIntrinsic>(I) && !isa<PHINode>(I))
        Take(Context, I.isTerminator() ? Part::Terminator : Part::Instruction, From->serialOf(&I), opcodeOf(I));
    const Instruction *Terminator = Block.empty() || !Block.back().isTerminator() ? nullptr : &Block.back();
    if (!Terminator)
      continue;
    const BasicBlock *Certain = certainSuccessor(Terminator);
    for (unsigned Index = 0; Index < Terminator->getNumSuccessors(); ++Index)
      if (!Certain || Certain == Terminator->getSuccessor(Index))
        Take(Context, Part::Successor, From->serialOf(Terminator->getSuccessor(Index)), 0);
    if (Terminator->getNumSuccessors() > 1 && isa<Instruction>(Terminator->getOperand(0)))
      Take(Context, Part::Condition, From->serialOf(Terminator->getOperand(0)), 0);
  }
}

Bytes passtat_pipeline_name(Inspector *From, Bytes Class) {
  return bytesOf(From->Callbacks->getPassNameForClassName({Class.Data, Class.Size}));
}

void passtat_print(const Module *M, TakeText Take, void *Context) { print(*M, true, Take, Context); }

// Prints a copy with no debug information and no local names. The copy has a context of its own,
// which keeps the host's constants and types as they were. Prints nothing if that fails.
void passtat_print_bare(const Module *M, TakeText Take, void *Context) {
  SmallVector<char, 0> Bitcode;
  raw_svector_ostream Out(Bitcode);
  WriteBitcodeToFile(*M, Out);
  LLVMContext Scratch;
  Scratch.setDiscardValueNames(true);
  auto Copy = parseBitcodeFile(MemoryBufferRef(Out.str(), ""), Scratch);
  if (!Copy)
    return consumeError(Copy.takeError());
  StripDebugInfo(**Copy);
  // A type with no name would be printed like a local.
  for (StructType *Type : (*Copy)->getIdentifiedStructTypes())
    if (!Type->hasName())
      Type->setName("unnamed");
  print(**Copy, false, Take, Context);
}

void passtat_sha256(Bytes Of, uint8_t *Out) {
  auto Hash = SHA256::hash({reinterpret_cast<const uint8_t *>(Of.Data), Of.Size});
  std::copy(Hash.begin(), Hash.end(), Out);
}

} // extern "C"
