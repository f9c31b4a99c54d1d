// Measures a function for `passtat investigate`, which judges what is odd. Each line has a feature's
// name, its figure, a line number, a word of detail and a file, with tabs between them.

#include "opcodes.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include <map>
#include <string>

using namespace llvm;
using namespace passtat;

namespace {

struct Feature {
  uint64_t Figure = 0;
  const DILocation *At = nullptr;
  StringRef Detail;
};

// The place in the function itself, whatever was inlined there. A generated function has no lines,
// but what it called has.
const DILocation *placeOf(const Instruction &I) {
  const DILocation *Outermost = nullptr;
  for (const DILocation *At = I.getDebugLoc().get(); At; At = At->getInlinedAt())
    Outermost = At->getLine() ? At : Outermost;
  return Outermost;
}

const DILocation *placeOf(const BasicBlock &Block) {
  for (const Instruction &I : Block)
    if (const DILocation *At = placeOf(I))
      return At;
  return nullptr;
}

uint64_t bytesIn(Type *T, const DataLayout &Layout) {
  return T->isSized() ? Layout.getTypeAllocSize(T).getKnownMinValue() : 0;
}

class Features {
  std::map<StringRef, Feature> All;
  std::string Text;

public:
  void keepLargest(StringRef Name, uint64_t Figure, const DILocation *At, StringRef Detail = "") {
    if (Feature &Known = All[Name]; Figure > Known.Figure)
      Known = {Figure, At, Detail};
  }

  void count(StringRef Name, const DILocation *At, uint64_t More = 1) {
    Feature &Known = All[Name];
    Known = {Known.Figure + More, Known.At ? Known.At : At, ""};
  }

  void write(StringRef Name, uint64_t Figure, const DIFile *File, unsigned Line, StringRef Detail) {
    Text += Name.str() + '\t' + std::to_string(Figure) + '\t' + std::to_string(Line) + '\t' + Detail.str() + '\t';
    Text += (File ? File->getFilename().str() : "") + '\n';
  }

  void handTo(TakeText Take, void *Context) {
    for (auto &[Name, Known] : All)
      if (Known.Figure)
        write(Name, Known.Figure, Known.At ? Known.At->getFile() : nullptr, Known.At ? Known.At->getLine() : 0,
              Known.Detail);
    Take(Context, bytesOf(Text));
  }
};

// Whether the source asked for the loop to be unrolled or vectorized.
bool hasPragma(const Loop &L) {
  const MDNode *Options = L.getLoopID();
  for (unsigned Index = 1; Options && Index < Options->getNumOperands(); ++Index) {
    auto *Option = dyn_cast_or_null<MDNode>(Options->getOperand(Index));
    auto *Name = Option && Option->getNumOperands() ? dyn_cast_or_null<MDString>(Option->getOperand(0)) : nullptr;
    for (StringRef Asks : {"unroll.full", "unroll.count", "unroll.enable", "vectorize.enable", "interleave.count"})
      if (Name && Name->getString().contains(Asks))
        return true;
  }
  return false;
}

void addInstruction(const Instruction &I, const DataLayout &Layout, Features &Found) {
  const DILocation *At = placeOf(I);
  // getDbgRecordRange refers to a variable of LLVM's, and an older LLVM would refuse to load us.
#if LLVM_AT_LEAST(24)
  Found.count("debug", nullptr, I.getDbgMarker() ? I.getDbgMarker()->StoredDbgRecords.size() : 0);
#elif LLVM_AT_LEAST(19)
  Found.count("debug", nullptr, I.DebugMarker ? I.DebugMarker->StoredDbgRecords.size() : 0);
#endif
  if (isa<DbgInfoIntrinsic>(I))
    return Found.count("debug", nullptr);
  for (const Value *Operand : I.operands()) {
    auto *Cast = dyn_cast<ConstantExpr>(Operand);
    if (auto *Global = dyn_cast<GlobalVariable>(Cast ? Cast->getOperand(0) : Operand))
      Found.keepLargest("used", bytesIn(Global->getValueType(), Layout), nullptr, Global->getName());
  }
  Type *Handled = isa<StoreInst>(I) ? I.getOperand(0)->getType() : I.getType();
  Found.keepLargest("type", bytesIn(Handled, Layout), At, I.getOpcodeName());
  if (Handled->isIntegerTy() && (I.getOpcode() == Instruction::Mul || I.isIntDivRem() || I.isShift())) {
    // Their code grows with the square of the width.
    Found.keepLargest("integer", Handled->getIntegerBitWidth(), At, I.getOpcodeName());
  } else if (auto *Switch = dyn_cast<SwitchInst>(&I)) {
    Found.keepLargest("switch", Switch->getNumCases(), At);
    Found.count("switches", At);
  } else if (auto *Alloca = dyn_cast<AllocaInst>(&I)) {
    Found.keepLargest("alloca", bytesIn(Alloca->getAllocatedType(), Layout), At);
    Found.count("allocas", At);
  } else if (isa<PHINode>(I) || isa<IndirectBrInst>(I)) {
    Found.keepLargest("edges", I.getNumOperands(), placeOf(*I.getParent()));
  } else if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->hasFnAttr(Attribute::AlwaysInline)) {
    Found.count("always-inline", At);
  }
}

} // namespace

extern "C" {

void passtat_shapes(Function *F, TakeText Take, void *Context) {
  Features Found;
  const DataLayout &Layout = F->getParent()->getDataLayout();
  const DILocation *First = nullptr;
  std::map<unsigned, uint64_t> Opcodes;
  uint64_t Size = 0;
  for (const BasicBlock &Block : *F) {
    uint64_t Length = 0;
    for (const Instruction &I : Block) {
      addInstruction(I, Layout, Found);
      if (!isa<DbgInfoIntrinsic>(I))
        ++Length, Found.keepLargest("opcode", ++Opcodes[opcodeOf(I)], nullptr, I.getOpcodeName());
    }
    const DILocation *At = placeOf(Block);
    Found.keepLargest("block", Length, At, is_contained(successors(&Block), &Block) ? "loops" : "");
    Found.count("blocks", nullptr);
    First = First ? First : At;
    Size += Length;
  }
  DominatorTree Dominators(*F);
  LoopInfo Loops(Dominators);
  for (const Loop *L : Loops.getLoopsInPreorder()) {
    Found.count("loops", L->getStartLoc().get());
    Found.keepLargest("depth", L->getLoopDepth(), L->getStartLoc().get());
    Found.keepLargest("pragma", hasPragma(*L), L->getStartLoc().get());
  }
  for (const GlobalVariable &Global : F->getParent()->globals())
    if (Global.hasInitializer())
      Found.keepLargest("global", bytesIn(Global.getValueType(), Layout), nullptr, Global.getName());

  const DISubprogram *Source = F->getSubprogram();
  bool IsWritten = Source && Source->getLine() && !Source->isArtificial();
  bool IsGenerated = Source ? !IsWritten : F->getSection() == ".text.startup";
  Found.write("function", Size, IsWritten ? Source->getFile() : First ? First->getFile() : nullptr,
              IsWritten ? Source->getLine() : First ? First->getLine() : 0, IsGenerated ? "generated" : "");
  Found.handTo(Take, Context);
}

void passtat_shape_of_loop(const Loop *L, TakeText Take, void *Context) {
  Features Found;
  Found.keepLargest("loop", L->getNumBlocks(), L->getStartLoc().get(), hasPragma(*L) ? "pragma" : "");
  Found.handTo(Take, Context);
}

} // extern "C"
