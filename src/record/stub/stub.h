// The library that `passtat run` preloads into every program of a build. It tells `run` what the
// program starts, reads and writes, and loads the plugin into a compiler.
//
// It runs in programs that we know nothing of, after `vfork` and in signal handlers. So it allocates
// nothing, waits for no lock, keeps no descriptor and leaves `errno` alone. It makes its own system calls
// and has its own string functions, because sanitizers and other preloads replace the C library's.

#pragma once
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

// Has `errno` put back at the end of the block.
#define KEEP_ERRNO __attribute__((cleanup(restore_errno))) int kept_errno = errno
static inline void restore_errno(int *kept) { errno = *kept; }

// The functions that the stub stands in for.
#define WRAPPED(X)                                                                                                     \
  X(__libc_start_main) X(_exit) X(prctl) X(wait4) X(execve) X(execv) X(execvp) X(execvpe) X(posix_spawn)               \
  X(posix_spawnp) X(open) X(open64) X(openat) X(openat64) X(__open_2) X(__open64_2) X(__openat_2) X(__openat64_2)      \
  X(creat) X(creat64) X(fopen) X(fopen64) X(freopen) X(freopen64) X(rename) X(renameat) X(renameat2) X(link)  \
  X(linkat)

#define AS_ENUMERATOR(name) WRAPPED_##name,
enum wrapped { WRAPPED(AS_ENUMERATOR) WRAPPED_COUNT };

void *next_definition(enum wrapped function);
// The function that the program would have called without us.
#define NEXT(name) ((__typeof__(&name))next_definition(WRAPPED_##name))

// record/message.rs reads these, and says what each means.
enum kind { START, EXEC, EXEC_FAILED, SPAWNED, EXIT, REAPED, READ, WROTE, MOVED, ASK, REFUSED };

struct head {
  uint64_t kind, continues, pid_namespace, pid, thread, origin, other, number;
  uint64_t time_ns, cpu_ns, children_cpu_ns, peak_bytes;
};

enum { MOST_PIECES = 32 };

// A head, and words that each end in NUL. The words are not copied.
struct message {
  struct head head;
  struct iovec pieces[MOST_PIECES];
  size_t count, bytes;
};

// The number after `key` in /proc/self/status, or 0.
uint64_t figure_of_status(const char *key);

// Finds `run`, going by the program's first environment.
void find_run(char **environment);
bool is_recording(void);
void stop_recording(void);

void begin(struct message *message, enum kind kind);
void add_word(struct message *message, const char *word);
void add_bytes(struct message *message, const char *bytes, size_t count);
void tell(struct message *message);
// Also waits until `run` has dealt with it. Returns the length of the answer.
size_t ask(struct message *message, char *answer, size_t room);

// False for a pipe, a device and their like.
bool path_of(int descriptor, char path[static PATH_MAX]);
void tell_of_reads(void);

bool is_in_plugin(const void *code);

static inline size_t length_of(const char *text) {
  size_t length = 0;
  while (text[length])
    length++;
  return length;
}

static inline bool starts_with(const char *text, const char *start) {
  while (*start && *text == *start)
    text++, start++;
  return !*start;
}
