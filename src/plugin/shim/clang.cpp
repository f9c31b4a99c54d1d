// Sees into clang's front end. It is a library of its own, since one with clang's symbols in it won't
// load into opt, lld or rustc. It changes nothing that clang would write.

#include "reveal.h"
#include "shim.h"
#include "source_shape.h"
#include "spellings.h"
#include "uses.h"

#include "clang/AST/ASTMutationListener.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Parse/Parser.h"
#include "clang/Sema/SemaConsumer.h"

#include <atomic>
#include <cstring>

using namespace clang;
using namespace passtat;

namespace passtat {

auto &hidden(Parser &);
template struct Reveal<Parser, &Parser::PrevTokLocation>;

} // namespace passtat

namespace {

const ClangHooks *Rust;

// Twice the usual limit on the depth of instantiations.
constexpr size_t StackRoom = 2048;

class IncludeListener final : public PPCallbacks {
  SourceManager &Sources;

  void FileChanged(SourceLocation Location, FileChangeReason Reason, SrcMgr::CharacteristicKind Kind, FileID) override {
    FileID File = Sources.getFileID(Location);
    // Line markers enter and leave files too, in the middle of one.
    if (Reason == EnterFile && Location == Sources.getLocForStartOfFile(File)) {
      auto Entry = Sources.getFileEntryRefForID(File);
      EnteredFile Entered{bytesOf(Entry ? Entry->getName() : ""), bytesOf(Sources.getBufferData(File)),
                          Location.getRawEncoding(), Sources.getExpansionLoc(Sources.getIncludeLoc(File)).getRawEncoding(),
                          Entry ? identityOf(*Entry) : 0, SrcMgr::isSystem(Kind)};
      Open.push_back(File);
      Rust->Enter(&Entered);
    } else if (Reason == ExitFile && Open.size() > 1 && Open.back() != File) {
      Open.pop_back();
      Rust->Leave();
    }
  }

  void FileSkipped(const FileEntryRef &File, const Token &, SrcMgr::CharacteristicKind) override {
    Rust->Skip(identityOf(File));
  }

  static uint32_t identityOf(FileEntryRef File) { return File.getUID() + 1; }

  std::vector<FileID> Open;

public:
  IncludeListener(SourceManager &Sources) : Sources(Sources) {}
};

class Watcher final : public SemaConsumer, ASTMutationListener {
  CompilerInstance &Compiler;
  // Set while a signal handler may read them.
  std::atomic<Sema *> Analyzer{nullptr};
  const void *Stack = nullptr;
  // The parser stands still while IR is generated for the declaration that it has just ended.
  std::atomic<uint32_t> GeneratingAt{0};
  bool HasEnded = false;
  std::string Name, Declaration;
  // For each pattern, one of its instances and how many there are.
  llvm::MapVector<const Decl *, std::pair<const Decl *, uint32_t>> Instances;
  std::unique_ptr<SourceShape> Shape;

  // The parser registers as this, for as long as it lives.
  Parser *parser() { return static_cast<Parser *>(Compiler.getPreprocessor().getCodeCompletionHandler()); }

  void end(bool HasAst) {
    Analyzer = nullptr;
    if (!std::exchange(HasEnded, true))
      Rust->End(HasAst, HasAst && Compiler.getDiagnostics().hasErrorOccurred());
  }

  // With room made, the stack doesn't move under a signal. With that room cleared, even an entry that
  // is half written names a declaration or none. C has no use for the room, whose pages are dear.
  void InitializeSema(Sema &S) override {
    auto &Contexts = S.CodeSynthesisContexts;
    Contexts.reserve(S.getLangOpts().CPlusPlus ? StackRoom : 0);
    std::memset(static_cast<void *>(Contexts.end()), 0, (Contexts.capacity() - Contexts.size()) * sizeof *Contexts.end());
    Stack = Contexts.data();
    Analyzer = HasEnded ? nullptr : &S;
  }

  void ForgetSema() override { end(false); }

  void HandleTranslationUnit(ASTContext &) override {
    end(true);
    if (Shape)
      Shape->finish();
  }

  bool HandleTopLevelDecl(DeclGroupRef) override {
    if (Parser *P = parser())
      GeneratingAt = hidden(*P).getRawEncoding();
    return true;
  }

