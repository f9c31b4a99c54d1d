// What a pass or analysis runs on, as Rust takes it.

#pragma once

#include "shim.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Module.h"

namespace passtat {

inline RawUnit unitOf(const llvm::Module &M) { return {UnitKind::Module, &M}; }
inline RawUnit unitOf(const llvm::LazyCallGraph::SCC &C) { return {UnitKind::Scc, &C}; }
inline RawUnit unitOf(const llvm::Function &F) { return {UnitKind::Function, &F}; }
inline RawUnit unitOf(const llvm::Loop &L) { return {UnitKind::Loop, &L}; }

} // namespace passtat
