int is_digit(int c) { return c >= 48 && c <= 57; }
