//! The arguments that a command keeps in files, as in `clang @objects.rsp`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use encoding_rs::Encoding;
use passtat::format::command_line::Program;

/// A file may name itself.
const MOST_FILES: usize = 100;

/// A word that names no file stays as it is, as it does for the compiler.
pub fn expanded(mut words: Vec<Vec<u8>>, program: Program, directory: &Path) -> Vec<Vec<u8>> {
    let (mut place, mut files) = (1, 0);
    while place < words.len() && files < MOST_FILES {
        let path = words[place].strip_prefix(b"@").map(|name| directory.join(OsStr::from_bytes(name)));
        // Reading a pipe would take the words from the compiler.
        match path
            .filter(|path| path.is_file() && !is_a_descriptor(path))
            .and_then(|path| fs::read(path).ok())
        {
            Some(text) => {
                words.splice(place..=place, words_in(&text, program));
                files += 1;
            }
            None => place += 1,
        }
    }
    words
}

/// Such a name means another file to us than to the compiler.
fn is_a_descriptor(path: &Path) -> bool {
    ["/dev/fd", "/dev/stdin", "/proc"].iter().any(|start| path.starts_with(start))
}

/// rustc has one to a line. The others split at spaces, and know quotes and backslashes but no comments.
fn words_in(text: &[u8], program: Program) -> Vec<Vec<u8>> {
    // As in clang, only a file with a byte order mark is decoded: a path need not be text.
    let decoded = Encoding::for_bom(text).map(|(encoding, _)| encoding.decode(text).0);
    let text = decoded.as_deref().map_or(text, str::as_bytes);
    if program == Program::Rustc {
        return String::from_utf8_lossy(text).lines().map(Vec::from).collect();
    }
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(bytes.next()),
            (b'"' | b'\'', None) => (quote, _) = (Some(byte), word.get_or_insert_default()),
            _ if quote == Some(byte) => quote = None,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        /// The recorder parses what any build gives any tool.
        #[test]
        fn no_text_upsets_the_parsers_and_every_word_is_in_one_argument(
            pieces in proptest::collection::vec(proptest::sample::select(PIECES), 0..30),
            tool in proptest::sample::select(&["cc", "cc1", "as", "ld", "ar", "ranlib", "rustc", "opt"][..]),
        ) {
            let mut words = words_in(&pieces.concat(), Program::Driver);
            words.insert(0, tool.into());
            let line = passtat::format::command_line::CommandLine::of(words.clone());
            let _ = (line.links(), line.output(), line.depfile(), line.crate_name(), line.stored(), line.level());
            proptest::prop_assert_eq!(line.words_without(|_| false), words);
        }
    }

    const PIECES: &[&[u8]] = &[
        b" ", b" ", b" ", b"-", b"--", b"-o", b"-C", b"-x", b"-MD", b"-c", b"/Fo", b"-Wp,", b"=", b"/", b".",
        b"a.c", b"\xff", b"\"", b"\\", b"-cc1", b"--print",
    ];

    #[test]
    fn a_file_is_bytes_unless_it_has_a_byte_order_mark() {
        let utf_16 = Vec::from_iter("\u{feff}-c é.c\r\n".encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(words_in(&utf_16, Program::Driver), ["-c", "é.c"].map(Vec::from));
        assert_eq!(words_in(b"\xe9.c", Program::Driver), [b"\xe9.c"]);
    }

    #[test]
    fn files_nest_and_one_that_names_itself_ends() {
        let directory = tempfile::tempdir().unwrap();
        for (name, text) in [("a", "\u{feff}-O2\r\n'b c.o' #d\\ e \"\" @b"), ("b", "-g"), ("c", "@c")] {
            fs::write(directory.path().join(name), text).unwrap();
        }
        let words = ["cc", "@a", "@none", "@c"].map(Vec::from).into();
        let expected = ["cc", "-O2", "b c.o", "#d e", "", "-g", "@none", "@c"].map(Vec::from);
        assert_eq!(expanded(words, Program::Driver, directory.path()), expected);
    }
}
