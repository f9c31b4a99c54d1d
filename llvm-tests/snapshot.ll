; RUN: PASSTAT_UNIQUE=x %opt -passes='passtat-snapshot<start>,function(sroa,passtat-snapshot<mid>),function(dce),passtat-snapshot<the end>' %s
; RUN: cat passtat-out/snapshot-x-histogram-{0,1,2}.log | FileCheck %s
; RUN: passtat histogram --snapshots --opcode add --format csv 2>&1 | FileCheck %s --check-prefix=CSV --match-full-lines
; RUN: passtat report 2>&1 | FileCheck %s --check-prefix=REPORT --implicit-check-not=warning --implicit-check-not=passtat-snapshot

; CHECK: at:snapshot label:start #Blocks:2 #op.add:1 #op.alloca:1 #op.ret:2{{$}}
; CHECK: at:snapshot label:mid #Blocks:2 #op.add:1 #op.ret:2{{$}}
; CHECK: at:snapshot label:the%20end #Blocks:2 #op.ret:2{{$}}

; CSV: file,index,label,opcode,count,delta
; CSV-NEXT: {{.*}},0,start,add,1,
; CSV-NEXT: {{.*}},1,mid,add,1,0
; CSV-NEXT: {{.*}},2,the end,add,0,-1

; REPORT: 1 module took

define void @a() {
  %slot = alloca i32
  ret void
}

define void @b(i32 %x) {
  %unused = add i32 %x, 1
  ret void
}
