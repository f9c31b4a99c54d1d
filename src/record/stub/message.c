// Sends messages to `passtat run`. Once that has ended they go nowhere, which harms no one.

#include "stub.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>

// With the longest argument that Linux allows, this still fits in one datagram.
enum { MOST_BYTES = 32 << 10 };

static struct sockaddr_un address;
// The process that loaded this program. A child that it forked has another id.
static uint64_t origin;
static uint64_t pid_namespace;

static uint64_t first_number_in(const char *text) {
  uint64_t number = 0;
  while (*text && (*text < '0' || *text > '9'))
    text++;
  for (; *text >= '0' && *text <= '9'; text++)
    number = 10 * number + (*text - '0');
  return number;
}

uint64_t figure_of_status(const char *key) {
  char status[2048];
  int file = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return 0;
  long length = syscall(SYS_read, file, status, sizeof status - 1);
  syscall(SYS_close, file);
  status[length > 0 ? length : 0] = 0;
  const char *at = status;
  while (*at && !starts_with(at, key))
    at++;
  return first_number_in(at);
}

// `start` is the name with its `=`.
static const char *variable(char **environment, const char *start) {
  for (char **entry = environment; entry && *entry; entry++)
    if (starts_with(*entry, start))
      return *entry + length_of(start);
  return "";
}

void find_run(char **environment) {
  const char *path = variable(environment, "PASSTAT_SOCKET=");
  // A filter that the build has added may kill whoever opens a socket.
  if (!*path || figure_of_status("\nSeccomp_filters:") > first_number_in(variable(environment, "PASSTAT_FILTERS=")))
    return;
  for (size_t at = 0; path[at] && at < sizeof address.sun_path - 1; at++)
    address.sun_path[at] = path[at];
  address.sun_family = AF_UNIX;
  origin = syscall(SYS_getpid);
  // The link reads `pid:[4026531836]`.
  char link[32] = "";
  syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/pid", link, sizeof link - 1);
  pid_namespace = first_number_in(link);
}

bool is_recording(void) { return address.sun_family == AF_UNIX; }

void stop_recording(void) { address.sun_family = AF_UNSPEC; }

void begin(struct message *message, enum kind kind) {
  struct timespec now = {0};
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
  message->head = (struct head){
      .kind = kind,
      .pid_namespace = pid_namespace,
      .pid = syscall(SYS_getpid),
      .origin = origin,
      .time_ns = now.tv_sec * 1000000000ull + now.tv_nsec,
  };
  message->pieces[0] = (struct iovec){&message->head, sizeof message->head};
  message->count = 1;
  message->bytes = 0;
}

// `attached` is a descriptor to pass along, or -1.
static void send_part(struct message *message, bool continues, int attached) {
  union {
    struct cmsghdr head;
    char bytes[CMSG_SPACE(sizeof(int))];
  } control = {.bytes = {0}};
  struct msghdr datagram = {
      .msg_name = &address, .msg_namelen = sizeof address, .msg_iov = message->pieces, .msg_iovlen = message->count};
  if (attached >= 0) {
    control.head.cmsg_len = CMSG_LEN(sizeof(int));
    control.head.cmsg_level = SOL_SOCKET;
    control.head.cmsg_type = SCM_RIGHTS;
    __builtin_memcpy(CMSG_DATA(&control.head), &attached, sizeof(int));
    datagram.msg_control = &control;
    datagram.msg_controllen = sizeof control;
  }
  message->head.continues = continues;
  message->head.thread = syscall(SYS_gettid);
  int sender = syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (sender >= 0) {
    while (syscall(SYS_sendmsg, sender, &datagram, MSG_NOSIGNAL) < 0 && errno == EINTR)
      continue;
    syscall(SYS_close, sender);
  }
  message->count = 1;
  message->bytes = 0;
}

void add_bytes(struct message *message, const char *bytes, size_t count) {
  if (message->count == MOST_PIECES || message->bytes > MOST_BYTES)
    send_part(message, true, -1);
  // A program's first arguments and environment lie end to end.
  struct iovec *last = &message->pieces[message->count - 1];
  if ((const char *)last->iov_base + last->iov_len == bytes)
    last->iov_len += count;
  else
    message->pieces[message->count++] = (struct iovec){(void *)bytes, count};
  message->bytes += count;
}

void add_word(struct message *message, const char *word) { add_bytes(message, word, length_of(word) + 1); }

void tell(struct message *message) { send_part(message, false, -1); }

size_t ask(struct message *message, char *answer, size_t room) {
  int ends[2] = {-1, -1};
  syscall(SYS_pipe2, ends, O_CLOEXEC);
  send_part(message, false, ends[1]);
  if (ends[0] < 0)
    return 0;
  // The answer ends when the other copy closes, as it does if `run` is gone.
  syscall(SYS_close, ends[1]);
  size_t length = 0;
  for (long got; (got = syscall(SYS_read, ends[0], answer + length, room - length)) > 0 || (got < 0 && errno == EINTR);)
    length += got > 0 ? got : 0;
  syscall(SYS_close, ends[0]);
  return length;
}
