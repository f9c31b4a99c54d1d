; A pass that deletes its loop is charged, and an optnone function is skipped.
; RUN: %opt -passes='loop(loop-deletion)' %s
; RUN: %log | FileCheck %s

; CHECK: name:LoopDeletionPass stage:optimizer #Runs:1 #Changed:1 #Delta:-4 #op.add:-1 #op.br:-1 #op.icmp:-1 #op.phi:-1 Idle[ns]:0 Time
; CHECK: function:spin #InstructionsBefore:6 #InstructionsAfter:2
; CHECK: function:spared #InstructionsBefore:6 #InstructionsAfter:6

define void @spin() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @spared() noinline optnone {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
