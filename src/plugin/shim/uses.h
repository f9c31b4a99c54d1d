// Finds which files of a compile provide something that the user's own files use. It errs towards a use.
//
// A file uses all that has the name of one of its words. That takes in types, macros and code under another #if.
// What has no name there, such as an operator or the type of a result, is found in the file's expressions.

#pragma once

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Lexer.h"
#include "clang/Lex/Preprocessor.h"

#include <array>

namespace passtat {

class Uses {
public:
  // Each file is known by its first location.
  using Teller = void (*)(void *Listener, uint32_t User, uint32_t Provider);

  Uses(clang::CompilerInstance &Compiler, Teller Tell, void *Listener)
      : Compiler(Compiler), Sources(Compiler.getSourceManager()), Tell(Tell), Listener(Listener) {}

  void find() {
    using namespace clang;
    llvm::DenseSet<const char *> Texts;
    for (unsigned Index = 1; Index < Sources.local_sloc_entry_size(); ++Index) {
      const SrcMgr::SLocEntry &Entry = Sources.getLocalSLocEntry(Index);
      if (Entry.isFile() && isKept(Entry.getFile().getIncludeLoc()))
        note(fileOf(Entry.getFile().getIncludeLoc()), SourceLocation::getFromRawEncoding(Entry.getOffset()));
      if (!Entry.isFile() || SrcMgr::isSystem(Entry.getFile().getFileCharacteristic()))
        continue;
      FileID File = Sources.getFileID(SourceLocation::getFromRawEncoding(Entry.getOffset()));
      OwnFiles.insert(File);
      if (Sources.getFileEntryRefForID(File) && Texts.insert(Sources.getBufferData(File).data()).second)
        readWords(File);
    }
    for (auto &[Name, Users] : Words)
      for (auto *Macro = Compiler.getPreprocessor().getLocalMacroDirectiveHistory(Name); Macro; Macro = Macro->getPrevious())
        noteMacro(*Macro, Users);
    searchScope(Compiler.getASTContext().getTranslationUnitDecl());
    // A header may hold nothing but a specialization, which a library then chooses.
    for (const ClassTemplateDecl *Template : Specialized)
      for (const ClassTemplateSpecializationDecl *Instance : Template->specializations())
        if (Instance->getSpecializedTemplateOrPartial().dyn_cast<ClassTemplatePartialSpecializationDecl *>() &&
            Instance->getPointOfInstantiation().isValid())
          note(fileOf(Instance->getPointOfInstantiation()), Instance->getLocation());
  }

private:
  clang::CompilerInstance &Compiler;
  clang::SourceManager &Sources;
  Teller Tell;
  void *Listener;
  llvm::DenseMap<const clang::IdentifierInfo *, llvm::SmallVector<clang::FileID, 2>> Words;
  std::array<std::pair<clang::FileID, clang::SourceLocation>, 509> Seen;
  llvm::DenseSet<const clang::ClassTemplateDecl *> Specialized;
  llvm::DenseSet<clang::FileID> OwnFiles;
  llvm::DenseSet<std::pair<clang::FileID, clang::FileID>> Told;

  clang::FileID fileOf(clang::SourceLocation Location) { return Sources.getFileID(Sources.getExpansionLoc(Location)); }

  // Whether its author says that an #include is meant, in the comments that include-what-you-use reads.
  bool isKept(clang::SourceLocation Include) {
    auto [File, Offset] = Sources.getDecomposedExpansionLoc(Include);
    if (!OwnFiles.count(File))
      return false;
    llvm::StringRef Text = Sources.getBufferData(File), Pragma;
    // LLVM's search from the end is twenty times as slow.
    for (Text = Text.take_front(Text.find('\n', Offset)); !(Text = Text.split("IWYU pragma: ").second).empty();)
      Pragma = Text;
    bool IsOnTheLine = !Pragma.contains('\n');
    return Pragma.consume_front("begin_") || (IsOnTheLine && (Pragma.consume_front("keep") || Pragma.consume_front("export")));
  }

  void note(clang::FileID User, clang::SourceLocation Provided) {
    // Most expressions have a type or a name that was seen before.
    if (Provided.isInvalid() || std::exchange(Seen[Provided.getRawEncoding() % Seen.size()], {User, Provided}) == std::pair{User, Provided})
      return;
    clang::FileID Provider = fileOf(Provided);
    auto startOf = [&](clang::FileID File) { return Sources.getLocForStartOfFile(File).getRawEncoding(); };
    if (Provider != User && Told.insert({User, Provider}).second)
      Tell(Listener, startOf(User), startOf(Provider));
  }

  // A class may be declared in one file and defined in another.
  void note(clang::FileID User, clang::QualType Type) {
    using namespace clang;
    const TagDecl *Tag = Type.isNull() ? nullptr : Type->getBaseElementTypeUnsafe()->getAsTagDecl();
    if (auto *Instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(Tag); Instance && !Tag->getDefinition())
      Tag = Instance->getSpecializedTemplate()->getTemplatedDecl();
    if (const TagDecl *Definition = Tag ? Tag->getDefinition() : nullptr)
      note(User, Definition->getLocation());
  }

  // One of the user's that was used at all may have set up a system header, whose words we don't read.
  void noteMacro(const clang::MacroDirective &Macro, llvm::ArrayRef<clang::FileID> Users) {
    for (clang::FileID User : Users)
      note(User, Macro.getLocation());
    const clang::MacroInfo *Definition = Macro.getMacroInfo();
    if (Definition && Definition->isUsed() && !Definition->isUsedForHeaderGuard() && OwnFiles.count(fileOf(Macro.getLocation())))
      note(Sources.getMainFileID(), Macro.getLocation());
  }

