// Opcodes as the logs have them.

#pragma once

#include "shim.h"

#include "llvm/IR/Instruction.h"

namespace passtat {

// From LLVM 23 there are two kinds of branch, which are both printed as `br`. They count as one, so
// that a log names each opcode once, and compares with one from an older LLVM.
#if LLVM_AT_LEAST(23)
constexpr unsigned Branch = llvm::Instruction::CondBr;
constexpr unsigned countedAs(unsigned Opcode) { return Opcode == llvm::Instruction::UncondBr ? Branch : Opcode; }
#else
constexpr unsigned Branch = llvm::Instruction::Br;
constexpr unsigned countedAs(unsigned Opcode) { return Opcode; }
#endif

inline unsigned opcodeOf(const llvm::Instruction &I) { return countedAs(I.getOpcode()); }

} // namespace passtat
