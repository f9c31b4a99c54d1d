// RUN: PASSTAT_COLLECT=+origins %clang -O1 -gline-tables-only -c %s
// RUN: passtat histogram --inlined --format csv | FileCheck %s --match-full-lines
// RUN: passtat histogram --origins --opcode store --format csv | FileCheck %s --check-prefix=STORE --match-full-lines
// RUN: passtat histogram --origins --opcode store --function wide --format csv | FileCheck %s --check-prefix=WIDE
// RUN: PASSTAT_DIR=bare PASSTAT_COLLECT=+origins %clang -O1 -c %s
// RUN: passtat histogram bare --origins | FileCheck %s --check-prefix=BARE

// Two stores at each of three sites, in two instances.
// CHECK: origin,path,line,inlined,share,sites,instances,count
// CHECK-NEXT: poke<>,{{.*}}/origins.cpp,[[@LINE+1]],6,{{[0-9.]+}},3,2,6
template <class T> static inline void poke(volatile T *to) {
  *to = 1;
  *to = 2;
}

// STORE: store,poke<>,{{.*}},6,0.857{{[0-9]+}}
// STORE-NEXT: store,narrow{{.*}},[[@LINE+1]],1,0.142{{[0-9]+}}
void narrow(volatile int *to) {
  poke(to);
  poke(to);
  *to = 3;
}

// WIDE: store,poke<>,{{.*}},2,1{{$}}
void wide(volatile long *to) { poke(to); }

// BARE: store (no location) 7 100.0%
// BARE: -gline-tables-only
