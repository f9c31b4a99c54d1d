// Reads the IR where the C API can't, or takes three times as long.

#include "shim.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ValueHandle.h"

#include <deque>

using namespace llvm;
using namespace passtat;

static_assert(Instruction::OtherOpsEnd <= OpcodeSlots, "this LLVM has more opcodes than fit");

namespace {

// Newer LLVMs have none, and the test would cost a look at every callee.
bool isDebugIntrinsic(const Instruction &I) { return !LLVM_AT_LEAST(22) && isa<DbgInfoIntrinsic>(I); }

using Deleted = void (*)(void *Context, uint32_t Token);

// Tells Rust when a value is deleted, which is before its address can be reused.
class Watch final : public CallbackVH {
  Deleted Tell;
  void *Context;
  uint32_t Token;

  void deleted() override {
    setValPtr(nullptr);
    Tell(Context, Token);
  }

public:
  Watch(Deleted Tell, void *Context, uint32_t Token) : Tell(Tell), Context(Context), Token(Token) {}
  using CallbackVH::setValPtr;
};

struct Watcher {
  Deleted Tell;
  void *Context;
  // A handle is linked to its value by address, and a deque never moves it.
  std::deque<Watch> Watches;
};

} // namespace

extern "C" {

// The counts start at zero.
void passtat_count(const Function *F, Counts *Out) {
  for (const BasicBlock &Block : *F) {
    ++Out->Blocks;
    for (const Instruction &I : Block) {
      ++Out->Opcodes[I.getOpcode()];
      if (isDebugIntrinsic(I))
        ++Out->DebugIntrinsics;
    }
  }
  Out->Opcodes[Instruction::Call] -= Out->DebugIntrinsics;
}

// 0 for a debug intrinsic.
uint32_t passtat_opcode(const Instruction *I) { return isDebugIntrinsic(*I) ? 0 : I->getOpcode(); }

const Function *passtat_function_of_loop(const Loop *L) { return L->getHeader()->getParent(); }

// The loop's blocks, those that it leads to, and the heads and latches of the loops around it.
void passtat_blocks_around(const Loop *L, void (*Take)(void *, const BasicBlock *), void *Context) {
  for (const BasicBlock *Block : L->blocks()) {
    Take(Context, Block);
    for (const BasicBlock *Next : successors(Block))
      Take(Context, Next);
  }
  for (; L; L = L->getParentLoop()) {
    Take(Context, L->getHeader());
    for (const BasicBlock *Before : predecessors(L->getHeader()))
      Take(Context, Before);
  }
}

// Null for a number that is no opcode.
const char *passtat_opcode_name(uint32_t Opcode) {
  bool Real = Opcode > 0 && Opcode < Instruction::OtherOpsEnd && Opcode != Instruction::UserOp1 &&
              Opcode != Instruction::UserOp2;
  return Real ? Instruction::getOpcodeName(Opcode) : nullptr;
}

// Null past the last member.
const Function *passtat_scc_member(const LazyCallGraph::SCC *C, size_t Index) {
  return Index < size_t(C->size()) ? &(C->begin() + Index)->getFunction() : nullptr;
}

void *passtat_watcher_new(Deleted Tell, void *Context) { return new Watcher{Tell, Context, {}}; }

void passtat_watcher_free(void *Opaque) { delete static_cast<Watcher *>(Opaque); }

// Tokens are small numbers. Each watches one value, or none.
void passtat_watch(void *Opaque, uint32_t Token, Value *Watched) {
  Watcher &W = *static_cast<Watcher *>(Opaque);
  while (W.Watches.size() <= Token)
    W.Watches.emplace_back(W.Tell, W.Context, W.Watches.size());
  W.Watches[Token].setValPtr(Watched);
}

} // extern "C"
