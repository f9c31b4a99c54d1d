// Linked into the plugin alone: in a program that uses this crate, it would bring in the need for LLVM.

extern "C" void passtat_on_load();

__attribute__((constructor)) static void onLoad() { passtat_on_load(); }
