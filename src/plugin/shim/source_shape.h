// Measures the user's own source for `passtat investigate`, in the lines that shapes.cpp writes for a function.

#pragma once

#include "spellings.h"

#include "clang/AST/ExprCXX.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Sema.h"

#include <map>

namespace passtat {

class SourceShape {
public:
  SourceShape(CompilerInstance &Compiler, void (*Save)(Bytes))
      : Compiler(Compiler), Sources(Compiler.getSourceManager()), Save(Save) {
    Compiler.getPreprocessor().setTokenWatcher([this](const Token &Read) { addToken(Read); });
  }

  // It is the Nth of its pattern.
  void addInstance(const Sema &Analyzer, const Decl *Pattern, uint64_t Nth) {
    if (Nth > All["own-instances"].Figure && isOwn(Pattern->getLocation())) {
      std::string Name;
      appendName(Pattern, Name);
      keepLargest("own-instances", Nth, Pattern->getLocation(), Name);
    }
    for (const auto &Context : Analyzer.CodeSynthesisContexts) {
      if (SourceLocation At = Context.PointOfInstantiation; isOwn(At)) {
        auto &[Count, Name] = InstancesAt[Sources.getExpansionLoc(At).getRawEncoding()];
        if (Name.empty() && Context.Entity)
          appendName(Context.Entity, Name);
        return keepLargest("instances", ++Count, At, Name);
      }
    }
  }

  void finish() {
    Compiler.getPreprocessor().setTokenWatcher(nullptr);
    search(Compiler.getASTContext().getTranslationUnitDecl());
    save();
  }

private:
  struct Feature {
    uint64_t Figure = 0;
    SourceLocation At;
    std::string Detail;
  };

  CompilerInstance &Compiler;
  SourceManager &Sources;
  void (*Save)(Bytes);
  std::map<StringRef, Feature> All;
  std::map<uint32_t, std::pair<uint64_t, std::string>> InstancesAt;
  std::map<std::string, Feature> Overloads;
  llvm::DenseMap<const Decl *, uint64_t> Specializations;
  std::map<StringRef, Feature> Macros;
  // The use of a macro that the last token came from.
  SourceLocation Expansion;
  Feature *Macro = nullptr;
  uint64_t Tokens = 0;

  bool isOwn(SourceLocation At) { return At.isValid() && !Sources.isInSystemHeader(Sources.getExpansionLoc(At)); }

  void keepLargest(StringRef Name, uint64_t Figure, SourceLocation At, StringRef Detail) {
    Feature &Known = All[Name];
    if (Figure <= Known.Figure)
      return;
    Known = {Figure, At, Detail.str()};
    // The compile may never end.
    if (Figure >= 1024 && llvm::isPowerOf2_64(Figure))
      save();
  }

  void addToken(const Token &Read) {
    if (Read.isAnnotation() || !Read.getLocation().isMacroID())
      return;
    SourceLocation At = Sources.getExpansionLoc(Read.getLocation());
    if (std::exchange(Expansion, At) != At) {
      unsigned Length = Lexer::MeasureTokenLength(At, Sources, Compiler.getLangOpts());
      StringRef Name(Sources.getCharacterData(At), Length);
      Macro = isOwn(At) ? &Macros.try_emplace(Name, Feature{0, At, Name.str()}).first->second : nullptr;
      Tokens = 0;
    }
    if (Macro) {
      keepLargest("tokens", ++Tokens, At, Macro->Detail);
      keepLargest("all-tokens", ++Macro->Figure, Macro->At, Macro->Detail);
    }
  }

  void search(const DeclContext *Scope) {
    for (const Decl *Declared : Scope->noload_decls()) {
      auto *Template = dyn_cast<TemplateDecl>(Declared);
      const Decl *D = Template && Template->getTemplatedDecl() ? Template->getTemplatedDecl() : Declared;
      if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl>(D))
        search(cast<DeclContext>(D));
      else if (!D->isImplicit() && isOwn(D->getLocation()))
        addDeclaration(D);
    }
  }

