; These only drop an analysis, which is no change.
; RUN: %opt -passes='correlated-propagation,invalidate<domtree>,instsimplify' %s
; RUN: %log | FileCheck %s

; CHECK: name:CorrelatedValuePropagationPass stage:optimizer #Runs:1 #Changed:0
; CHECK: name:InstSimplifyPass stage:optimizer #Runs:1 #Changed:1 #Delta:-1
; CHECK: name:InvalidateAnalysisPass{{[^ ]*}} stage:optimizer #Runs:1 #Changed:0

define i32 @f(i32 %x) {
  %same = or i32 %x, 0
  ret i32 %same
}