  // A consumer alone never hears of a lambda that was instantiated for its type.
  ASTMutationListener *GetASTMutationListener() override { return HasEnded ? nullptr : this; }
  void FunctionDefinitionInstantiated(const FunctionDecl *D) override { count(D); }
  void HandleTagDeclDefinition(TagDecl *D) override { count(D); }
  void HandleCXXStaticMemberVarInstantiation(VarDecl *D) override { count(D); }

  void count(const Decl *D) {
    Sema *S = Analyzer;
    // What a precompiled header holds is handed over too, with no instantiation under way.
    const Decl *Pattern = S && !S->CodeSynthesisContexts.empty() ? patternOf(D) : nullptr;
    if (!Pattern)
      return;
    auto &[Instance, Count] = Instances[Pattern];
    Instance = D, ++Count;
    if (Shape)
      Shape->addInstance(*S, Pattern, Count);
  }

  using Located = std::pair<uint32_t, size_t>;

  uint32_t offsetOf(SourceLocation Location) { return Compiler.getSourceManager().getExpansionLoc(Location).getRawEncoding(); }

  // Gives each location in the user's own code the innermost declaration around it, short of what is inside a function.
  void search(const DeclContext *Scope, ArrayRef<Located> Sorted, Entity *Found) {
    SourceManager &Sources = Compiler.getSourceManager();
    auto fileOf = [&](uint32_t Offset) { return Sources.getFileID(SourceLocation::getFromRawEncoding(Offset)); };
    for (const Decl *D : Scope->noload_decls()) {
      if (D->isFromASTFile() || D->isImplicit())
        continue;
      bool IsOfTheSystem = Sources.isInSystemHeader(D->getLocation());
      if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl>(D)) {
        // One header may open it around the user's code, and another close it.
        if (!IsOfTheSystem || fileOf(offsetOf(D->getBeginLoc())) != fileOf(offsetOf(D->getEndLoc())))
          search(cast<DeclContext>(D), Sorted, Found);
        continue;
      }
      if (IsOfTheSystem)
        continue;
      SourceRange Range = D->getSourceRange();
      uint32_t Begin = offsetOf(Range.getBegin()), End = offsetOf(Range.getEnd());
      auto *First = llvm::lower_bound(Sorted, Located{Begin, 0}), *Last = First;
      while (Last != Sorted.end() && Last->first <= End)
        ++Last;
      if (First == Last || !Begin || fileOf(Begin) != fileOf(End))
        continue;
      for (auto *At = First; At != Last; ++At)
        Found[At->second] = {D, D->getLocation().getRawEncoding()};
      auto *Template = dyn_cast<ClassTemplateDecl>(D);
      if (auto *Record = Template ? Template->getTemplatedDecl() : dyn_cast<CXXRecordDecl>(D))
        search(Record, {First, Last}, Found);
    }
  }

public:
  Watcher(CompilerInstance &Compiler) : Compiler(Compiler) {}
  ~Watcher() override { end(false); }
  void stayOut() { HasEnded = true; }
  void measureShape() { Shape = std::make_unique<SourceShape>(Compiler, Rust->SaveShape); }

  ParserState read(Entity *Instantiations, uint32_t Room) {
    ParserState State{};
    Sema *S = Analyzer;
    if (!S)
      return State;
    if (Parser *P = parser()) {
      State.Location = hidden(*P).getRawEncoding();
      State.NextLocation = P->getCurToken().getLocation().getRawEncoding();
      State.IsGenerating = State.Location && State.Location == GeneratingAt;
    }
    auto &Contexts = S->CodeSynthesisContexts;
    if (Contexts.data() != Stack || Contexts.size() >= StackRoom)
      return State.Depth = Contexts.size(), State;
    for (const auto &Context : Contexts) {
      if (!Context.Entity || !Context.isInstantiationRecord() || State.Depth++ >= Room)
        continue;
      Instantiations[State.Copied++] = {Context.Entity, Context.PointOfInstantiation.getRawEncoding()};
      auto *Named = State.Name.Size ? nullptr : dyn_cast<NamedDecl>(Context.Entity);
      if (const IdentifierInfo *Identifier = Named ? Named->getIdentifier() : nullptr)
        State.Name = bytesOf(Identifier->getName());
    }
    return State;
  }

