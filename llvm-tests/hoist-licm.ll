; LICM takes the mul and the xor out of the loop. The add depends on the counter, and stays.
; RUN: PASSTAT_COLLECT=+hoisting %opt -passes='loop-mssa(licm)' %s
; RUN: %log | FileCheck %s
; RUN: passtat histogram --hoisting --format csv | FileCheck %s --check-prefix=CSV --match-full-lines

; CHECK: at:before #Blocks:4 #Globals:2 #EntryAllocas:1 #ExternalFunctions:1 #InternalFunctions:1 #DeclaredFunctions:1 #op.
; CHECK: Hoist {{.*}} name:LICMPass #op.mul:1 #op.xor:1{{$}}
; CHECK-NEXT: Hoist {{.*}} name:LICMPass function:sum #op.mul:1 #op.xor:1{{$}}
; CHECK-NOT: Hoist

; CSV: name,function,opcode,count
; CSV-NEXT: LICMPass,sum,mul,1
; CSV-NEXT: LICMPass,sum,xor,1

@shared = global i32 0
@own = internal global i32 0
@elsewhere = external global i32

declare i1 @more(i32)

define internal void @helper() {
  %slot = alloca i32
  ret void
}

define void @sum(i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %product = mul i32 %a, %b
  %step = xor i32 %product, %a
  %next = add i32 %i, %step
  %again = call i1 @more(i32 %next)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
