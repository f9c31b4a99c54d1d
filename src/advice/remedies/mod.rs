//! What may make a build faster or its outputs smaller. A remedy is one row of `table.rs`, from which
//! `explain`, `size` and `investigate` all select.

mod edit;
mod row;
mod situations;
mod table;

use passtat::format::command_line::CommandLine;

pub use edit::{CompilerKind, SourceEdit};
pub use row::{Fact, Remedy};
pub use situations::{for_function, for_generic, for_growth, for_serial, owner};

/// The remedies for what `facts` tell of, the least invasive first. They fit the compiler, and are not
/// already in force in most of `commands`, which is empty where no command is known.
pub fn select(facts: &[Fact], compiler: CompilerKind, commands: &[&CommandLine]) -> Vec<&'static Remedy> {
    let fits = |remedy: &&Remedy| remedy.applies(facts) && remedy.is_open(compiler, commands);
    table::REMEDIES.iter().filter(fits).collect()
}

/// The lower, the less invasive.
pub fn rank(remedy: &Remedy) -> usize {
    table::REMEDIES.iter().position(|row| std::ptr::eq(row, remedy)).unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use passtat::format::command_line::Program;

    use super::Fact::*;
    use super::*;
    use crate::model::products::uses::Use;

    /// Each remedy's options, or else its words. The commands are as a recording has them.
    fn selected(facts: &[Fact], commands: &[&str]) -> String {
        let stored = |command: &&str| {
            let line = CommandLine::of(command.split(' ').map(Into::into).collect());
            CommandLine::of_stored(line.program, &line.stored())
        };
        let lines = Vec::from_iter(commands.iter().map(stored));
        let compiler = CompilerKind::of_tool(commands[0].split(' ').next().unwrap());
        let shown = |remedy: &Remedy| match remedy.options(compiler) {
            options if options.is_empty() => remedy.words(compiler).unwrap_or("(an edit)").to_owned(),
            options => options.join(" "),
        };
        Vec::from_iter(select(facts, compiler, &Vec::from_iter(&lines)).into_iter().map(shown)).join("; ")
    }

    #[test]
    fn remedies_fit_the_compiler_and_what_it_was_told() {
        let (debug, unwinding) = (&[Bytes(Use::Debug)][..], &[Bytes(Use::Unwinding), Cxx][..]);
        for (facts, commands, expected) in [
            (debug, &["clang -gdwarf-4"][..], "-gline-tables-only; -gz; strip"),
            (debug, &["x86_64-linux-gnu-g++-12 -g -gz=none"], "-g1; -gz; strip"),
            (debug, &["cc -g -g1 -gz=zstd"], "strip"),
            (debug, &["clang -gmlt -gz", "clang -g -gz", "clang -g"], "-gline-tables-only; strip"),
            (debug, &["rustc -C debuginfo=1 -C strip=symbols"], ""),
            (debug, &["rustc -g"], "-Cdebuginfo=line-tables-only; -Cstrip=debuginfo"),
            (
                unwinding,
                &["g++ -fno-exceptions -fexceptions -fno-asynchronous-unwind-tables"],
                "-fno-exceptions",
            ),
            (unwinding, &["clang -cc1 -funwind-tables=2"], "-fno-asynchronous-unwind-tables"),
            (&unwinding[..1], &["gcc"], "-fno-asynchronous-unwind-tables"),
            (unwinding, &["rustc --codegen panic=abort"], ""),
            (&[Bytes(Use::Code)], &["clang -O2 -Oz"], ""),
            (&[Bytes(Use::Code)], &["gcc -Os -O2"], "-Os"),
            (&[Pass("SLPVectorizerPass"), Optimized], &["clang -O2"], "-fno-slp-vectorize"),
            (&[Pass("SLPVectorizerPass"), Optimized], &["gcc -O2"], "-fno-tree-slp-vectorize"),
            (&[Pass("SimpleLoopUnswitchPass"), Optimized], &["rustc -O"], "-Copt-level=2"),
            (&[Pass("SimpleLoopUnswitchPass"), Optimized], &["clang -Os"], ""),
            (&[BackendPass("Machine code sinking")], &["clang"], "-mllvm -disable-machine-sink"),
            (&[BackendPass("Machine code sinking")], &["rustc"], "-Cllvm-args=-disable-machine-sink"),
            (&[BackendPass("Machine code sinking")], &["llc"], "-disable-machine-sink"),
            (&[BackendPass("Machine code sinking")], &["gcc"], ""),
            (&[SlowStep, Foreign], &["rustc"], "turn off those of the crate's features that you don't use"),
        ] {
            assert_eq!(selected(facts, commands), expected, "{commands:?}");
        }
    }

    #[test]
    fn every_kind_of_work_has_advice_on_the_source() {
        for activity in crate::model::activities::Activity::all() {
            let has_advice = |compiler| {
                select(&[Doing(activity), Own], compiler, &[]).iter().any(|it| it.is_only_advice(compiler))
            };
            assert!(has_advice(CompilerKind::Clang) || has_advice(CompilerKind::Rustc), "{activity:?}");
        }
    }

    #[test]
    fn only_make_is_told_of_its_jobs() {
        let advice = |tools: &[&str]| for_serial(tools)[0].words(CompilerKind::Other).unwrap();
        assert!(advice(&["gmake", "cc"]).contains("make -j"));
        for tools in [&["make", "cargo"][..], &["cmake", "ninja"], &["sh"]] {
            assert!(!advice(tools).contains("make"), "{tools:?}");
        }
    }

    #[test]
    fn each_compiler_takes_all_of_its_options() {
        let scratch = tempfile::tempdir().unwrap();
        for (compiler, command) in [
            (CompilerKind::Clang, "clang-22 -Werror=unknown-warning-option -xc++ -c -"),
            (CompilerKind::Gcc, "gcc -xc++ -c -"),
            (CompilerKind::Rustc, "rustc --crate-type=lib --emit=obj -"),
        ] {
            let mut words = command.split(' ');
            let mut command = Command::new(words.next().unwrap());
            command.args(words).arg("-o").arg(scratch.path().join("a.o"));
            command.args(table::REMEDIES.iter().flat_map(|remedy| remedy.options(compiler)));
            let output = command.output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
    }

    /// It also shows that each option is one that `CommandLine` reads as the compiler does.
    #[test]
    fn no_option_is_advised_to_a_command_that_has_it() {
        for (compiler, program) in
            [(CompilerKind::Clang, Program::Driver), (CompilerKind::Rustc, Program::Rustc)]
        {
            for remedy in table::REMEDIES.iter().filter(|remedy| !remedy.options(compiler).is_empty()) {
                let words = [vec![String::new()], remedy.options(compiler)].concat();
                let line = CommandLine::of_program(program, words.iter().cloned().map(Into::into).collect());
                assert!(!remedy.is_open(compiler, &[&line]) && line.operands().next().is_none(), "{words:?}");
            }
        }
    }
}