  void readWords(clang::FileID File) {
    using namespace clang;
    Lexer Raw(File, Sources.getBufferOrFake(File), Sources, Compiler.getLangOpts());
    const IdentifierTable &Known = Compiler.getPreprocessor().getIdentifierTable();
    bool IsAnInclude = false;
    Token Word;
    for (tok::TokenKind Last = tok::unknown; Raw.LexFromRawLexer(Word), Word.isNot(tok::eof); Last = Word.getKind()) {
      IsAnInclude &= !Word.isAtStartOfLine();
      if (Word.isNot(tok::raw_identifier) || Last == tok::period || Last == tok::arrow)
        continue;
      IsAnInclude |= Last == tok::hash && Word.getRawIdentifier() == "include";
      auto Found = Known.find(Word.getRawIdentifier());
      if (IsAnInclude || Found == Known.end())
        continue;
      auto &Users = Words[Found->getValue()];
      if (Users.empty() || Users.back() != File)
        Users.push_back(File);
    }
  }

  void searchScope(const clang::DeclContext *Scope) {
    using namespace clang;
    for (const Decl *D : Scope->noload_decls()) {
      if (auto *Enum = dyn_cast<EnumDecl>(D); Enum ? !Enum->isScoped() : isa<NamespaceDecl, LinkageSpecDecl, ExportDecl>(D))
        searchScope(cast<DeclContext>(D));
      if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl>(D) || D->getLocation().isInvalid())
        continue;
      // A member that is defined outside its class has no name of its own in this scope.
      if (auto *Named = dyn_cast<NamedDecl>(D); Named && !D->getDeclContext()->isRecord())
        noteName(Named);
      if (auto *Partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(D))
        Specialized.insert(Partial->getSpecializedTemplate()->getCanonicalDecl());
      FileID File = fileOf(D->getLocation());
      if (D->isImplicit() || !OwnFiles.count(File))
        continue;
      if (hasAnEffect(D))
        note(Sources.getMainFileID(), D->getLocation());
      search(File, D);
    }
  }

  void noteName(const clang::NamedDecl *Named) {
    auto Found = Words.find(Named->getIdentifier());
    if (Found == Words.end())
      return;
    for (clang::FileID User : Found->second) {
      note(User, Named->getLocation());
      if (auto *Alias = llvm::dyn_cast<clang::TypedefNameDecl>(Named))
        note(User, Alias->getUnderlyingType());
    }
  }

  // Whether it changes the program though no one names it.
  static bool hasAnEffect(const clang::Decl *D) {
    using namespace clang;
    if (auto *Function = dyn_cast<FunctionDecl>(D))
      return Function->doesThisDeclarationHaveABody() && !Function->isTemplated() &&
             ((!Function->isInlined() && Function->getStorageClass() != SC_Static) || D->hasAttr<ConstructorAttr>());
    if (auto *Variable = dyn_cast<VarDecl>(D))
      return Variable->isThisDeclarationADefinition() && !Variable->isTemplated() && !Variable->isConstexpr() &&
             (!Variable->getType().isConstQualified() || Variable->getType()->isRecordType() || Variable->hasExternalStorage());
    return isa<ClassTemplateSpecializationDecl, VarTemplateSpecializationDecl, FileScopeAsmDecl>(D);
  }

  // A part that lies in another file, as a table that is included into an array, is a use of that.
  void search(clang::FileID User, const clang::Decl *D) {
    using namespace clang;
    note(User, D->getLocation());
    if (auto *Value = dyn_cast<ValueDecl>(D))
      note(User, Value->getType());
    if (auto *Template = dyn_cast<FunctionTemplateDecl>(D)) {
      search(User, Template->getTemplatedDecl());
      for (const FunctionDecl *Instance : Template->specializations())
        search(User, Instance->doesThisDeclarationHaveABody() ? Instance->getBody() : nullptr);
    } else if (auto *Template = dyn_cast<ClassTemplateDecl>(D)) {
      search(User, Template->getTemplatedDecl());
      // An instance may befriend its own template, which is no member and so is not followed.
      if (Template->isThisDeclarationADefinition())
        for (const Decl *Instance : Template->specializations())
          search(User, Instance);
    } else if (auto *Tag = dyn_cast<TagDecl>(D)) {
      for (const Decl *Member : Tag->noload_decls())
        search(User, Member);
    } else if (auto *Function = dyn_cast<FunctionDecl>(D); Function && Function->doesThisDeclarationHaveABody()) {
      search(User, Function->getBody());
      if (auto *Constructor = dyn_cast<CXXConstructorDecl>(D))
        for (const CXXCtorInitializer *Initializer : Constructor->inits())
          search(User, Initializer->getInit());
    } else if (auto *Variable = dyn_cast<VarDecl>(D)) {
      search(User, Variable->getInit());
    }
  }

  // An expression may nest deeper than our stack would.
  void search(clang::FileID User, const clang::Stmt *Body) {
    using namespace clang;
    llvm::SmallVector<const Stmt *, 32> Pending{Body};
    while (!Pending.empty()) {
      const Stmt *S = Pending.pop_back_val();
      if (!S)
        continue;
      Pending.append(S->child_begin(), S->child_end());
      auto *E = dyn_cast<Expr>(S);
      if (!E || E->getType().isNull())
        continue;
      note(User, E->getType()->isPointerType() ? E->getType()->getPointeeType() : E->getType());
      if (S->child_begin() == S->child_end())
        note(User, E->getExprLoc());
      auto *Reference = dyn_cast<DeclRefExpr>(S);
      auto *Member = dyn_cast<MemberExpr>(S);
      if (const ValueDecl *Named = Reference ? Reference->getDecl() : Member ? Member->getMemberDecl() : nullptr)
        for (const Decl *Each : Named->redecls())
          note(User, Each->getLocation());
    }
  }
};

} // namespace passtat
