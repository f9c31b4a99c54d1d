// Gets the plugin into a program that has LLVM, with no argument that another program could see.

#include "stub.h"

#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>

#define REGISTER_MODULE_ANALYSES "_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE"

typedef int main_function(int count, char **arguments, char **environment);

// `llvm::errs`. A program that doesn't offer it can load no plugin.
extern void llvm_errs(void) __asm__("_ZN4llvm4errsEv") __attribute__((weak, visibility("default")));

// The plugin marks its files with this, and so they find their step.
EXPORTED char passtat_process[17];

static main_function *programs_main;
static void (*attach)(void *builder);
// glibc's handle for the plugin is its entry in the loader's list.
static struct link_map *loaded;

// A library's code lies between its start and its dynamic section.
bool is_in_plugin(const void *code) {
  return loaded && loaded->l_addr <= (uintptr_t)code && (uintptr_t)code < (uintptr_t)loaded->l_ld;
}

static bool load(const char *path) {
  loaded = dlopen(path, RTLD_LAZY);
  void *(*start)(void) = loaded ? dlsym(loaded, "passtat_start") : NULL;
  if (start) {
    attach = start();
    return true;
  }
  const char *reason = dlerror();
  struct message message;
  begin(&message, REFUSED);
  add_word(&message, reason ? reason : "");
  tell(&message);
  return false;
}

// The answer's words are the token and the plugin, either of which may be empty, and then variables to
// set and options to add. record/hosts.rs gives it.
static void prepare(int *count, char ***arguments) {
  static char answer[4 * PATH_MAX];
  enum { MOST_OPTIONS = 8 };
  KEEP_ERRNO;
  struct message message;
  begin(&message, ASK);
  // Our definition stands in only for that of a library.
  message.head.number = dlsym(RTLD_NEXT, REGISTER_MODULE_ANALYSES) == NULL;
  dlerror();
  char *end = answer + ask(&message, answer, sizeof answer - 2);
  for (size_t at = 0; answer[at] && at < sizeof passtat_process - 1; at++)
    passtat_process[at] = answer[at];
  char *plugin = answer + length_of(answer) + 1, *word = plugin + length_of(plugin) + 1;
  if ((*plugin && !load(plugin)) || word >= end)
    return;

  char **all = (char **)syscall(SYS_mmap, NULL, (*count + MOST_OPTIONS + 1) * sizeof *all, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
  if (all == MAP_FAILED)
    return;
  for (int at = 0; at < *count; at++)
    all[at] = (*arguments)[at];
  for (int added = 0; word < end && added < MOST_OPTIONS; word += length_of(word) + 1, added++) {
    if (*word == '-')
      all[(*count)++] = word;
    else
      putenv(word);
  }
  *arguments = all;
}

// By now the program's own constructors have run, as they have when it loads a plugin itself.
static int main_of_a_host(int count, char **arguments, char **environment) {
  (void)environment;
  prepare(&count, &arguments);
  return programs_main(count, arguments, environ);
}

EXPORTED int __libc_start_main(main_function *main, int count, char **arguments, void *initialize, void *finalize,
                               void *finalize_loader, void *stack_end) {
  programs_main = main;
  return NEXT(__libc_start_main)(llvm_errs && is_recording() ? main_of_a_host : main, count, arguments, initialize,
                                 finalize, finalize_loader, stack_end);
}

EXPORTED void register_module_analyses(void *builder, void *analyses) __asm__(REGISTER_MODULE_ANALYSES);

// As a library's own dependencies have it.
static void *definition_for(struct link_map *library) {
  void *handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
  void *found = handle ? dlsym(handle, REGISTER_MODULE_ANALYSES) : NULL;
  if (handle)
    dlclose(handle);
  return found == (void *)register_module_analyses ? NULL : found;
}

// Every host calls this on each PassBuilder, just after it has registered its plugins. A program such
// as Python can load an LLVM for one module alone, where RTLD_NEXT doesn't look, and even a second one.
void register_module_analyses(void *builder, void *analyses) {
  Dl_info place;
  struct link_map *caller = NULL;
  // Finding the caller reads all of its symbols, and a compiler has one LLVM.
  if (!attach)
    dladdr1(__builtin_return_address(0), &place, (void **)&caller, RTLD_DL_LINKMAP);
  void *next = caller ? definition_for(caller) : NULL;
  next = next ? next : dlsym(RTLD_NEXT, REGISTER_MODULE_ANALYSES);
  for (struct link_map *library = _r_debug.r_map; library && !next; library = library->l_next)
    next = definition_for(library);
  if (attach)
    attach(builder);
  ((void (*)(void *, void *))next)(builder, analyses);
}
