static int square(int x) { return x * x; }
int area(int side) { return square(side); }
