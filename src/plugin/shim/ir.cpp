// Reads the IR where the C API can't, or takes three times as long.

#include "opcodes.h"
#include "reveal.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Support/MemoryBuffer.h"

#include <array>
#include <deque>
#include <utility>

using namespace llvm;
using namespace passtat;

static_assert(Instruction::OtherOpsEnd <= OpcodeSlots, "this LLVM has more opcodes than fit");

namespace passtat {

// The build writes this from llvm/abi.rs.
#include "layout.inc"

auto &hidden(Module &);
template struct Reveal<Module, &Module::OwnedMemoryBuffer>;

} // namespace passtat

namespace {

// Newer LLVMs have none, and the test would cost a look at every callee.
bool isDebugIntrinsic(const Instruction &I) { return !LLVM_AT_LEAST(22) && isa<DbgInfoIntrinsic>(I); }

// GCC would test each node of a list for null, which nearly doubles the cost of a count.
template <typename Iterator> const auto &at(Iterator Place) {
  if (!Place.getNodePtr())
    __builtin_unreachable();
  return *Place;
}

// The opcode lies just before the links, and maybe in another cache line.
void prefetch(BasicBlock::const_iterator Place) {
  auto *Links = reinterpret_cast<const char *>(Place.getNodePtr());
  __builtin_prefetch(Links - sizeof(User));
  __builtin_prefetch(Links + sizeof(void *));
}

struct Counter {
  Counts *Out;
  uint32_t Blocks = 0;
  uint32_t DebugIntrinsics = 0;

  void add(const Instruction &I) {
    // This is getOpcode, at a width that lets the subtraction join the address.
    ++Out->Opcodes[size_t(I.getValueID()) - Value::InstructionVal];
    DebugIntrinsics += isDebugIntrinsic(I);
  }

  void finish() {
#if LLVM_AT_LEAST(23)
    Out->Opcodes[Branch] += std::exchange(Out->Opcodes[Instruction::UncondBr], 0);
#endif
    Out->Opcodes[Instruction::Call] -= DebugIntrinsics;
    Out->Blocks = Blocks;
    Out->DebugIntrinsics = DebugIntrinsics;
  }
};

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
  // A deque works its size out each time.
  uint32_t Count = 0;
};

// A module is no value, so no handle can watch it. But it can own a buffer, which it never reads, and
// destroys with itself.
struct ModuleWatch final : MemoryBuffer {
  std::unique_ptr<MemoryBuffer> Displaced;
  Deleted Tell;
  void *Context;

  ModuleWatch(std::unique_ptr<MemoryBuffer> Displaced, Deleted Tell, void *Context)
      : Displaced(std::move(Displaced)), Tell(Tell), Context(Context) {}
  ~ModuleWatch() override { Tell(Context, 0); }
  BufferKind getBufferKind() const override { return MemoryBuffer_Malloc; }
};

} // namespace

extern "C" {

// The counts start at zero.
void passtat_count(const Function *F, Counts *Out) {
  Counter Total{Out};
  for (auto Block = F->begin(); Block != F->end(); ++Block, ++Total.Blocks)
    for (auto Next = at(Block).begin(); Next != at(Block).end(); ++Next)
      Total.add(at(Next));
  Total.finish();
}

// As passtat_count, for IR that has left the caches. It walks several blocks at once, so that the
// waits for memory overlap.
void passtat_count_cold(const Function *F, Counts *Out) {
  struct Walk {
    BasicBlock::const_iterator Next, End;
  };
  std::array<Walk, 12> Walks;
  size_t Walking = 0;
  Counter Total{Out};
  for (auto Block = F->begin(); Block != F->end() || Walking;) {
    for (size_t Index = 0; Index < Walking;) {
      Walk &W = Walks[Index];
      if (W.Next == W.End) {
        W = Walks[--Walking];
        continue;
      }
      Total.add(at(W.Next));
      prefetch(++W.Next);
      ++Index;
    }
    if (Block != F->end() && Walking < Walks.size()) {
      Walks[Walking++] = {at(Block).begin(), at(Block).end()};
      prefetch(at(Block).begin());
      ++Block, ++Total.Blocks;
      __builtin_prefetch(reinterpret_cast<const char *>(Block.getNodePtr()));
      __builtin_prefetch(reinterpret_cast<const char *>(Block.getNodePtr()) + 32);
    }
  }
  Total.finish();
}

// 0 for a debug intrinsic.
uint32_t passtat_opcode(const Instruction *I) { return isDebugIntrinsic(*I) ? 0 : opcodeOf(*I); }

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
              Opcode != Instruction::UserOp2 && countedAs(Opcode) == Opcode;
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
  while (W.Count <= Token)
    W.Watches.emplace_back(W.Tell, W.Context, W.Count++);
  W.Watches[Token].setValPtr(Watched);
}

// Null once the value is deleted.
Value *passtat_watched(void *Opaque, uint32_t Token) {
  Watcher &W = *static_cast<Watcher *>(Opaque);
  return Token < W.Count ? static_cast<Value *>(W.Watches[Token]) : nullptr;
}

void passtat_watch_module(Module *M, Deleted Tell, void *Context) {
  hidden(*M) = std::make_unique<ModuleWatch>(std::move(hidden(*M)), Tell, Context);
}

} // extern "C"
