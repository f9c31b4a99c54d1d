; A function that a pass replaces or renames is still one function.
; RUN: %opt -passes='deadargelim,metarenamer' %s
; RUN: %log | FileCheck %s

; CHECK-DAG: Function {{.*}} function:{{[a-z]+}} was:with_dead_argument #InstructionsBefore:2 #InstructionsAfter:2
; CHECK-DAG: Function {{.*}} function:main #InstructionsBefore:2 #InstructionsAfter:2
; CHECK-NOT: Function

define internal i32 @with_dead_argument(i32 %x, i32 %dead) {
  %sum = add i32 %x, 1
  ret i32 %sum
}

define i32 @main(i32 %x) {
  %result = call i32 @with_dead_argument(i32 %x, i32 0)
  ret i32 %result
}
