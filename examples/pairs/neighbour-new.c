int kept(int x) { return -x; }
int other(void) { return 2; }
