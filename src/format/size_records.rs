//! The kinds of line in a `.size` file.

use super::Text;
use super::field::record;

record! {
    /// One file that a build produced, and that no other speaks for: a program, a library or an object.
    Output needs "id" {
        /// The format's version.
        "format" => format: u64,
        /// Two files with one id are copies.
        "id" => id: Text<'a>,
        /// The `run` of its logs.
        "run" => run: Text<'a>,
        /// Its absolute path.
        "path" => path: Text<'a>,
        /// Whether it is a program or a shared library, and not an object or an archive.
        "linked" => linked: bool,
        /// Set if its code has `Mnemonic` lines.
        "disassembled" => disassembled: Option<bool>,
        /// The file's length in lines.
        "#Lines" => lines: u64,
        /// The objects and archives of the build that went into it.
        "#Inputs" => inputs: u64,
        /// Its length on disk.
        "#FileBytes" => file_bytes: u64,
    }
}

record! {
    /// A section that `size -A` lists. Those that an object has for single symbols are added up.
    Section needs "name" {
        /// Such as `.text`.
        "name" => name: Text<'a>,
        /// Whether it takes memory when the program runs, as debug information doesn't.
        "loaded" => loaded: bool,
        /// Its size.
        "#Bytes" => bytes: u64,
    }
}

record! {
    /// A function or variable with a size. Several names for the same bytes are one line.
    Symbol needs "symbol" {
        /// Its name, mangled.
        "symbol" => symbol: Text<'a>,
        /// Its other names.
        "aliases" => aliases: Vec<Text<'a>>,
        /// The section that holds it.
        "section" => section: Text<'a>,
        /// The source of the first object that defines it, where that is known.
        "file" => file: Option<Text<'a>>,
        /// Set if a linker keeps one of its copies, as of an inline function.
        "weak" => weak: Option<bool>,
        /// Set if a shared library offers it to other programs.
        "exported" => exported: Option<bool>,
        /// As `nm -S` gives it.
        "#Bytes" => bytes: u64,
    }
}

record! {
    /// The machine code that one line of the user's own code accounts for in one function.
    SourceLine needs "symbol" {
        /// The function that holds the code.
        "symbol" => symbol: Text<'a>,
        /// `None` for a library's function that was not inlined into the user's.
        "file" => file: Option<Text<'a>>,
        /// The line in `file`.
        "line" => line: Option<u64>,
        /// The library function that the line calls, and that has the most of `inlined_bytes`.
        "callee" => callee: Option<Text<'a>>,
        /// The part of `bytes` that is inlined library code.
        "#InlinedBytes" => inlined_bytes: u64,
        /// With the library code that it pulled in.
        "#Bytes" => bytes: u64,
    }
}

record! {
    /// The machine instructions of one mnemonic in one function.
    Mnemonic needs "opcode" {
        /// As llvm-objdump spells it.
        "opcode" => opcode: Text<'a>,
        /// The function's place among the `Symbol` lines, from 0, since names repeat. `None` outside any, as for padding.
        "symbol_place" => symbol_place: Option<u64>,
        /// The function's name, mangled.
        "symbol" => symbol: Option<Text<'a>>,
        /// How many there are.
        "#Count" => count: u64,
        /// Of them all.
        "#Bytes" => bytes: u64,
    }
}
