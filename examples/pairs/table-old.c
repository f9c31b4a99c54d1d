static const int primes[] = {2, 3, 5, 7};
int prime(int i) { return primes[i]; }
