; PASSTAT_COLLECT decides what is written, and the other settings what it is called.
; RUN: PASSTAT_COLLECT=none %opt -passes=dce %s; test ! -e passtat-out
; RUN: export PASSTAT_MODULE= PASSTAT_UNIQUE= PASSTAT_DIR=a/b; for set in passes opcodes -opcodes; do PASSTAT_COLLECT=$set %opt -passes=dce %s; done
; RUN: FileCheck %s --check-prefix=PASSES --implicit-check-not=#op. --implicit-check-not=function: <a/b/statistics.log
; RUN: FileCheck %s --check-prefix=OPCODES --implicit-check-not='Pass ' --implicit-check-not=function: <a/b/statistics-1.log
; RUN: FileCheck %s --check-prefix=ADJUSTED --implicit-check-not=#op. <a/b/statistics-2.log
; RUN: PASSTAT_COLLECT=passes,opcode %opt -passes=dce %s 2>&1 | FileCheck %s --check-prefix=TYPO
; RUN: (! passtat histogram 2>&1) | FileCheck %s --check-prefix=HINT

; PASSES: collect:passes pid:
; PASSES: name:DCEPass
; OPCODES: at:after #Blocks:1 #op.ret:1
; ADJUSTED: collect:passes,functions,backend,progress pid:
; ADJUSTED: Function {{.*}} function:f #InstructionsBefore:2 #InstructionsAfter:1
; TYPO: passtat: unknown "opcode" in PASSTAT_COLLECT: expected one of passes, opcodes,
; TYPO-NOT: {{.}}passtat
; HINT: PASSTAT_COLLECT=+opcodes

define void @f(i32 %x) {
  %unused = add i32 %x, 1
  ret void
}
