// Debug information changes no count.
// RUN: PASSTAT_DIR=plain %clang -O2 -c %s; PASSTAT_DIR=debug %clang -O2 -g -c %s
// RUN: diff <(passtat histogram plain --format csv) <(passtat histogram debug --format csv)
// RUN: passtat histogram debug --at after --format csv | FileCheck %s --implicit-check-not=call

// CHECK: mul,1,

int square(int x) {
  int result = x * x;
  return result;
}
