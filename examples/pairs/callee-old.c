__attribute__((noinline)) int inner(int x) { return x + 1; }
int outer(int x) { return inner(x) * 3; }
