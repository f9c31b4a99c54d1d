; AArch64 has no valid cost for a vector of this type.
; TARGET: AArch64
; RUN: PASSTAT_COLLECT=+sizes %opt -passes=no-op-module %s
; RUN: %log | FileCheck %s

; CHECK: at:after #Blocks:1 #op.load:1 #op.ret:1 #size.ret:1 {{.*}}#uncosted.load:1{{$}}

target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr %in) "target-features"="+sve" {
  %wide = load <vscale x 1 x i128>, ptr %in
  ret void
}
