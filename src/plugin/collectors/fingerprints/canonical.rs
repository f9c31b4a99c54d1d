//! A hash of each function and global, from the text of a copy of the module with no debug
//! information and no local names.
//!
//! The printer knows every flag and attribute of its LLVM, so nothing can be overlooked. What is
//! left to do is to take out the names and numbers that depend on the rest of the module: a
//! reference to a type, attribute group, metadata node, declaration or literal is replaced by its
//! number in order of use, and its definition is appended.

use rustc_hash::FxHashMap;

use super::tokens::{Token, tokens_of, unescaped};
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
const LIBRARY_INTRINSICS: &str = "ceil cos exp exp10 exp2 floor fma log log10 log2 memcpy memmove memset pow rint round sin sqrt tan trunc";

#[derive(Default)]
struct Module<'a> {
    /// Functions, variables and aliases, with their names.
    symbols: Vec<(Token<'a>, SymbolKind, Vec<Token<'a>>)>,
    /// What is hashed into whatever refers to it.
    shared: FxHashMap<Token<'a>, Vec<Token<'a>>>,
    /// The target, module flags, and any line of a kind that we don't know.
    rest: Vec<Token<'a>>,
    /// For a function's static variables, names that leave out the programmer's.
    numbered: FxHashMap<Token<'a>, Text<'static>>,
}

pub fn fingerprints(text: &[u8], hash: impl Fn(&[u8]) -> [u8; 32]) -> Vec<Fingerprint<'static>> {
    let mut module = Module::parse(text);
    module.drop_debug_flags();
    module.number_static_locals();
    module.list_what_any_code_may_reach();
    let whole = (MODULE_SYMBOL.as_bytes(), SymbolKind::Module, module.rest.clone());
    let fingerprint = |(name, kind, tokens): &(Token, SymbolKind, Vec<Token>)| {
        let (canonical, uses) = module.canonical(tokens);
        let linkage = &tokens[..tokens.len().min(3)];
        Fingerprint {
            symbol: module.symbol_of(name),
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

    fn number_static_locals(&mut self) {
        let mut counts: FxHashMap<Vec<u8>, usize> = FxHashMap::default();
        for (name, _, tokens) in self.symbols.iter().filter(|(_, kind, _)| *kind == SymbolKind::Variable) {
            let symbol = unescaped(name);
            // `f.count` in C, and `_ZZ1fvE5count` in C++.
            let owner = match symbol.as_bytes() {
                cpp if cpp.starts_with(b"_ZZ") || cpp.starts_with(b"_ZGVZ") => {
                    cpp.windows(2).rposition(|pair| pair[0] == b'E' && pair[1].is_ascii_digit())
                }
                c => memchr::memchr(b'.', c),
            };
            if let Some(length) = owner.filter(|_| tokens.get(2) == Some(&&b"internal"[..])) {
                let owner = &symbol.as_bytes()[..length];
                let count = counts.entry(owner.to_vec()).or_default();
                *count += 1;
                self.numbered.insert(name, [owner, format!(" (static {count})").as_bytes()].concat().into());
            }
        }
    }

    /// Variables in a named section can be read as a table, in their order. And the back end calls
    /// runtime functions, such as `__udivti3`, that no instruction names.
    fn list_what_any_code_may_reach(&mut self) {
        for (name, kind, tokens) in &self.symbols {
            let is_in_a_section =
                || tokens.windows(2).any(|pair| pair[0] == b"section" && pair[1] != b"\"llvm.metadata\"");
            let is_runtime = || name.starts_with(b"@__") && tokens.get(1) != Some(&&b"internal"[..]);
            if if *kind == SymbolKind::Variable { is_in_a_section() } else { is_runtime() } {
                self.rest.push(name);
            }
        }
    }

    fn mentioned_in(&self, assembly: Token) -> impl Iterator<Item = Text<'static>> {
        let mentioned =
            self.symbols.iter().filter(|(name, ..)| memchr::memmem::find(assembly, &name[1..]).is_some());
        mentioned.map(|(name, ..)| self.symbol_of(name))
    }

    fn symbol_of(&self, token: Token) -> Text<'static> {
        self.numbered.get(token).cloned().unwrap_or_else(|| unescaped(token))
    }

    /// The text to hash, and the symbols that it names.
    fn canonical(&self, tokens: &[Token<'a>]) -> (Vec<u8>, Vec<Text<'static>>) {
        let (mut text, mut uses) = (Vec::new(), Vec::new());
        let mut numbers: FxHashMap<Token, usize> = FxHashMap::default();
        let mut queue = std::collections::VecDeque::from([tokens]);
        while let Some(definition) = queue.pop_front() {
            let (mut tokens, mut awaits_assembly) = (definition.iter().copied(), false);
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
                        let symbol = self.symbol_of(token);
                        text.extend(
                            [1].iter().chain(&symbol.as_bytes().len().to_le_bytes()).chain(symbol.as_bytes()),
                        );
                        uses.push(symbol);
                    }
                    _ => {
                        // Assembly can name any symbol.
                        if token[0] == b'"' && std::mem::take(&mut awaits_assembly) {
                            uses.extend(self.mentioned_in(token));
                        }
                        awaits_assembly |= token == b"asm";
                        text.extend_from_slice(token);
                    }
                }
                text.push(b' ');
            }
            text.push(b'\n');
        }
        // An intrinsic can become a call of the library function of its name.
        let (intrinsics, mut uses): (Vec<_>, Vec<_>) =
            uses.into_iter().partition(|symbol| symbol.as_bytes().starts_with(b"llvm."));
        for name in
            intrinsics.iter().filter_map(|intrinsic| intrinsic.as_bytes().split(|&byte| byte == b'.').nth(1))
        {
            let is_library_function = LIBRARY_INTRINSICS.split(' ').any(|known| known.as_bytes() == name);
            uses.extend(
                ["", "f", "l"]
                    .map(|ending| [name, ending.as_bytes()].concat().into())
                    .into_iter()
                    .filter(|_| is_library_function)
                    .take(if name.starts_with(b"mem") { 1 } else { 3 }),
            );
        }
        uses.sort();
        uses.dedup();
        (text, uses)
    }
}
