//! What a program's arguments say of its work.

pub struct CommandLine {
    pub words: Vec<Vec<u8>>,
    pub output: Option<Vec<u8>>,
    /// The last word that is named as IR or Fortran is. Those hosts' modules may not say.
    pub input: Option<Vec<u8>>,
    pub crate_name: Option<Vec<u8>>,
    /// `test` for a test harness.
    pub crate_type: Option<Vec<u8>>,
}

impl CommandLine {
    pub fn of(words: Vec<Vec<u8>>, is_rustc: bool) -> Self {
        let after = |start: &str| words.iter().rev().find_map(|word| word.strip_prefix(start.as_bytes()));
        let value = |option: &str| {
            let separate = words.windows(2).rfind(|pair| pair[0] == option.as_bytes());
            separate.map(|pair| &pair[1][..]).or_else(|| after(&format!("{option}=")))
        };
        let mut output = value("-o").or_else(|| after("/Fo")).or_else(|| after("-Fo")).map(<[u8]>::to_vec);
        let (mut crate_name, mut crate_type) = (None, None);
        if is_rustc {
            let stem = || {
                words.iter().find_map(|word| word.strip_suffix(b".rs")?.rsplit(|&byte| byte == b'/').next())
            };
            let name = value("--crate-name").or_else(stem).unwrap_or_default();
            let name: Vec<u8> = name.iter().map(|&byte| if byte == b'-' { b'_' } else { byte }).collect();
            let is_test = words.iter().any(|word| word == b"--test");
            crate_type =
                Some(if is_test { b"test" } else { value("--crate-type").unwrap_or(b"bin") }.to_vec());
            // What the names of all its files share.
            let ending = after("extra-filename=").or_else(|| after("-Cextra-filename=")).unwrap_or_default();
            output =
                output.or_else(|| Some([value("--out-dir").unwrap_or(b"."), b"/", &name, ending].concat()));
            crate_name = Some(name).filter(|name| !name.is_empty());
        }
        let is_an_input = |word: &&Vec<u8>| {
            let ending = word.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
            ["ll", "bc", "mir", "f", "for", "f77", "f90", "f95", "f03", "f08", "cuf"]
                .iter()
                .any(|known| ending.len() < word.len() && ending.eq_ignore_ascii_case(known.as_bytes()))
                && !word.starts_with(b"-")
                && output.as_ref() != Some(word)
        };
        let input = words.iter().rfind(is_an_input).cloned();
        Self { words, input, output, crate_name, crate_type }
    }
}
