#include <stdio.h>

static int square(int x) { return x * x; }

int main(int count, char **words) {
  int sum = 0;
  for (int i = 0; i < count; i++)
    sum += square(words[i][0]);
  printf("%d\n", sum);
}
