// Tells of a program's start and end, and of the programs that it starts and waits for. Some of those
// take no preload, or are killed, and can't tell of themselves.

#include "stub.h"

#include <spawn.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static void *definitions[WRAPPED_COUNT];
// Whether it or a child was asked for a depfile, which ninja deletes as soon as the program ends.
static bool may_leave_a_depfile;

void *next_definition(enum wrapped function) {
#define AS_NAME(name) #name,
  static const char names[][20] = {WRAPPED(AS_NAME)};
  // Another library's constructor can come before ours.
  if (!definitions[function]) {
    KEEP_ERRNO;
    definitions[function] = dlsym(RTLD_NEXT, names[function]);
  }
  return definitions[function];
}

static uint64_t cpu_ns_in(const struct rusage *usage) {
  return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000ull +
         (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000ull;
}

static void add_usage(struct head *head) {
  struct rusage own = {0}, children = {0};
  syscall(SYS_getrusage, RUSAGE_SELF, &own);
  syscall(SYS_getrusage, RUSAGE_CHILDREN, &children);
  head->cpu_ns = cpu_ns_in(&own);
  head->children_cpu_ns = cpu_ns_in(&children);
  head->peak_bytes = own.ru_maxrss * 1024ull;
}

static void tell_of_program(struct message *message, const char *file, char *const *arguments,
                            char *const *environment) {
  // One buffer, as this may run on a small stack. Its four words are all but never long together.
  char paths[2 * PATH_MAX + 4], *end = paths;
  bool must_wait = false;
  long length = message->head.kind == START ? syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", end, PATH_MAX) : 0;
  end += length > 0 ? length : 0;
  *end++ = 0;
  if (syscall(SYS_getcwd, end, PATH_MAX) < 0)
    *end = 0;
  end += length_of(end) + 1;
  for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++) {
    // A spawned program may have had its streams replaced on the way.
    if (message->head.kind == SPAWNED || paths + sizeof paths - end <= PATH_MAX ||
        !(path_of(stream, end) || starts_with(end, "pipe:")))
      *end = 0;
    end += length_of(end) + 1;
  }
  for (char *const *word = arguments; word && *word; word++)
    message->head.number++;
  add_bytes(message, paths, end - paths);
  add_word(message, file ? file : "");
  for (char *const *word = arguments; word && *word; word++) {
    add_word(message, *word);
    // A build may delete a response file at any time after the program has read it.
    must_wait |= **word == '@';
    may_leave_a_depfile |= starts_with(*word, "-M") || starts_with(*word, "-Wp,-M");
  }
  for (char *const *word = environment; word && *word; word++) {
    add_word(message, *word);
    // cargo replaces what tells of a build script's last run as soon as this one ends.
    must_wait |= message->head.kind == START && starts_with(*word, "OUT_DIR=");
  }
  if (must_wait)
    ask(message, (char[1]){0}, 1);
  else
    tell(message);
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment) {
  (void)count;
  KEEP_ERRNO;
  // Looking them up later would take the loader's lock, perhaps in a signal handler, and clear `dlerror`.
  for (enum wrapped function = 0; function < WRAPPED_COUNT; function++)
    next_definition(function);
  dlerror();
  find_run(environment);
  if (!is_recording())
    return;
  struct message message;
  begin(&message, START);
  message.head.other = syscall(SYS_getppid);
  add_usage(&message.head);
  tell_of_program(&message, (const char *)getauxval(AT_EXECFN), arguments, environment);
}

static void tell_of_an_end(struct message *message) {
  if (may_leave_a_depfile)
    ask(message, (char[1]){0}, 1);
  else
    tell(message);
}

__attribute__((destructor)) static void end(void) {
  if (!is_recording())
    return;
  KEEP_ERRNO;
  tell_of_reads();
  struct message message;
  begin(&message, EXIT);
  add_usage(&message.head);
  // `getrusage`'s peak survives `exec`, so it may be the parent's. This one is the program's own.
  message.head.peak_bytes = 1024 * figure_of_status("\nVmHWM:");
  tell_of_an_end(&message);
}

