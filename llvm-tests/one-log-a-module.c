// With a back end or without, a finished compile leaves one log and nothing else.
// RUN: for way in '-O0 -c' '-Os -S' '-O2 -c -save-temps' '-O2 -S -emit-llvm' '-O2 -c -flto' '-O2 -c -flto=thin' '-O2 -c -ftime-trace'; do rm -rf passtat-out; %clang $way %s; ls -A passtat-out | wc -l; %log | sed -n 1p; done | FileCheck %s
// RUN: test -s one-log-a-module.json
// RUN: rm -r passtat-out; %clang -O1 -c -x c - -o a.o <%s; ls passtat-out/stdin-*-statistics.log
// RUN: rm -r passtat-out; cp %s a.c; cp %s b.c; %clang -O3 -c a.c b.c; ls passtat-out/{a,b}-*-statistics.log

// CHECK-COUNT-3: {{^1[[:space:]].*}} phase:compile {{.*}} BackendTime[ns]:
// CHECK-NEXT: {{^1[[:space:]].*}} phase:compile {{.*}} Time[ns]:{{[0-9]+}} ProcessTime
// CHECK-COUNT-2: {{^1[[:space:]].*}} phase:prelink {{.*}} Time[ns]:{{[0-9]+}} ProcessTime
// CHECK-NEXT: {{^1[[:space:]].*}} phase:compile {{.*}} BackendTime[ns]:

int twice(int x) { return 2 * x; }
