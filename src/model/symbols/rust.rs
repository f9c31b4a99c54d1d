//! What Rust's two manglings say of where a function comes from.
//!
//! A legacy symbol names a function as the source does, `Vec<T>::push`, and its instances differ by a hash.
//! A v0 symbol has the instance's types, `<Vec<u8>>::push`, and a number for its `impl`.

use super::demangle::{legacy_hash, rust};
use super::syntax::{Piece, pieces, split, without_arguments};

pub const CLOSURE: &str = "{{closure}}";

/// The first crate in the symbol's name.
pub fn crate_of(symbol: &str) -> Option<String> {
    let name = rust(symbol).filter(|_| symbol.starts_with("_R") || legacy_hash(symbol).is_some())?;
    let path = name.split_once("::")?.0;
    // `<[T]>::len` names none.
    Some(path.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()?.to_owned())
        .filter(|name| !name.is_empty())
}

/// Only the compiler's own functions, such as `drop_in_place<u8>`, have an instance's types in a legacy name.
pub fn legacy_folded(name: &str) -> String {
    match pieces(name).last() {
        Some(Piece::Arguments(inside)) => format!("{}<>", &name[..name.len() - inside.len() - 2]),
        _ => name.to_owned(),
    }
}

/// A v0 name of the form `<owner as of_trait>rest`.
pub struct Method<'a> {
    pub owner: &'a str,
    pub of_trait: Option<&'a str>,
    rest: &'a str,
}

impl<'a> Method<'a> {
    pub fn of(name: &'a str) -> Option<Self> {
        let Piece::Impl(inside) = *pieces(name).first()? else { return None };
        let parts = split(inside, " as ");
        Some(Self { owner: parts[0], of_trait: parts.get(1).copied(), rest: &name[inside.len() + 2..] })
    }

    /// With another owner and trait, and without the method's own arguments.
    pub fn with(&self, owner: &str, of_trait: Option<&str>) -> String {
        let of_trait = of_trait.map_or(String::new(), |name| format!(" as {name}"));
        format!("<{owner}{of_trait}>{}", without_arguments(self.rest, "<>"))
    }
}

/// The part of a v0 symbol that says which `impl` holds the function: its number, and its module or function.
/// It comes first, so it has no references back. A trait's own method has none.
pub fn impl_of(symbol: &str) -> Option<&str> {
    let mut rest = symbol.strip_prefix("_R")?;
    let mut start = None;
    let mut identifiers = 1;
    loop {
        rest = match rest.bytes().next()? {
            b'N' => {
                identifiers += usize::from(start.is_some());
                rest.get(2..)?
            }
            b'I' => &rest[1..],
            // Of an `impl` in a method, the outer one's module is as far as we read.
            b'M' | b'X' => {
                (start, identifiers) = (start.or(Some(rest)), 1);
                after_number(&rest[1..])?
            }
            b'C' => break,
            _ => return start.map(|start| &start[..start.len() - rest.len()]),
        };
    }
    let (start, mut rest) = (start?, &rest[1..]);
    for _ in 0..identifiers {
        let counted = after_number(rest)?.trim_start_matches('u');
        let digits =
            if counted.starts_with('0') { 1 } else { counted.find(|c: char| !c.is_ascii_digit())? };
        let text = &counted[digits..];
        rest = text.strip_prefix('_').unwrap_or(text).get(counted[..digits].parse().ok()?..)?;
    }
    Some(&start[..start.len() - rest.len()])
}

/// Skips the number that tells namesakes apart.
fn after_number(text: &str) -> Option<&str> {
    if text.starts_with('s') { Some(text.split_once('_')?.1) } else { Some(text) }
}