  void addDeclaration(const Decl *D) {
    std::string Name;
    appendName(D, Name);
    if (auto *Function = dyn_cast<FunctionDecl>(D)) {
      std::string Shared = Function->getQualifiedNameAsString();
      Feature &Known = Overloads.try_emplace(Shared, Feature{0, D->getLocation(), ""}).first->second;
      keepLargest("overloads", Known.Figure += Function->isFirstDecl(), Known.At, Shared);
      if (Function->doesThisDeclarationHaveABody())
        addCode(Function->getBody(), D, Name);
    } else if (auto *Variable = dyn_cast<VarDecl>(D)) {
      addCode(Variable->getInit(), D, Name);
      if (QualType Type = Variable->getType(); !Variable->isTemplated() && !Variable->isInvalidDecl() && !Type->isIncompleteType() && !Type->isUndeducedType())
        keepLargest("variable", Compiler.getASTContext().getTypeSizeInChars(Type).getQuantity(), D->getLocation(), Name);
    } else if (auto *Tag = dyn_cast<TagDecl>(D)) {
      keepLargest("members", std::distance(Tag->noload_decls_begin(), Tag->noload_decls_end()), D->getLocation(), Name);
      if (auto *Special = dyn_cast<ClassTemplateSpecializationDecl>(D))
        keepLargest("specializations", ++Specializations[Special->getSpecializedTemplate()], D->getLocation(), Name);
      search(Tag);
    }
  }

  // An expression may nest deeper than our stack would.
  void addCode(const Stmt *Code, const Decl *Owner, StringRef Name) {
    uint64_t Statements = 0, Locals = 0, Labels = 0, Operands = 0;
    const Stmt *Outermost = nullptr;
    llvm::SmallVector<std::pair<const Stmt *, bool>, 32> Pending{{Code, false}};
    while (!Pending.empty()) {
      auto [S, IsOperand] = Pending.pop_back_val();
      if (!S)
        continue;
      if (!IsOperand)
        ++Statements, Outermost = S, Operands = 0;
      if (isa<BinaryOperator, CXXOperatorCallExpr, ConditionalOperator>(S) && ++Operands > All["operators"].Figure)
        keepLargest("operators", Operands, Outermost->getBeginLoc(), Name);
      if (auto *Declarations = dyn_cast<DeclStmt>(S))
        Locals += std::distance(Declarations->decl_begin(), Declarations->decl_end());
      Labels += isa<LabelStmt, SwitchCase>(S);
      if (isa<CXXConstructExpr, InitListExpr>(S))
        addArray(cast<Expr>(S), Name);
      for (const Stmt *Child : S->children())
        Pending.emplace_back(Child, IsOperand || isa<Expr>(S));
    }
    keepLargest("statements", Statements, Owner->getLocation(), Name);
    keepLargest("locals", Locals, Owner->getLocation(), Name);
    keepLargest("labels", Labels, Owner->getLocation(), Name);
  }

  // Plain values are only data. Each element of any other type has code run for it, written out or not.
  void addArray(const Expr *Made, StringRef Name) {
    const ASTContext &Context = Compiler.getASTContext();
    auto *List = dyn_cast<InitListExpr>(Made);
    auto *Array = Made->getType().isNull() ? nullptr : Context.getAsConstantArrayType(Made->getType());
    if (Array && !Array->isDependentType() && !Made->getType().isTrivialType(Context))
      keepLargest("elements", Context.getConstantArrayElementCount(Array), Made->getBeginLoc(), Name);
    else if (List)
      keepLargest("values", List->getNumInits(), Made->getBeginLoc(), Name);
  }

  void save() {
    std::string Text;
    for (auto &[Name, Known] : All) {
      SourceLocation At = Sources.getExpansionLoc(Known.At);
      if (Known.Figure && At.isValid())
        Text += Name.str() + '\t' + std::to_string(Known.Figure) + '\t' + std::to_string(Sources.getExpansionLineNumber(At)) +
                '\t' + Known.Detail + '\t' + Sources.getFilename(At).str() + '\n';
    }
    Save(bytesOf(Text));
  }
};

} // namespace passtat
