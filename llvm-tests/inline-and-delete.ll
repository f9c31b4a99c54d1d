; The inliner is charged with the copy, and the callee's body leaves the books.
; RUN: %opt -passes='cgscc(inline),globaldce' %s
; RUN: %log | FileCheck %s

; CHECK: #InstructionsBefore:6 #InstructionsAfter:5
; CHECK-DAG: Function {{.*}} function:callee #InstructionsBefore:3 #InstructionsAfter:0
; CHECK-DAG: Function {{.*}} function:caller #InstructionsBefore:3 #InstructionsAfter:5
; CHECK-DAG: Hotspot {{.*}} name:InlinerPass stage:optimizer function:caller {{.*}} #InstructionsBefore:3 #InstructionsAfter:5 #Delta:2 #op.add:2 #op.call:-2 #op.mul:2

define internal i32 @callee(i32 %x) {
  %square = mul i32 %x, %x
  %sum = add i32 %square, %x
  ret i32 %sum
}

define i32 @caller(i32 %x) {
  %once = call i32 @callee(i32 %x)
  %twice = call i32 @callee(i32 %once)
  ret i32 %twice
}
