; LLVM 23 has an opcode for each kind of branch. A log still names `br` once, with both.
; RUN: %opt -passes=simplifycfg %s
; RUN: %log | FileCheck %s

; CHECK-DAG: at:before #Blocks:3 #op.br:2 #op.ret:1{{( |$)}}
; CHECK-DAG: name:SimplifyCFGPass {{.*}} #Delta:-2 #op.br:-2 Time

define void @f(i1 %c) {
  br i1 %c, label %then, label %end
then:
  br label %end
end:
  ret void
}
