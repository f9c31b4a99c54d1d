//! Charges each byte of code to a line of the user's own, by the line tables.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use addr2line::gimli::{
    Dwarf, DwarfSections, EndianSlice, FileEntry, RunTimeEndian, Section as _, SectionId, UnitType,
};
use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use object::elf::{R_RISCV_ADD8, R_RISCV_ADD64, R_RISCV_SUB8, R_RISCV_SUB64, SHF_GROUP};
use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationKind,
    RelocationTarget, SectionFlags, SectionIndex, SectionKind,
};
use passtat::format::SourceLine;
use passtat::format::paths::{self, Libraries};
use rustc_hash::FxHashMap;

use super::elf::{Definition, Elf};
use crate::record::image::path_of;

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
    let load = |id: SectionId| Ok::<_, ()>(section(elf, id.name(), &bases).unwrap_or_default());
    let Some(sections) = elf.file.section_by_name(".debug_line").and_then(|_| DwarfSections::load(load).ok())
    else {
        return Vec::new();
    };
    let endian = if elf.file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, endian));
    let of_libraries = code_of_libraries(&dwarf, libraries);
    let Ok(context) = Context::from_dwarf(dwarf) else { return Vec::new() };
    let mut walker = Walker { context: &context, libraries, endian, paths: FxHashMap::default() };
    let mut lines = Vec::new();
    for function in elf.definitions.iter().filter(|it| it.is_code) {
        let start = function.address + bases.get(&function.section).unwrap_or(&0);
        if of_libraries.range(..=start).next_back().is_some_and(|(_, &end)| start < end) {
            lines.push(record(function, (None, Share { bytes: function.bytes, ..Share::default() })));
        } else {
            lines.extend(
                walker.shares(start, function.bytes).into_iter().map(|share| record(function, share)),
            );
        }
    }
    lines
}

/// By their starts, the ends of the code of the units that have no file of the user's. In a Rust program that is
/// most of it, and what was inlined where is dear to read.
fn code_of_libraries(dwarf: &Dwarf<Reader>, libraries: &Libraries) -> BTreeMap<u64, u64> {
    let (mut code, mut headers) = (BTreeMap::new(), dwarf.units());
    while let Ok(Some(header)) = headers.next() {
        let Ok(unit) = dwarf.unit(header) else { continue };
        let Some(table) = unit.line_program.as_ref().map(|program| program.header()) else { continue };
        let is_of_a_library = |file: &FileEntry<Reader>| {
            let mut path = path_of(unit.comp_dir.map_or(&[], |directory| directory.slice())).to_owned();
            for part in file.directory(table).into_iter().chain([file.path_name()]) {
                path.push(path_of(dwarf.attr_string(&unit, part).map_or(&[], |part| part.slice())));
            }
            libraries.have(&plain(&path.to_string_lossy()))
        };
        if !table.file_names().is_empty()
            && table.file_names().iter().all(is_of_a_library)
            && let Ok(mut ranges) = dwarf.unit_ranges(&unit)
        {
            while let Ok(Some(range)) = ranges.next() {
                // At 0 is what a linker has dropped.
                if range.begin > 0 {
                    code.insert(range.begin, range.end);
                }
            }
        }
    }
    code
}

fn plain(path: &str) -> String {
    if path.starts_with('/') { paths::absolute(&"".into(), &path.into()) } else { path.to_owned() }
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
    let section = main_section(&elf.file, name)?;
    let mut bytes = section.uncompressed_data().ok()?;
    for (offset, relocation) in section.relocations().filter(|_| !elf.is_linked) {
        let RelocationTarget::Symbol(index) = relocation.target() else { continue };
        let (length, sign, adds) = match part_of_a_distance(elf, &relocation) {
            Some((length, sign)) => (length, sign, true),
            None if relocation.kind() != RelocationKind::Absolute => continue,
            None => (usize::from(relocation.size() / 8).min(8), 1, relocation.has_implicit_addend()),
        };
        let symbol = elf.file.symbol_by_index(index).ok()?;
        let base = symbol.section_index().and_then(|index| bases.get(&index)).unwrap_or(&0);
        let field = bytes.to_mut().get_mut(offset as usize..)?.get_mut(..length)?;
        let in_order = |field: &mut [u8]| {
            if !elf.file.is_little_endian() {
                field.reverse()
            }
        };
        in_order(field);
        let stored = field.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        let target = base.wrapping_add(symbol.address()).wrapping_add(relocation.addend() as u64);
        let value = target.wrapping_mul(sign as u64).wrapping_add(if adds { stored } else { 0 });
        field.copy_from_slice(&value.to_le_bytes()[..length]);
        in_order(field);
    }
    Some(bytes)
}

