; On x86-64 each instruction of @chain costs 1.
; RUN: PASSTAT_COLLECT=+sizes %opt -passes=no-op-module %s
; RUN: %log | FileCheck %s
; RUN: passtat histogram --at after --function chain --format csv | FileCheck %s --check-prefix=CSV
; RUN: passtat histogram --at after | FileCheck %s --check-prefix=TEXT

; Without the stores, the xor and both adds are dead, each once. The mul is still returned. Without
; the xor only one add is dead: the other is stored too.
; CHECK: at:after function:chain {{.*}} #size.add:2 #size.mul:1 #size.ret:1 #size.store:2 #size.xor:1 #saved.add:2 #saved.mul:1 #saved.ret:1 #saved.store:5 #saved.xor:2{{$}}

; The counter only feeds itself and the store, so the cycle goes with the store.
; CHECK: at:after function:cycle {{.*}} #saved.store:2{{$}}

; CSV: opcode,count,share,mean_size,size,saved_size,saved_share,uncosted
; CSV: store,2,0.2857{{[0-9]+}},1,2,5,0.714{{[0-9]+}},0
; TEXT: cost units, not bytes
; TEXT-SAME: overlap

target triple = "x86_64-unknown-linux-gnu"

define i32 @chain(i32 %x, ptr %out) {
  %product = mul i32 %x, %x
  %shared = add i32 %product, 1
  %private = add i32 %x, 2
  %mixed = xor i32 %shared, %private
  store i32 %mixed, ptr %out
  store i32 %shared, ptr %out
  ret i32 %product
}

define void @cycle(i1 %more, ptr %out) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  store i32 %i, ptr %out
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