  Bytes nameOf(const Decl *D) {
    Name.clear();
    appendName(D, Name);
    return bytesOf(Name);
  }

  // Printing may make types, which a precompiled header would then hold.
  Spelling spellingOf(const Decl *D) {
    Name.clear(), Declaration.clear();
    if (Compiler.getPreprocessor().TUKind == TU_Complete && !Compiler.getLangOpts().isCompilingModule())
      spell(D, Name, Declaration);
    return {bytesOf(Name), bytesOf(Declaration)};
  }

  void countInstances(void (*Tell)(void *, Bytes, uint32_t), void *Listener) {
    for (auto &[Pattern, Made] : Instances)
      Tell(Listener, nameOf(Made.first), Made.second);
  }

  SourcePlace placeOf(uint32_t Raw) {
    SourceManager &Sources = Compiler.getSourceManager();
    SourceLocation Location = Sources.getExpansionLoc(SourceLocation::getFromRawEncoding(Raw));
    if (Location.isInvalid())
      return {};
    SourceLocation Start = Sources.getLocForStartOfFile(Sources.getFileID(Location));
    bool IsSystem = Sources.isInSystemHeader(Location);
    // Counting the lines of a file takes a while, and nobody asks for those of a system header.
    return {bytesOf(Sources.getFilename(Location)), Start.getRawEncoding(),
            IsSystem ? 0 : Sources.getExpansionLineNumber(Location), IsSystem};
  }

  void declarationsAt(ArrayRef<uint32_t> Locations, Entity *Found) {
    std::vector<Located> Sorted;
    for (uint32_t Raw : Locations)
      Sorted.emplace_back(offsetOf(SourceLocation::getFromRawEncoding(Raw)), Sorted.size());
    llvm::sort(Sorted);
    search(Compiler.getASTContext().getTranslationUnitDecl(), Sorted, Found);
  }

  // To look into a precompiled header or a module would load more of it than the compile did.
  bool findUses(Uses::Teller Tell, void *Listener) {
    if (Compiler.getASTContext().getExternalSource() || Compiler.getDiagnostics().hasErrorOccurred())
      return false;
    Uses(Compiler, Tell, Listener).find();
    return true;
  }
};

Watcher &watcher(void *Opaque) { return *static_cast<Watcher *>(Opaque); }

const ClangQueries Queries{
    [](void *W, Entity *Instantiations, uint32_t Room) { return watcher(W).read(Instantiations, Room); },
    [](void *W, const void *D) { return watcher(W).nameOf(static_cast<const Decl *>(D)); },
    [](void *W, const void *D) { return watcher(W).spellingOf(static_cast<const Decl *>(D)); },
    [](void *W, void (*Tell)(void *, Bytes, uint32_t), void *Listener) { watcher(W).countInstances(Tell, Listener); },
    [](void *W, uint32_t Location) { return watcher(W).placeOf(Location); },
    [](void *W, const uint32_t *Locations, size_t Count, Entity *Found) { watcher(W).declarationsAt({Locations, Count}, Found); },
    [](void *W, Uses::Teller Tell, void *Listener) { return watcher(W).findUses(Tell, Listener); },
};

// After the main action, it would keep clang from freeing the AST before the back end.
class Action final : public PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override { return true; }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler, StringRef Source) override {
    auto Consumer = std::make_unique<Watcher>(Compiler);
    // Rust declines a compile inside another, as of an implicit module.
    if (!Rust || !Compiler.hasPreprocessor() ||
        !Rust->Begin(&Queries, Consumer.get(), bytesOf(Source), bytesOf(Compiler.getFrontendOpts().OutputFile))) {
      Consumer->stayOut();
      return Consumer;
    }
    Compiler.getPreprocessor().addPPCallbacks(std::make_unique<IncludeListener>(Compiler.getSourceManager()));
    if (Rust->WantsShape())
      Consumer->measureShape();
    return Consumer;
  }
};

} // namespace

extern "C" __attribute__((visibility("default"))) void passtat_clang_listen(const ClangHooks *Hooks) {
  Rust = Hooks;
  static FrontendPluginRegistry::Add<Action> Entry("passtat", "times headers and templates");
}
