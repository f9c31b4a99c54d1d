; Sinking is no hoist, and neither is a new instruction where an old one was freed.
; RUN: PASSTAT_COLLECT=+hoisting %opt -passes='sink,instcombine' %s
; RUN: %log | FileCheck %s --implicit-check-not='Hoist '

; CHECK: name:InstCombinePass {{.*}} #op.mul:-2 #op.shl:2
; CHECK: name:SinkingPass stage:optimizer #Runs:1 #Changed:1

declare void @use(i32)

define void @f(i1 %which, i32 %x) {
entry:
  %sunk = xor i32 %x, 5
  %early = mul i32 %x, 4
  call void @use(i32 %early)
  br i1 %which, label %then, label %exit
then:
  %late = mul i32 %sunk, 8
  call void @use(i32 %late)
  br label %exit
exit:
  ret void
}
