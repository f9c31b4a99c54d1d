//! A hash of each function and global, from the text of a copy of the module with no debug
//! information and no local names.
//!
//! The printer knows every flag and attribute of its LLVM, so nothing can be overlooked. What is
//! left to do is to take out the names and numbers that depend on the rest of the module: a
//! reference to a type, attribute group, metadata node, declaration or literal is replaced by its
//! number in order of use, and its definition is appended.

use rustc_hash::FxHashMap;

use crate::format::names::MODULE_SYMBOL;
use crate::format::{Fingerprint, SymbolKind, Text};

/// What says only where the source was, or how it was built and can be debugged.
const IGNORED_METADATA: [&str; 4] = ["!llvm.ident", "!llvm.commandline", "!llvm.dbg.cu", "!llvm.gcov"];
const DEBUG_FLAGS: [&str; 5] = [
    "\"Dwarf Version\"",
    "\"Debug Info Version\"",
    "\"DWARF64\"",
    "\"CodeView\"",
    "\"debug-info-assignment-tracking\"",
];
/// clang names a file's constructor after the file.
const FILE_CONSTRUCTOR: &[u8] = b"_GLOBAL__sub_I_";

type Token<'a> = &'a [u8];

#[derive(Default)]
struct Module<'a> {
    /// Functions, variables and aliases, with their names.
    symbols: Vec<(Token<'a>, SymbolKind, Vec<Token<'a>>)>,
    /// What is hashed into whatever refers to it.
    shared: FxHashMap<Token<'a>, Vec<Token<'a>>>,
    /// The target, module flags, and any line of a kind that we don't know.
    rest: Vec<Token<'a>>,
}

pub fn fingerprints(text: &[u8], hash: impl Fn(&[u8]) -> [u8; 32]) -> Vec<Fingerprint<'static>> {
    let mut module = Module::parse(text);
    module.drop_debug_flags();
    let whole = (MODULE_SYMBOL.as_bytes(), SymbolKind::Module, module.rest.clone());
    let fingerprint = |(name, kind, tokens): &(Token, SymbolKind, Vec<Token>)| {
        let (canonical, uses) = module.canonical(tokens);
        let linkage = &tokens[..tokens.len().min(3)];
        Fingerprint {
            symbol: symbol_of(name),
            kind: *kind,
            local: linkage.iter().any(|&word| word == b"internal" || word == b"private"),
            hash: hash(&canonical)[..16]
                .iter()
                .flat_map(|byte| format!("{byte:02x}").into_bytes())
                .collect::<Vec<u8>>()
                .into(),
            uses,
        }
    };
    let mut fingerprints: Vec<_> = module.symbols.iter().chain([&whole]).map(fingerprint).collect();
    fingerprints.sort_by(|a, b| a.symbol.cmp(&b.symbol));
    fingerprints
}

impl<'a> Module<'a> {
    fn parse(text: &'a [u8]) -> Self {
        let mut module = Self::default();
        let mut lines = text.split(|&byte| byte == b'\n');
        while let Some(line) = lines.next() {
            let mut tokens = tokens_of(line);
            let Some(&first) = tokens.first() else { continue };
            let has = |word: &str| tokens.iter().take(12).any(|&token| token == word.as_bytes());
            let global = tokens.iter().copied().find(|token| token[0] == b'@').unwrap_or(first);
            match first {
                b"source_filename" => {}
                b"define" => {
                    tokens.extend(lines.by_ref().take_while(|&line| line != b"}").flat_map(tokens_of));
                    module.symbols.push((global, SymbolKind::Function, tokens));
                }
                b"declare" => drop(module.shared.insert(global, tokens)),
                b"attributes" => drop(module.shared.insert(tokens[1], tokens.split_off(2))),
                [b'@', ..] if has("external") || has("extern_weak") => {
                    drop(module.shared.insert(first, tokens))
                }
                // A literal: neither its name nor its address means anything.
                [b'@', ..] if has("private") && has("unnamed_addr") && has("constant") => {
                    module.shared.insert(first, tokens.split_off(1));
                }
                [b'@', ..] => module.symbols.push((first, SymbolKind::Variable, tokens)),
                [b'$', ..] if has("any") => drop(module.shared.insert(first, tokens)),
                [b'%', ..] | [b'!', b'0'..=b'9', ..] => {
                    // The strings of an alias scope name its function's arguments, for people.
                    let is_scope = tokens.get(2) == Some(&&b"distinct"[..]) && tokens.get(5) == Some(&first);
                    tokens.retain(|token| !(is_scope && token.starts_with(b"!\"")));
                    module.shared.insert(first, tokens.split_off(1));
                }
                _ if IGNORED_METADATA.iter().any(|name| name.as_bytes() == first) => {}
                _ => module.rest.append(&mut tokens),
            }
        }
        module
    }

