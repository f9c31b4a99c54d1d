int gap(int a, int b) { return a - b; }
