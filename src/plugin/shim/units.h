// What a pass or analysis runs on, as Rust takes it.

#pragma once

#include "shim.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"

namespace passtat {

// The base of our own passes, which nothing may skip.
#if LLVM_AT_LEAST(24)
template <typename Pass> using RequiredPass = llvm::RequiredPassInfoMixin<Pass>;
#else
template <typename Pass> struct RequiredPass : llvm::PassInfoMixin<Pass> {
  static bool isRequired() { return true; }
};
#endif

inline RawUnit unitOf(const llvm::Module &M) { return {UnitKind::Module, &M}; }
inline RawUnit unitOf(const llvm::LazyCallGraph::SCC &C) { return {UnitKind::Scc, &C}; }
inline RawUnit unitOf(const llvm::Function &F) { return {UnitKind::Function, &F}; }
inline RawUnit unitOf(const llvm::Loop &L) { return {UnitKind::Loop, &L}; }

} // namespace passtat