    fn drop_debug_flags(&mut self) {
        let is_debug_flag =
            |token: &Token| DEBUG_FLAGS.iter().any(|flag| token.strip_prefix(b"!") == Some(flag.as_bytes()));
        self.rest.retain(|token| !self.shared.get(token).is_some_and(|node| node.iter().any(is_debug_flag)));
    }

    /// The text to hash, and the symbols that it names.
    fn canonical(&self, tokens: &[Token<'a>]) -> (Vec<u8>, Vec<Text<'static>>) {
        let (mut text, mut uses) = (Vec::new(), Vec::new());
        let mut numbers: FxHashMap<Token, usize> = FxHashMap::default();
        let mut queue = std::collections::VecDeque::from([tokens]);
        while let Some(definition) = queue.pop_front() {
            let mut tokens = definition.iter().copied();
            while let Some(token) = tokens.next() {
                // Inline assembly carries its line number.
                if token == b"!srcloc" {
                    tokens.next();
                    continue;
                }
                let count = numbers.len();
                match self.shared.get(token) {
                    Some(shared)
                        if !std::ptr::eq(shared.as_slice(), definition)
                            || token[0] != b'@'
                            || shared[0] == b"=" =>
                    {
                        let number = *numbers.entry(token).or_insert_with(|| {
                            queue.push_back(shared);
                            count
                        });
                        text.extend([0, token[0]].into_iter().chain(number.to_le_bytes()));
                    }
                    _ if token[0] == b'@' => {
                        let symbol = symbol_of(token);
                        text.extend(
                            [1].iter().chain(&symbol.as_bytes().len().to_le_bytes()).chain(symbol.as_bytes()),
                        );
                        uses.push(symbol);
                    }
                    _ => text.extend_from_slice(token),
                }
                text.push(b' ');
            }
            text.push(b'\n');
        }
        uses.retain(|symbol| !symbol.as_bytes().starts_with(b"llvm."));
        uses.sort();
        uses.dedup();
        (text, uses)
    }
}

/// Words, quoted strings and single marks. Commas and comments say nothing.
fn tokens_of(line: &[u8]) -> Vec<Token<'_>> {
    let is_of_a_word = |byte: u8| byte.is_ascii_alphanumeric() || b"-$._@%!#\\+".contains(&byte);
    let mut tokens = Vec::new();
    let mut rest = line;
    while let Some(&first) = rest.first().filter(|&&first| first != b';') {
        let mut length = rest.iter().take_while(|&&byte| is_of_a_word(byte)).count();
        if rest.get(length) == Some(&b'"') {
            // A quote inside a string is escaped as \22.
            length += memchr::memchr(b'"', &rest[length + 1..]).map_or(1, |end| end + 2);
        }
        let (token, after) = rest.split_at(length.max(1));
        if first != b' ' && first != b',' {
            tokens.push(token);
        }
        rest = after;
    }
    tokens
}

/// The symbol that `@name` or `@"na\6De"` stands for.
fn symbol_of(token: Token) -> Text<'static> {
    let name = token.strip_prefix(b"@").unwrap_or(token);
    let mut rest = name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")).unwrap_or(name);
    let mut symbol = Vec::new();
    while let Some((&byte, after)) = rest.split_first() {
        let escaped = || u8::from_str_radix(std::str::from_utf8(after.get(..2)?).ok()?, 16).ok();
        let (byte, skipped) = match byte {
            b'\\' if after.first() == Some(&b'\\') => (byte, 1),
            b'\\' => escaped().map_or((byte, 0), |byte| (byte, 2)),
            _ => (byte, 0),
        };
        symbol.push(byte);
        rest = &after[skipped..];
    }
    // ThinLTO's suffix for a local symbol comes from the module's path.
    if let Some(suffix) = memchr::memmem::rfind(&symbol, b".llvm.")
        .filter(|&at| symbol[at + 6..].iter().all(u8::is_ascii_digit))
    {
        symbol.truncate(suffix);
    }
    if symbol.starts_with(FILE_CONSTRUCTOR) {
        symbol.truncate(FILE_CONSTRUCTOR.len());
    }
    symbol.into()
}
