// Preloaded, it ends the process if a handler of a real-time signal allocates, locks or asks for
// thread-local storage. At exit it prints how many signals it saw.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static __thread __attribute__((tls_model("initial-exec"))) volatile int in_handler;
static void (*handler)(int);
static volatile int signals;

static void forbid(const char *what) {
  if (in_handler && write(2, what, strlen(what)))
    _exit(99);
}

static void guarded(int number) {
  in_handler = 1, signals++;
  handler(number);
  in_handler = 0;
}

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  int (*real)(int, const struct sigaction *, struct sigaction *) = dlsym(RTLD_NEXT, "sigaction");
  if (!action || number < SIGRTMIN)
    return real(number, action, old);
  struct sigaction wrapped = *action;
  handler = action->sa_handler, wrapped.sa_handler = guarded;
  return real(number, &wrapped, old);
}

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), __libc_free(void *);
void *malloc(size_t size) { return forbid("malloc"), __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return forbid("calloc"), __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return forbid("realloc"), __libc_realloc(old, size); }
void free(void *old) { forbid("free"), __libc_free(old); }

#define FORBID(Result, name, Argument)                                                                                 \
  Result name(Argument argument) {                                                                                     \
    static Result (*real)(Argument);                                                                                   \
    forbid(#name);                                                                                                     \
    return (real = real ? real : dlsym(RTLD_NEXT, #name))(argument);                                                   \
  }
FORBID(int, pthread_rwlock_rdlock, pthread_rwlock_t *)
FORBID(int, pthread_mutex_lock, pthread_mutex_t *)
FORBID(void *, __tls_get_addr, void *)

__attribute__((destructor)) static void report(void) { printf("%d\n", signals); }
