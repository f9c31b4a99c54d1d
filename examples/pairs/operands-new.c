int gap(int a, int b) { return b - a; }
