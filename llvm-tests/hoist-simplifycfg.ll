; SimplifyCFG hoists in the first three functions, and only merges blocks in the others.
; RUN: PASSTAT_COLLECT=+hoisting %opt -passes='simplifycfg<hoist-common-insts>' %s
; RUN: %log | grep 'Hoist.*function:' | FileCheck %s
; RUN: %log | FileCheck %s --check-prefix=MERGED

; CHECK: function:common #op.udiv:1{{$}}
; CHECK-NEXT: function:speculated #op.add:1{{$}}
; CHECK-NEXT: function:emptied #op.store:1{{$}}
; CHECK-NOT: Hoist

; MERGED: at:after function:straight #Blocks:1
; MERGED: at:after function:constant #Blocks:1
; MERGED: at:after function:implied #Blocks:3

declare void @left(i32)
declare void @right(i32)

define void @common(i1 %which, i32 %x, i32 %y) {
entry:
  br i1 %which, label %a, label %b
a:
  %first = udiv i32 %x, %y
  call void @left(i32 %first)
  ret void
b:
  %twin = udiv i32 %x, %y
  call void @right(i32 %twin)
  ret void
}

; The add is hoisted. The mul's block is merged.
define i32 @speculated(i32 %x) {
entry:
  %small = icmp ult i32 %x, 9
  br i1 %small, label %then, label %join
then:
  %next = add i32 %x, 1
  br label %join
join:
  %chosen = phi i32 [ %next, %then ], [ %x, %entry ]
  %square = mul i32 %chosen, %chosen
  ret i32 %square
}

define void @emptied(i32 %x, ptr %out) {
entry:
  %small = icmp ult i32 %x, 9
  br i1 %small, label %a, label %b
a:
  store i32 1, ptr %out
  br label %join
b:
  store i32 1, ptr %out
  br label %join
join:
  ret void
}

define i32 @straight(i32 %x) {
entry:
  br label %second
second:
  %next = add i32 %x, 1
  br label %third
third:
  %square = mul i32 %next, %next
  ret i32 %square
}

define void @constant(i32 %x) {
entry:
  br i1 true, label %a, label %b
a:
  call void @left(i32 %x)
  br label %join
b:
  call void @right(i32 %x)
  br label %join
join:
  ret void
}

define void @implied(i32 %x) {
entry:
  %large = icmp ugt i32 %x, 9
  br i1 %large, label %inner, label %join
inner:
  call void @left(i32 0)
  %positive = icmp ugt i32 %x, 0
  br i1 %positive, label %a, label %join
a:
  call void @right(i32 %x)
  br label %join
join:
  ret void
}
