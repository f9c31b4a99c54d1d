// The names of clang's declarations: of a template, and of one of its instances.

#pragma once

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"

namespace passtat {

using namespace clang;

inline bool isTemplate(const Decl *D) {
  auto *Function = dyn_cast<FunctionDecl>(D);
  return isa<TemplateDecl, ClassTemplateSpecializationDecl, VarTemplateSpecializationDecl>(D) ||
         D->getDescribedTemplate() || (Function && Function->getPrimaryTemplate());
}

// With its scope, and <> for each list of arguments.
inline void appendName(const Decl *D, std::string &Out) {
  const DeclContext *Scope = D->getDeclContext();
  while (Scope && (Scope->isInlineNamespace() || Scope->isTransparentContext()))
    Scope = Scope->getParent();
  if (auto *Outer = dyn_cast_or_null<NamedDecl>(Scope)) {
    appendName(Outer, Out);
    Out += "::";
  }
  auto *Named = dyn_cast<NamedDecl>(D);
  auto *Record = dyn_cast<CXXRecordDecl>(D);
  auto *Owner = dyn_cast_or_null<CXXRecordDecl>(Scope);
  // The names of these would spell out the arguments of their types.
  if (Owner && isa<CXXConstructorDecl, CXXDestructorDecl>(D))
    Out += (isa<CXXDestructorDecl>(D) ? "~" : "") + Owner->getName().str();
  else if (isa<CXXConversionDecl>(D))
    Out += "operator T";
  else if (Named && Named->getDeclName())
    Out += Named->getNameAsString();
  else
    Out += isa<StaticAssertDecl>(D) ? "static_assert" : Record && Record->isLambda() ? "(lambda)" : "(anonymous)";
  if (isTemplate(D))
    Out += Out.back() == '<' ? " <>" : "<>";
}

// What D was instantiated from. Null if it is no instance.
inline const Decl *patternOf(const Decl *D) {
  if (auto *Function = dyn_cast<FunctionDecl>(D))
    return Function->isTemplateInstantiation() ? Function->getTemplateInstantiationPattern() : nullptr;
  if (auto *Record = dyn_cast<CXXRecordDecl>(D))
    return isTemplateInstantiation(Record->getTemplateSpecializationKind()) ? Record->getTemplateInstantiationPattern() : nullptr;
  if (auto *Variable = dyn_cast<VarDecl>(D))
    return isTemplateInstantiation(Variable->getTemplateSpecializationKind()) ? Variable->getTemplateInstantiationPattern() : nullptr;
  return nullptr;
}

// A type's name can double with each level, and clang's printer can't be stopped. So this walks it first.
class NameSurvey {
  int Room = 120;

  void add(const TemplateArgument &Argument) {
    --Room;
    if (Argument.getKind() == TemplateArgument::Type)
      add(Argument.getAsType());
    else if (Argument.getKind() == TemplateArgument::Pack)
      add(Argument.getPackAsArray());
    else if (Argument.getKind() != TemplateArgument::Integral)
      CanBeWritten = false;
  }

  void add(ArrayRef<TemplateArgument> Arguments) {
    for (size_t Index = 0; Index < Arguments.size() && isShort(); ++Index) {
      // In a list that is written out, a pack takes all that follows it.
      CanBeWritten &= Arguments[Index].getKind() != TemplateArgument::Pack || Index + 1 == Arguments.size();
      add(Arguments[Index]);
    }
  }

public:
  // Whether another source could say it.
  bool CanBeWritten = true;
  bool isShort() const { return Room > 0; }

  void add(QualType Written) {
    if (Written.isNull() || --Room <= 0)
      return;
    const Type *T = Written.getCanonicalType().getTypePtr();
    if (auto *Function = dyn_cast<FunctionProtoType>(T)) {
      add(Function->getReturnType());
      for (QualType Parameter : Function->getParamTypes())
        add(Parameter);
    } else if (auto *Array = dyn_cast<ArrayType>(T)) {
      add(Array->getElementType());
    } else if (const TagDecl *Tag = T->getAsTagDecl()) {
      CanBeWritten &= Tag->getIdentifier() || Tag->getTypedefNameForAnonDecl();
      add(Tag);
    } else {
      if (auto *Member = dyn_cast<MemberPointerType>(T); Member && Member->getMostRecentCXXRecordDecl())
        add(Member->getMostRecentCXXRecordDecl());
      add(T->getPointeeType());
    }
  }

  void add(const Decl *D) {
    if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D))
      add(Class->getTemplateArgs().asArray());
    else if (auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(D))
      add(Variable->getTemplateArgs().asArray());
    auto *Function = dyn_cast<FunctionDecl>(D);
    if (Function && Function->getTemplateSpecializationArgs())
      add(Function->getTemplateSpecializationArgs()->asArray());
    if (Function)
      add(Function->getType());
    CanBeWritten &= !D->getDeclContext()->isFunctionOrMethod() && !D->isInAnonymousNamespace();
    if (isa<TagDecl, FunctionDecl>(D->getDeclContext()) && isShort())
      add(cast<Decl>(D->getDeclContext()));
  }
};

// Leaves both empty for a name that is too long. Declaration is for a function that `extern template` keeps from being
// made, which an inline one isn't.
inline void spell(const Decl *D, std::string &Name, std::string &Declaration) {
  if (!patternOf(D))
    return;
  NameSurvey Survey;
  Survey.add(D);
  if (!Survey.isShort())
    return;
  PrintingPolicy Policy(D->getASTContext().getLangOpts());
  Policy.SuppressTagKeyword = true;
  llvm::raw_string_ostream Out(Name);
  cast<NamedDecl>(D)->getNameForDiagnostic(Out, Policy, true);
  auto *Function = dyn_cast<FunctionDecl>(D);
  auto *Signature = Function ? Function->getType().getCanonicalType()->getAs<FunctionProtoType>() : nullptr;
  if (!Signature)
    return;
  Out << '(';
  llvm::interleaveComma(Signature->getParamTypes(), Out, [&](QualType Parameter) { Parameter.print(Out, Policy); });
  Out << (Signature->isVariadic() ? ", ...)" : ")") << (Signature->isConst() ? " const" : "")
      << (Signature->isVolatile() ? " volatile" : "")
      << (Signature->getRefQualifier() == RQ_LValue ? " &" : Signature->getRefQualifier() == RQ_RValue ? " &&" : "");
  Out.flush();
  auto *Pattern = cast<FunctionDecl>(patternOf(D));
  bool IsLocal = !isa<CXXMethodDecl>(D) && Pattern->getCanonicalDecl()->getStorageClass() == SC_Static;
  if (!Survey.CanBeWritten || IsLocal || Pattern->isInlined() || Pattern->getReturnType()->getContainedAutoType())
    return;
  if (isa<CXXConstructorDecl, CXXDestructorDecl, CXXConversionDecl>(D)) {
    // The arguments of such a template can't be written out.
    Declaration = Function->getPrimaryTemplate() ? "" : Name;
  } else {
    llvm::raw_string_ostream Whole(Declaration);
    Signature->getReturnType().print(Whole, Policy, Name);
  }
}

} // namespace passtat
