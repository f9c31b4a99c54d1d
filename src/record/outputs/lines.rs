//! Charges each byte of code to a line of the user's own, by the line tables.

use std::borrow::Cow;
use std::collections::BTreeMap;

use addr2line::Context;
use addr2line::gimli::{DwarfSections, EndianSlice, RunTimeEndian};
use object::{
    Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget, SectionIndex, SectionKind,
};
use passtat::format::SourceLine;
use passtat::format::paths::{self, Libraries};
use rustc_hash::FxHashMap;

use super::elf::{Definition, Elf};

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
/// `None` in a library's function that was not inlined into the user's.
type Place = Option<(String, u32)>;

#[derive(Default)]
struct Share {
    bytes: u64,
    callees: BTreeMap<Vec<u8>, u64>,
}

/// Empty where there are no line tables, or they can't be read.
pub fn of(elf: &Elf, libraries: &Libraries) -> Vec<SourceLine<'static>> {
    let bases = bases(elf);
    let load =
        |id: addr2line::gimli::SectionId| Ok::<_, ()>(section(elf, id.name(), &bases).unwrap_or_default());
    let Some(sections) = elf.file.section_by_name(".debug_line").and_then(|_| DwarfSections::load(load).ok())
    else {
        return Vec::new();
    };
    let endian = if elf.file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let Ok(context) = Context::from_dwarf(sections.borrow(|bytes| EndianSlice::new(bytes, endian))) else {
        return Vec::new();
    };
    let mut walker = Walker { context: &context, libraries, paths: FxHashMap::default() };
    let mut lines = Vec::new();
    for function in elf.definitions.iter().filter(|it| it.is_code) {
        let start = function.address + bases.get(&function.section).unwrap_or(&0);
        lines.extend(walker.shares(start, function.bytes).into_iter().map(|share| record(function, share)));
    }
    lines
}

fn record(function: &Definition, (place, share): (Place, Share)) -> SourceLine<'static> {
    let mut line = SourceLine::default();
    (line.symbol, line.bytes) = (function.name.to_vec().into(), share.bytes);
    (line.file, line.line) = place.map(|(file, line)| (file.into_bytes().into(), u64::from(line))).unzip();
    line.inlined_bytes = share.callees.values().sum();
    line.callee = share.callees.into_iter().max_by_key(|(_, bytes)| *bytes).map(|(name, _)| name.into());
    line
}

/// In an object every section starts at 0, so its code is given addresses here.
fn bases(elf: &Elf) -> FxHashMap<SectionIndex, u64> {
    let code = elf.file.sections().filter(|section| !elf.is_linked && section.kind() == SectionKind::Text);
    // At 0, code is taken for what a linker has dropped.
    let mut next = 16;
    let place = |section: object::Section| {
        let base = next;
        next += section.size() + 16;
        (section.index(), base)
    };
    code.map(place).collect()
}

/// With an object's relocations applied.
fn section<'a>(elf: &Elf<'a>, name: &str, bases: &FxHashMap<SectionIndex, u64>) -> Option<Cow<'a, [u8]>> {
    let section = elf.file.section_by_name(name)?;
    let mut bytes = section.uncompressed_data().ok()?;
    for (offset, relocation) in section.relocations().filter(|_| !elf.is_linked) {
        let (RelocationKind::Absolute, RelocationTarget::Symbol(index)) =
            (relocation.kind(), relocation.target())
        else {
            continue;
        };
        let symbol = elf.file.symbol_by_index(index).ok()?;
        let base = symbol.section_index().and_then(|index| bases.get(&index)).unwrap_or(&0);
        let field = bytes
            .to_mut()
            .get_mut(offset as usize..)?
            .get_mut(..usize::from(relocation.size() / 8).min(8))?;
        let in_order = |field: &mut [u8]| {
            if !elf.file.is_little_endian() {
                field.reverse()
            }
        };
        in_order(field);
        let stored = field.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        let addend = if relocation.has_implicit_addend() { stored } else { relocation.addend() as u64 };
        field.copy_from_slice(
            &base.wrapping_add(symbol.address()).wrapping_add(addend).to_le_bytes()[..field.len()],
        );
        in_order(field);
    }
    Some(bytes)
}

struct Walker<'a> {
    context: &'a Context<Reader<'a>>,
    libraries: &'a Libraries,
    /// Each file's plain path, if it is the user's.
    paths: FxHashMap<&'a str, Option<String>>,
}

impl Walker<'_> {
    fn shares(&mut self, start: u64, bytes: u64) -> BTreeMap<Place, Share> {
        let (mut shares, end) = (BTreeMap::<Place, Share>::new(), start.saturating_add(bytes));
        let mut covered = start;
        for (address, length, _) in self.context.find_location_range(start, end).into_iter().flatten() {
            let (from, to) = (address.max(covered), address.saturating_add(length).min(end));
            if let Some((place, callee)) = (from < to).then(|| self.place_of(from)).flatten() {
                covered = to;
                let share = shares.entry(place).or_default();
                share.bytes += to - from;
                callee.into_iter().for_each(|name| *share.callees.entry(name).or_default() += to - from);
            }
        }
        shares
    }

    /// Also gives the library function that the line calls. `None` for the user's code with no line.
    fn place_of(&mut self, address: u64) -> Option<(Place, Option<Vec<u8>>)> {
        let mut frames = self.context.find_frames(address).skip_all_loads().ok()?;
        let (mut callee, mut is_own) = (None, false);
        while let Ok(Some(frame)) = frames.next() {
            let Some((file, line)) = frame.location.and_then(|at| Some((at.file?, at.line))) else {
                continue;
            };
            let own = self.paths.entry(file).or_insert_with(|| {
                let path = if file.starts_with('/') {
                    paths::absolute(&"".into(), &file.into())
                } else {
                    file.to_owned()
                };
                Some(path).filter(|path| !self.libraries.have(path))
            });
            match (own, line.filter(|&line| line > 0)) {
                (Some(path), Some(line)) => return Some((Some((path.clone(), line)), callee)),
                (Some(_), None) => is_own = true,
                (None, _) => callee = frame.function.map(|function| function.name.to_vec()),
            }
        }
        (!is_own).then_some((None, None))
    }
}
