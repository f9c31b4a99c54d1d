// Prints the seconds that one timer signal takes from a thread. A loop that reads the clock sees
// each as a gap, and the median of those is safe from the machine's other work.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TICKS = 1000 };
static volatile sig_atomic_t ticks;

static void tick(int signal) { (void)signal, ticks++; }

static int compare(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) * 2 - 1; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(void) {
  static double gaps[TICKS];
  timer_t timer;
  signal(SIGALRM, tick);
  if (timer_create(CLOCK_MONOTONIC, NULL, &timer) != 0)
    return 1;
  timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
  double earlier = now(), last = earlier;
  for (int seen = 0, count = 0; count < TICKS;) {
    int has_ticked = ticks != seen;
    seen = ticks;
    double time = now();
    if (has_ticked)
      gaps[count++] = time - earlier;
    earlier = last, last = time;
  }
  qsort(gaps, TICKS, sizeof *gaps, compare);
  fprintf(stderr, "%.9f\n", gaps[TICKS / 2]);
}
