//! Counts machine instructions by mnemonic. llvm-objdump decodes them, for every target that LLVM has.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use object::{Object, ObjectSection, SectionKind};

use super::elf::Elf;
use crate::toolchain::llvm::majors_on_path;

const DISASSEMBLER: &str = "llvm-objdump";

/// The count and the bytes, by a place in `Elf::definitions` and a mnemonic. Padding is in no definition.
pub type Tally = BTreeMap<(Option<usize>, String), (u64, u64)>;

/// The newest knows the most instructions.
pub fn disassembler() -> io::Result<PathBuf> {
    let versioned =
        majors_on_path(&[DISASSEMBLER]).into_iter().map(|major| format!("{DISASSEMBLER}-{major}"));
    let found = versioned.chain([DISASSEMBLER.to_owned()]).find_map(|name| which::which(name).ok());
    found.ok_or_else(|| io::Error::other(format!("there is no {DISASSEMBLER} on PATH: install llvm")))
}

pub fn tally(disassembler: &Path, elf: &Elf) -> io::Result<Tally> {
    let mut child = Command::new(disassembler)
        .args(["--disassemble", "--disassemble-zeroes", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    // It reads all of its input before it prints.
    let written = child.stdin.take().expect("it is piped").write_all(elf.bytes);
    let tally = read(BufReader::new(child.stdout.take().expect("it is piped")), elf);
    let status = child.wait()?;
    if !status.success() {
        return Err(io::Error::other(format!("{} failed on it ({status})", disassembler.display())));
    }
    written.and(tally)
}

fn read(listing: impl BufRead, elf: &Elf) -> io::Result<Tally> {
    // Sections may share a name, so they are told apart by their order.
    let mut sections = elf.file.sections().filter(|it| it.kind() == SectionKind::Text && it.size() > 0);
    let (mut tally, mut section) = (Tally::new(), None);
    for line in listing.split(b'\n') {
        let line = line?;
        if let Some(heading) = line.strip_prefix(b"Disassembly of section ") {
            section = sections.find(|it| it.name_bytes().ok() == heading.strip_suffix(b":"));
        } else if let Some((address, bytes, mnemonic)) = instruction(&line) {
            let definition = section.as_ref().and_then(|section| elf.definition_at(section.index(), address));
            let sums = tally.entry((definition, mnemonic.to_owned())).or_default();
            *sums = (sums.0 + 1, sums.1 + bytes);
        }
    }
    Ok(tally)
}

/// The address, length and mnemonic in a line such as `  1f: 48 89 e5 \tmovq\t%rsp, %rbp`.
fn instruction(line: &[u8]) -> Option<(u64, u64, &str)> {
    let (address, rest) = line.utf8_chunks().next()?.valid().split_once(": ")?;
    let (encoding, text) = rest.split_once('\t')?;
    let digits = encoding.bytes().filter(u8::is_ascii_hexdigit).count() as u64;
    Some((u64::from_str_radix(address.trim_start(), 16).ok()?, digits / 2, text.split_whitespace().next()?))
}
