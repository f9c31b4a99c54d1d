// The boundary between the shim and Rust. llvm/abi.rs declares the same types, and the build
// checks that the two agree.
//
// The shim holds no policy: it turns LLVM's C++ callbacks into C calls, and offers what the C API
// lacks or does too slowly.

#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Config/llvm-config.h"

#include <cstddef>
#include <cstdint>

#define LLVM_AT_LEAST(major) (LLVM_VERSION_MAJOR >= (major))

namespace llvm {
class LLVMContext;
class PassBuilder;
class PassInstrumentationCallbacks;
} // namespace llvm

namespace passtat {

constexpr unsigned OpcodeSlots = 72;

struct Bytes {
  const char *Data;
  size_t Size;
};

inline Bytes bytesOf(llvm::StringRef Text) { return {Text.data(), Text.size()}; }

using TakeText = void (*)(void *Context, Bytes Text);

enum class UnitKind : uint32_t { Other, Module, Scc, Function, Loop };

// What a pass runs on.
struct RawUnit {
  UnitKind Kind;
  const void *Pointer;
};

// What the pipeline's builder reveals of the LTO phase.
enum class Hint : uint32_t { PipelineStart, EarlySimplification, Prelink, ThinLto, FullLto, CodeGeneration };

struct Counts {
  uint32_t Opcodes[OpcodeSlots];
  uint32_t Blocks;
  uint32_t DebugIntrinsics;
};

// One instruction.
struct Description {
  const void *Instruction;
  const void *Subprogram;
  const void *InlinedAt;
  int64_t Cost;
  uint32_t Opcode;
  bool HasCost;
  bool HasEffect;
  bool IsEntryAlloca;
};

struct Subprogram {
  Bytes Name;
  Bytes PlainName;
  Bytes Directory;
  Bytes File;
  uint32_t Line;
};

// A call that was inlined.
struct CallSite {
  Subprogram Caller;
  const void *InlinedAt;
};

// A function's layout is a block, then that block's other parts, and so on.
enum class Part : uint32_t { Block, Instruction, Terminator, Successor, Condition };

using Deleted = void (*)(void *Context, uint32_t Token);
using Yielded = void (*)(llvm::LLVMContext *, void *);

// What it takes to read one thread's crash-report stack.
struct StackReader {
  const void *VTable;
  // Where the thread keeps its innermost entry. Null if this LLVM keeps none.
  const void *const volatile *Head;
  Yielded Tell;
  // The module that is being compiled, and the manager that runs on it, as far as they are known.
  const void *Module;
  void *Manager;
};

struct StackTop {
  bool InManager;
  Bytes Pass;
  const void *Function;
};

// A file that clang's preprocessor enters.
struct EnteredFile {
  Bytes Name;
  Bytes Text;
  uint32_t Start;
  uint32_t IncludedAt;
  uint32_t Identity;
  bool IsSystem;
};

struct Entity {
  const void *Declaration;
  uint32_t Location;
};

struct ParserState {
  uint32_t Location;
  uint32_t NextLocation;
  uint32_t Depth;
  uint32_t Copied;
  bool IsGenerating;
  Bytes Name;
};

struct Spelling {
  Bytes Name;
  Bytes Declaration;
};

struct SourcePlace {
  Bytes Name;
  uint32_t File;
  uint32_t Line;
  bool IsSystem;
};

// What Rust may ask of clang's front end. Only Read is safe in a signal handler.
struct ClangQueries {
  ParserState (*Read)(void *Compiler, Entity *Instantiations, uint32_t Room);
  // The text of these two holds until the next call.
  Bytes (*NameOf)(void *Compiler, const void *Declaration);
  Spelling (*Spell)(void *Compiler, const void *Instance);
  void (*CountInstances)(void *Compiler, void (*Tell)(void *Listener, Bytes Template, uint32_t Count), void *Listener);
  SourcePlace (*PlaceOf)(void *Compiler, uint32_t Location);
  void (*DeclarationsAt)(void *Compiler, const uint32_t *Locations, size_t Count, Entity *Found);
  bool (*FindUses)(void *Compiler, void (*Tell)(void *Listener, uint32_t User, uint32_t Provider), void *Listener);
};

struct ClangHooks {
  bool (*Begin)(const ClangQueries *, void *Compiler, Bytes Source, Bytes Output);
  void (*Enter)(const EnteredFile *);
  void (*Skip)(uint32_t Identity);
  void (*Leave)();
  void (*End)(bool HasAst, bool HasErrors);
  bool (*WantsShape)();
  void (*SaveShape)(Bytes Text);
};

// Rust's side. A table, and not symbols, so that two copies of the plugin never call each other.
struct Hooks {
  void (*BeginPass)(void *Context, Bytes Name, RawUnit On);
  void (*EndPass)(void *Context, const void *On, bool Changed);
  void (*BeginAnalysis)(void *Context, Bytes Name, RawUnit On);
  void (*EndAnalysis)(void *Context);
  void (*Invalidated)(void *Context, Bytes Name, RawUnit On, bool IsAfterPass);
  void (*Parsed)(void *Context, Bytes Class, Bytes Text);
  void (*WrappedAnalyses)(void *Context);
  void (*Hinted)(void *Context, Hint What);
  void (*Snapshot)(void *Context, const void *Instance, Bytes Label, RawUnit On);
  void (*Finish)(void *Context);
  void *(*NewContext)();
};

// Has the callbacks report to Rust, and hand the context back when they are destroyed.
void listen(llvm::PassInstrumentationCallbacks &Callbacks, const Hooks *Rust, void *Context);

// Has the builder tell Rust of each pass that a plugin parses.
void listenToParsers(llvm::PassBuilder &Builder, const Hooks *Rust, void *Context);

// Has a manager's analyses report to Rust, if the manager uses these callbacks.
template <typename Manager>
void timeAnalyses(Manager &Analyses, llvm::PassInstrumentationCallbacks *Callbacks, const Hooks *Rust, void *Context);

} // namespace passtat