// Shells and lld end this way, which runs no destructor.
EXPORTED void _exit(int status) {
  end();
  NEXT(_exit)(status);
  __builtin_unreachable();
}

EXPORTED void _Exit(int status) { _exit(status); }

static void before_exec(const char *file, char *const *arguments, char *const *environment) {
  if (!is_recording())
    return;
  KEEP_ERRNO;
  tell_of_reads();
  struct message message;
  begin(&message, EXEC);
  add_usage(&message.head);
  tell_of_program(&message, file, arguments, environment);
}

static int after_exec(int result) {
  if (is_recording()) {
    KEEP_ERRNO;
    struct message message;
    begin(&message, EXEC_FAILED);
    tell(&message);
  }
  return result;
}

EXPORTED int execve(const char *file, char *const arguments[], char *const environment[]) {
  before_exec(file, arguments, environment);
  return after_exec(NEXT(execve)(file, arguments, environment));
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[]) {
  before_exec(file, arguments, environment);
  return after_exec(NEXT(execvpe)(file, arguments, environment));
}

EXPORTED int execv(const char *file, char *const arguments[]) {
  before_exec(file, arguments, environ);
  return after_exec(NEXT(execv)(file, arguments));
}

EXPORTED int execvp(const char *file, char *const arguments[]) {
  before_exec(file, arguments, environ);
  return after_exec(NEXT(execvp)(file, arguments));
}

static int spawn(__typeof__(&posix_spawn) next, pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) {
  if (!is_recording())
    return next(pid, file, actions, attributes, arguments, environment);
  struct message message;
  pid_t unwanted;
  pid = pid ? pid : &unwanted;
  begin(&message, SPAWNED);
  int error = next(pid, file, actions, attributes, arguments, environment);
  if (!error) {
    KEEP_ERRNO;
    message.head.other = *pid;
    add_usage(&message.head);
    tell_of_program(&message, file, arguments, environment);
  }
  return error;
}

EXPORTED int posix_spawn(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) {
  return spawn(NEXT(posix_spawn), pid, file, actions, attributes, arguments, environment);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) {
  return spawn(NEXT(posix_spawnp), pid, file, actions, attributes, arguments, environment);
}

// Only here does the kernel give all of a child's time, that of its own ending included.
static pid_t reap(pid_t wanted, int *status, int options, struct rusage *usage) {
  int own_status = 0;
  struct rusage own_usage = {0};
  status = status ? status : &own_status;
  usage = usage ? usage : &own_usage;
  pid_t child = NEXT(wait4)(wanted, status, options, usage);
  if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)) && is_recording()) {
    KEEP_ERRNO;
    struct message message;
    begin(&message, REAPED);
    message.head.other = child;
    message.head.number = *status;
    message.head.cpu_ns = cpu_ns_in(usage);
    message.head.peak_bytes = usage->ru_maxrss * 1024ull;
    tell_of_an_end(&message);
  }
  return child;
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
  return reap(pid, status, options, usage);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage) { return reap(-1, status, options, usage); }
EXPORTED pid_t waitpid(pid_t pid, int *status, int options) { return reap(pid, status, options, NULL); }
EXPORTED pid_t wait(int *status) { return reap(-1, status, 0, NULL); }

// A program that confines itself may be killed for opening a socket.
EXPORTED int prctl(int option, ...) {
  unsigned long values[4];
  va_list list;
  va_start(list, option);
  for (int at = 0; at < 4; at++)
    values[at] = va_arg(list, unsigned long);
  va_end(list);
  if ((option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP) && is_recording()) {
    KEEP_ERRNO;
    tell_of_reads();
    stop_recording();
  }
  return NEXT(prctl)(option, values[0], values[1], values[2], values[3]);
}
