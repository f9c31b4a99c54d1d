//! The stub is in every program of a build, and none may notice.

use crate::support::*;

/// Prepares once, and runs `script` with and without `run`. Returns the tools of the steps.
#[track_caller]
fn is_the_same(prepare: &str, script: &str) -> Vec<String> {
    let place = Place::new();
    place.write(
        "a.c",
        "#include <stdio.h>\nint main(void) { fclose(fopen(\"a.c\", \"r\")); puts(\"hello\"); }\n",
    );
    place.write("script.sh", format!("exec 2>&1; set -e\n{script}\n")).run(prepare);
    let (plain, recorded) = (place.run("bash script.sh"), place.run("passtat run -q -- bash script.sh"));
    assert_eq!(plain.out, recorded.out);
    assert_ne!(plain.out, "");
    place.run_file("passtat-out").steps.iter().map(|step| step.tool.to_string()).collect()
}

#[test]
fn sanitized_programs_run() {
    let prepare = "for s in address thread undefined leak; do gcc -fsanitize=$s a.c -o gcc-$s; done
                   for s in address thread memory; do clang -fsanitize=$s a.c -o clang-$s; done";
    // Some kernels randomize more of an address than these runtimes expect, and containers forbid LeakSanitizer's ptrace.
    let tools = is_the_same(
        prepare,
        "export LSAN_OPTIONS=detect_leaks=0; for p in gcc-* clang-*; do setarch -R ./$p; done",
    );
    assert!(tools.contains(&"gcc-address".into()) && tools.contains(&"clang-memory".into()), "{tools:?}");
}

#[test]
fn valgrind_finds_no_fault_in_the_stub() {
    is_the_same("gcc a.c", "valgrind -q --error-exitcode=9 --leak-check=full ./a.out");
}

#[test]
fn programs_that_take_no_stub_say_nothing_and_are_steps() {
    let prepare = "gcc -static a.c -o static; musl-gcc a.c -o musl
                   if [ $UID = 0 ]; then chmod 755 .; cp /usr/bin/id setuid; chown nobody setuid; chmod u+s setuid
                   else ln -s /usr/bin/passwd setuid; fi";
    let script = "./static; ./musl; ./setuid --help; env -i /bin/echo cleared; /lib32/libc.so.6
                  qemu-aarch64 -L /usr/aarch64-linux-gnu /usr/aarch64-linux-gnu/lib/libc.so.6";
    let tools = is_the_same(prepare, script);
    for tool in ["static", "musl", "setuid", "echo", "libc.so.6", "qemu-aarch64"] {
        assert!(tools.contains(&tool.into()), "no {tool} in {tools:?}");
    }
}

#[test]
fn the_users_own_preloads_keep_their_effect() {
    is_the_same("true", "fakeroot sh -c 'touch f; chown 12:34 f; stat -c %u:%g f'");
    let place = Place::new();
    place.write(
        "own.c",
        "#include <stdio.h>\nFILE *fopen(const char *p, const char *m) { puts(\"mine\"); return 0; }",
    );
    place.write("a.c", "#include <stdio.h>\nint main(void) { return fopen(\"a.c\", \"r\") != 0; }");
    let ran = place
        .run("gcc -shared -fPIC own.c -o own.so; gcc a.c; LD_PRELOAD=$PWD/own.so passtat run -q -- ./a.out");
    assert_eq!(ran.out, "mine\n");
}

#[test]
fn a_program_that_confines_itself_is_not_killed() {
    let source = "#include <linux/seccomp.h>\n#include <sys/prctl.h>\n#include <unistd.h>\n#include <linux/filter.h>
        #include <sys/syscall.h>
        int main(void) {
          struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_KILL), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
          prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
          write(1, \"alive\", 5); execl(\"/bin/echo\", \"echo\", \"still\", NULL); }";
    is_the_same(&format!("gcc -x c - <<'END'\n{source}\nEND"), "./a.out");
}

#[test]
fn an_llvm_that_a_program_loads_for_itself_still_builds_pipelines() {
    let source = "#include \"llvm/Passes/PassBuilder.h\"
        extern \"C\" int go() { llvm::PassBuilder b; llvm::ModuleAnalysisManager m; b.registerModuleAnalyses(m); return 7; }";
    let prepare = format!(
        "g++ -w $(llvm-config --cxxflags) -shared -fPIC -x c++ - $(llvm-config --ldflags --libs) -o go.so <<'END'\n{source}\nEND"
    );
    is_the_same(&prepare, "python3 -c 'import ctypes; print(ctypes.CDLL(\"./go.so\").go())'");
}

#[test]
fn errors_descriptors_and_long_commands_are_as_they_were() {
    let script = "ls /proc/self/fd; cat none || echo $?; ./none || echo $?; /bin/echo $(seq 100000) | cksum
                  python3 -c 'import os; print(os.open(\"a.c\", 0), os.system(\"exit 3\"))'; (ulimit -n 4; /bin/echo few)";
    is_the_same("true", script);
}

#[test]
fn a_file_has_its_real_path_and_a_hash_under_each_of_its_names() {
    let place = Place::new();
    place.write("a.c", "#include \"/usr/lib/../include/errno.h\"\nint a;\n");
    place
        .run("passtat run -q -o out -- sh -c 'clang -c a.c && ln a.o b.o && clang -c -x c /dev/null -o c.o'");
    let files = place.run_file("out").files;
    assert!(files.iter().any(|file| file.path == "/usr/include/errno.h"));
    let hash =
        |name| files.iter().find(|file| file.path.to_string().ends_with(name)).unwrap().hash.clone().unwrap();
    assert!(hash("/a.o") == hash("/b.o") && hash("/a.o") != hash("/c.o"));
}
