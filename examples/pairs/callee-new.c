__attribute__((noinline)) int inner(int x) { return x + 2; }
int outer(int x) { return inner(x) * 3; }
