// Tells of the files that a program opens, renames and links.

#include "stub.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

// A compile reads hundreds of files, so those go out together.
static char reads[32 << 10];
static size_t read_bytes;
// Whoever finds it taken sends at once, so no one ever waits for it.
static atomic_flag is_taken = ATOMIC_FLAG_INIT;

bool path_of(int descriptor, char path[static PATH_MAX]) {
  char link[32] = "/proc/self/fd/", *digit = link + length_of(link);
  for (int rest = descriptor; rest >= 10; rest /= 10)
    digit++;
  do
    *digit-- = '0' + descriptor % 10;
  while (descriptor /= 10);
  long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
  path[length > 0 ? length : 0] = 0;
  bool is_a_device = starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/");
  return path[0] == '/' && !is_a_device && !starts_with(path, "/proc/") && !starts_with(path, "/sys/");
}

static void tell_of(enum kind kind, const char *paths, size_t bytes) {
  struct message message;
  begin(&message, kind);
  add_bytes(&message, paths, bytes);
  tell(&message);
}

static void send_reads(void) {
  if (read_bytes)
    tell_of(READ, reads, read_bytes);
  read_bytes = 0;
}

void tell_of_reads(void) {
  if (!atomic_flag_test_and_set(&is_taken)) {
    send_reads();
    atomic_flag_clear(&is_taken);
  }
}

static void note_read(const char *path) {
  size_t bytes = length_of(path) + 1;
  if (atomic_flag_test_and_set(&is_taken))
    return tell_of(READ, path, bytes);
  if (read_bytes + bytes > sizeof reads)
    send_reads();
  for (size_t at = 0; at < bytes; at++)
    reads[read_bytes + at] = path[at];
  read_bytes += bytes;
  atomic_flag_clear(&is_taken);
}

// Most of what a compile reads is here, where links don't change during a build. So `run` can follow each, once for all.
static bool is_of_the_system(const char *name) {
  return name && (starts_with(name, "/usr/include/") || starts_with(name, "/usr/lib/") || starts_with(name, "/usr/bin/"));
}

static int opened(const char *name, int descriptor, int flags) {
  if (descriptor < 0 || (flags & (O_DIRECTORY | O_PATH)) || !is_recording())
    return descriptor;
  KEEP_ERRNO;
  char path[PATH_MAX];
  bool is_read = (flags & O_ACCMODE) != O_WRONLY && !(flags & (O_TRUNC | O_EXCL));
  bool is_written = (flags & O_ACCMODE) != O_RDONLY;
  if (is_read && !is_written && is_of_the_system(name)) {
    // With no slash before it, `run` knows that this is not yet a real path.
    note_read(name + 1);
  } else if (path_of(descriptor, path)) {
    if (is_read)
      note_read(path);
    if (is_written)
      tell_of(WROTE, path, length_of(path) + 1);
  }
  return descriptor;
}

static FILE *opened_stream(const char *name, FILE *stream, const char *mode) {
  if (stream && mode[0] == 'r')
    opened(name, stream->_fileno, mode[1] == '+' || (mode[1] && mode[2] == '+') ? O_RDWR : O_RDONLY);
  else if (stream)
    opened(name, stream->_fileno, O_WRONLY);
  return stream;
}

// The argument after `flags`, which is there only if a file may be made.
#define READ_MODE                                                                                                      \
  va_list list;                                                                                                        \
  va_start(list, flags);                                                                                               \
  mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(list, mode_t) : 0;                      \
  va_end(list)

// Each has a twin for large files. A program with _FORTIFY_SOURCE calls those that end in `_2`. What the
// plugin opens is none of the build's.
#define OPENING_FUNCTIONS(size)                                                                                        \
  EXPORTED int open##size(const char *path, int flags, ...) {                                                          \
    READ_MODE;                                                                                                         \
    int descriptor = NEXT(open##size)(path, flags, mode);                                                              \
    return is_in_plugin(__builtin_return_address(0)) ? descriptor : opened(path, descriptor, flags);                   \
  }                                                                                                                    \
  EXPORTED int openat##size(int directory, const char *path, int flags, ...) {                                         \
    READ_MODE;                                                                                                         \
    return opened(path, NEXT(openat##size)(directory, path, flags, mode), flags);                                      \
  }                                                                                                                    \
  EXPORTED int __open##size##_2(const char *path, int flags) {                                                         \
    return opened(path, NEXT(__open##size##_2)(path, flags), flags);                                                   \
  }                                                                                                                    \
  EXPORTED int __openat##size##_2(int directory, const char *path, int flags) {                                        \
    return opened(path, NEXT(__openat##size##_2)(directory, path, flags), flags);                                      \
  }                                                                                                                    \
  EXPORTED int creat##size(const char *path, mode_t mode) {                                                            \
    return opened(path, NEXT(creat##size)(path, mode), O_WRONLY);                                                      \
  }                                                                                                                    \
  EXPORTED FILE *fopen##size(const char *path, const char *mode) {                                                     \
    return opened_stream(path, NEXT(fopen##size)(path, mode), mode);                                                   \
  }                                                                                                                    \
  EXPORTED FILE *freopen##size(const char *path, const char *mode, FILE *stream) {                                     \
    return opened_stream(path, NEXT(freopen##size)(path, mode, stream), mode);                                         \
  }

OPENING_FUNCTIONS()
OPENING_FUNCTIONS(64)

// Adds a name that may be gone: the path of the directory that it starts from, and the name as it was given.
static void add_name(struct message *message, int directory, const char *name, char base[static PATH_MAX]) {
  if (directory == AT_FDCWD ? syscall(SYS_getcwd, base, PATH_MAX) < 0 : !path_of(directory, base))
    base[0] = 0;
  add_word(message, base);
  add_word(message, name);
}

static int moved(int result, int old_directory, const char *old, int new_directory, const char *new) {
  if (result == 0 && is_recording()) {
    KEEP_ERRNO;
    char old_base[PATH_MAX], new_base[PATH_MAX];
    struct message message;
    begin(&message, MOVED);
    add_name(&message, old_directory, old, old_base);
    add_name(&message, new_directory, new, new_base);
    tell(&message);
  }
  return result;
}

EXPORTED int rename(const char *old, const char *new) {
  return moved(NEXT(rename)(old, new), AT_FDCWD, old, AT_FDCWD, new);
}

EXPORTED int link(const char *old, const char *new) { return moved(NEXT(link)(old, new), AT_FDCWD, old, AT_FDCWD, new); }

EXPORTED int renameat(int old_directory, const char *old, int new_directory, const char *new) {
  return moved(NEXT(renameat)(old_directory, old, new_directory, new), old_directory, old, new_directory, new);
}

EXPORTED int linkat(int old_directory, const char *old, int new_directory, const char *new, int flags) {
  return moved(NEXT(linkat)(old_directory, old, new_directory, new, flags), old_directory, old, new_directory, new);
}

// `mv` calls this. A C library before 2.28 has none, and a program that finds ours would call it anyway.
EXPORTED int renameat2(int old_directory, const char *old, int new_directory, const char *new, unsigned flags) {
  int result = NEXT(renameat2) ? NEXT(renameat2)(old_directory, old, new_directory, new, flags)
                               : syscall(SYS_renameat2, old_directory, old, new_directory, new, flags);
  return moved(result, old_directory, old, new_directory, new);
}
