; Every kind of line of the default log, for a function whose figures can be counted by eye.
; RUN: %opt -passes='function(sroa,dce)' %s
; RUN: %log | FileCheck %s
; RUN: ls passtat-out | FileCheck %s --check-prefix=FILE
; RUN: passtat histogram --pass SROA --format csv | FileCheck %s --check-prefix=SROA --match-full-lines
; RUN: passtat histogram --opcode mul --format csv | FileCheck %s --check-prefix=MUL --match-full-lines

; CHECK: Module small.c format:1 id:{{[0-9a-f]+}} directory:/{{.*}} host:opt phase:compile {{.*}} #InstructionsBefore:6 #InstructionsAfter:2 Overhead[ns]:
; CHECK-NEXT: Pass small.c name:(pass-manager) stage:optimizer #Delta:0 Time[ns]:
; CHECK-NEXT: Pass small.c name:DCEPass stage:optimizer #Runs:1 #Changed:1 #Delta:-1 #op.mul:-1 Idle[ns]:0 Time[ns]:
; CHECK-NEXT: Pass small.c name:SROAPass stage:optimizer #Runs:1 #Changed:1 #Delta:-3 #op.alloca:-1 #op.load:-1 #op.store:-1 Idle[ns]:0 Time[ns]:
; CHECK: Analysis small.c name:DominatorTreeAnalysis #Runs:1 Time[ns]:
; CHECK: Histogram small.c at:before #Blocks:1 #op.add:1 #op.alloca:1 #op.load:1 #op.mul:1 #op.ret:1 #op.store:1{{$}}
; CHECK-NEXT: Histogram small.c at:after #Blocks:1 #op.add:1 #op.ret:1{{$}}
; CHECK-NEXT: Histogram small.c at:before function:next #Blocks:1 #op.add:1 #op.alloca:1
; CHECK-NEXT: Histogram small.c at:after function:next #Blocks:1 #op.add:1 #op.ret:1{{$}}
; CHECK-NEXT: Function small.c function:next #InstructionsBefore:6 #InstructionsAfter:2 Time[ns]:
; CHECK: Hotspot small.c name:SROAPass stage:optimizer function:next #Order:{{[12]}} #Runs:1 #InstructionsBefore:6 #InstructionsAfter:3 #Delta:-3

; FILE: {{^small-[a-zA-Z0-9]{6}-statistics.log$}}
; FILE-NOT: {{.}}

; SROA: opcode,delta
; SROA-NEXT: alloca,-1
; SROA-NEXT: load,-1
; SROA-NEXT: store,-1

; MUL: name,delta
; MUL-NEXT: DCEPass,-1

source_filename = "small.c"

define i32 @next(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %value = load i32, ptr %slot
  %unused = mul i32 %value, %value
  %sum = add i32 %value, 1
  ret i32 %sum
}