/// What was inlined where is in the `.dwo` file, under `-gsplit-dwarf`. Each is asked for once.
fn split_unit<'a>(
    load: &SplitDwarfLoad<Reader<'a>>,
    endian: RunTimeEndian,
) -> Option<Arc<Dwarf<Reader<'a>>>> {
    let directory = path_of(load.comp_dir.map_or(&[], |directory| directory.slice()));
    let bytes = std::fs::read(directory.join(path_of(load.path?.slice()))).ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    let section = |id: SectionId| {
        let data = id.dwo_name().and_then(|name| main_section(&file, name)?.uncompressed_data().ok());
        // The context keeps them for as long as it lives, and this process ends with the summary.
        Ok::<_, ()>(EndianSlice::new(&*data.unwrap_or_default().into_owned().leak(), endian))
    };
    let mut dwarf = Dwarf::load(section).ok()?;
    // addr2line takes the first unit, and type units may come before the compile's.
    let mut units = dwarf.units();
    while let Some(unit) = units.next().ok()? {
        if let UnitType::SplitCompilation(_) = unit.type_() {
            dwarf.debug_info =
                dwarf.debug_info.reader().range_from(unit.offset().as_debug_info_offset()?.0..).into();
        }
    }
    dwarf.make_dwo(&load.parent);
    Some(dwarf.into())
}

/// In an object each type unit has a section of the same name, and they come before the compile's own.
fn main_section<'a, 'f>(file: &'f object::File<'a>, name: &str) -> Option<object::Section<'a, 'f>> {
    let is_in_a_group = |section: &object::Section| matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(SHF_GROUP) != 0);
    let own = file.sections().filter(|section| section.name() == Ok(name) && !is_in_a_group(section)).last();
    own.or_else(|| file.section_by_name(name))
}

/// RISC-V's linker may shorten code, so an object gives each distance as a pair of relocations: one adds
/// the end, and one subtracts the start. Returns the field's bytes, and the symbol's sign.
fn part_of_a_distance(elf: &Elf, relocation: &Relocation) -> Option<(usize, i64)> {
    let is_risc_v = matches!(elf.file.architecture(), Architecture::Riscv32 | Architecture::Riscv64);
    match relocation.flags() {
        RelocationFlags::Elf { r_type: kind @ R_RISCV_ADD8..=R_RISCV_ADD64 } if is_risc_v => {
            Some((1 << (kind - R_RISCV_ADD8), 1))
        }
        RelocationFlags::Elf { r_type: kind @ R_RISCV_SUB8..=R_RISCV_SUB64 } if is_risc_v => {
            Some((1 << (kind - R_RISCV_SUB8), -1))
        }
        _ => None,
    }
}

struct Walker<'a> {
    context: &'a Context<Reader<'a>>,
    libraries: &'a Libraries,
    endian: RunTimeEndian,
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
        let mut lookup = self.context.find_frames(address);
        let mut frames = loop {
            lookup = match lookup {
                LookupResult::Output(frames) => break frames.ok()?,
                LookupResult::Load { load, continuation } => {
                    continuation.resume(split_unit(&load, self.endian))
                }
            };
        };
        let (mut callee, mut is_own) = (None, false);
        while let Ok(Some(frame)) = frames.next() {
            let Some((file, line)) = frame.location.and_then(|at| Some((at.file?, at.line))) else {
                continue;
            };
            let own = self
                .paths
                .entry(file)
                .or_insert_with(|| Some(plain(file)).filter(|path| !self.libraries.have(path)));
            match (own, line.filter(|&line| line > 0)) {
                (Some(path), Some(line)) => return Some((Some((path.clone(), line)), callee)),
                (Some(_), None) => is_own = true,
                (None, _) => callee = frame.function.map(|function| function.name.to_vec()),
            }
        }
        (!is_own).then_some((None, None))
    }
}
