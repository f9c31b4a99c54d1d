//! The first page of `--help`: where each kind of user starts, and the commands by what they are for.

const STARTS: [(&str, &str); 3] = [
    (
        "A slow C++ build",
        "\
  passtat run -- make CC=clang CXX=clang++    record it; cmake --build and ninja work too
  passtat explain                             say why it was slow, and what to try
  passtat report --by header                  or by template, file, function, pass",
    ),
    (
        "A slow Rust build",
        "\
  passtat run -- cargo build --release        record it, after cargo clean
  passtat report --by step                    the crates that the build waited for
  passtat report --by function --sort size    the generics with the most IR
  passtat size                                the crates and functions in the binary",
    ),
    (
        "Working on a pass",
        "\
  opt -load-pass-plugin=\"$(passtat plugin --cc opt)\" -passes='default<O2>' -disable-output a.ll
  clang -fpass-plugin=\"$(passtat plugin --cc clang)\" -O2 -c a.c
  cat passtat-out/*statistics.log             each pass's time and opcodes; or passtat report
  passtat run -- opt -load-pass-plugin=./mine.so -passes=mine -disable-output a.ll",
    ),
];

const GROUPS: [(&str, &[&str]); 5] = [
    ("Record", &["run", "plugin", "doctor"]),
    (
        "Find out why a C++ or Rust build is slow or large",
        &["explain", "report", "size", "investigate", "tune", "trace"],
    ),
    ("Work on a pass", &["histogram", "cost", "reproduce", "pairs"]),
    ("See what a change did", &["diff", "trend", "bench", "compare"]),
    ("Other commands", &["export", "completions"]),
];

const ENDING: &str = "\
`passtat COMMAND --help` has each command's options and examples, and -V prints the version.
Exit status: 0 fine, 1 a requested check failed, 2 wrong use or nothing readable.";

pub fn grouped(command: clap::Command) -> clap::Command {
    let header = *command.get_styles().get_header();
    let section = |title: &str, lines: &str| format!("{header}{title}:{header:#}\n  {lines}\n\n");
    let line = |name: &&str| {
        let about = command.find_subcommand(name).and_then(clap::Command::get_about);
        format!("{name:<12} {}", about.map(ToString::to_string).unwrap_or_default())
    };
    let starts = STARTS.map(|(title, lines)| section(title, lines)).concat();
    let groups =
        GROUPS.map(|(title, names)| section(title, &Vec::from_iter(names.iter().map(line)).join("\n  ")));
    let template =
        format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{starts}{}{ENDING}\n", groups.concat());
    // The man page has no template.
    let examples = STARTS.map(|(title, lines)| format!("{title}:\n\n  {lines}\n\n")).concat() + ENDING;
    command.help_template(template).after_help(examples)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn each_command_is_in_one_group() {
        let command = crate::cli::Command::command();
        let visible = command.get_subcommands().filter(|it| !it.is_hide_set()).map(clap::Command::get_name);
        let mut lists =
            [Vec::from_iter(visible), super::GROUPS.iter().flat_map(|group| group.1).copied().collect()];
        lists.iter_mut().for_each(|list| list.sort_unstable());
        assert_eq!(lists[0], lists[1]);
    }
}
