// The library that `passtat run` gives to every compiler of a build. It fits any LLVM: it asks `run`
// for the plugin that fits its host, and loads that. If anything fails, it stays out and says nothing.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define REGISTER_MODULE_ANALYSES "_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE"

static void *plugin;
static unsigned llvm_major;
// Set in rustc, where no option loads us.
static void (*attach)(void *builder);

// Fills `answer` with words that each end in NUL, and returns its length. service.rs answers.
static size_t ask_run(char *answer, size_t room) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const char *scratch = getenv("PASSTAT_SCRATCH");
  char question[PATH_MAX + 8] = "plugin";
  ssize_t path_length = readlink("/proc/self/exe", question + sizeof "plugin", PATH_MAX);
  if (!scratch || path_length < 0 ||
      snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", scratch) >= (int)sizeof address.sun_path)
    return 0;
  size_t length = 0;
  int run = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(run, (struct sockaddr *)&address, sizeof address) == 0 &&
      send(run, question, sizeof "plugin" + path_length + 1, MSG_NOSIGNAL) > 0 && shutdown(run, SHUT_WR) == 0)
    for (ssize_t got; (got = read(run, answer + length, room - length)) > 0 || (got < 0 && errno == EINTR);)
      length += got > 0 ? got : 0;
  close(run);
  return length;
}

// Returns what attaches the plugin to a PassBuilder.
static void *start(const char *path) {
  plugin = dlopen(path, RTLD_LAZY);
  void *(*start_plugin)(void) = plugin ? dlsym(plugin, "passtat_start") : NULL;
  return start_plugin ? start_plugin() : NULL;
}

// The answer is the major version of the host's LLVM, and then its plugin, if it has one.
static void load_for_clang(void) {
  char answer[2 * PATH_MAX + 16] = "";
  const char *given = getenv("PASSTAT_LOADED_PLUGIN");
  if (given)
    return (void)start(given);
  ask_run(answer, sizeof answer - 3);
  llvm_major = atoi(answer);
  const char *path = answer + strlen(answer) + 1;
  if (*path)
    start(path);
}

// The preload passes through wrappers until it reaches LLVM. There it puts the environment back, so
// that neither the code that is compiled nor the linker sees it.
static void load_for_rustc(const char *path) {
  if (!dlsym(RTLD_NEXT, REGISTER_MODULE_ANALYSES))
    return;
  attach = start(path);
  const char *preload = getenv("PASSTAT_OLD_PRELOAD");
  if (preload)
    setenv("LD_PRELOAD", preload, 1);
  else
    unsetenv("LD_PRELOAD");
  unsetenv("PASSTAT_OLD_PRELOAD");
  unsetenv("PASSTAT_PRELOADED_PLUGIN");
}

__attribute__((constructor)) static void load(void) {
  int old_errno = errno;
  const char *path = getenv("PASSTAT_PRELOADED_PLUGIN");
  if (path)
    load_for_rustc(path);
  else
    load_for_clang();
  errno = old_errno;
}

// rustc calls this on each PassBuilder just after it would have registered its plugins.
EXPORTED void register_module_analyses(void *builder, void *analyses) __asm__(REGISTER_MODULE_ANALYSES);
void register_module_analyses(void *builder, void *analyses) {
  void (*real)(void *, void *) = dlsym(RTLD_NEXT, REGISTER_MODULE_ANALYSES);
  if (attach)
    attach(builder);
  real(builder, analyses);
}

// PassPluginLibraryInfo is returned by value, and grew in LLVM 22.
#define INFO_FUNCTION(api, ...)                                                                                        \
  struct info_##api {                                                                                                  \
    uint32_t api_version;                                                                                              \
    const char *name, *version;                                                                                        \
    void (*register_callbacks)(void *);                                                                                \
    __VA_ARGS__                                                                                                        \
  };                                                                                                                   \
  static struct info_##api info_##api(void) {                                                                          \
    struct info_##api (*real)(void) = plugin ? dlsym(plugin, "llvmGetPassPluginInfo") : NULL;                          \
    return real ? real()                                                                                               \
                : (struct info_##api){.api_version = api, .name = "passtat", .version = "", .register_callbacks = stay_out}; \
  }

static void stay_out(void *builder) { (void)builder; }
INFO_FUNCTION(1)
INFO_FUNCTION(2, void *before_code_generation;)

// It runs when the host looks the symbol up. A compiler can outlive the run, as under a daemon.
static void (*choose_info(void))(void) {
  void (*get_version)(unsigned *, unsigned *, unsigned *) = llvm_major ? NULL : dlsym(RTLD_DEFAULT, "LLVMGetVersion");
  if (get_version)
    get_version(&llvm_major, NULL, NULL);
  return llvm_major >= 22 ? (void (*)(void))info_2 : (void (*)(void))info_1;
}

EXPORTED void llvmGetPassPluginInfo(void) __attribute__((ifunc("choose_info")));
