//! The sections and symbols of one ELF or WebAssembly file, as `size -A` and `nm -S` list them.

use object::elf::{
    ET_CORE, ET_EXEC, ET_REL, SHF_ALLOC, SHT_NULL, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB,
    SHT_SYMTAB_SHNDX,
};
use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{File, Object, ObjectSection, ObjectSymbol, SectionIndex, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// LLVM's packed relocations.
const SHT_CREL: u32 = 0x4000_0014;

pub struct Definition<'a> {
    pub name: &'a [u8],
    pub aliases: Vec<&'a [u8]>,
    pub section: SectionIndex,
    pub address: u64,
    pub bytes: u64,
    pub is_code: bool,
    pub is_local: bool,
    pub is_weak: bool,
    pub is_exported: bool,
    /// For a local one, the file name that the symbol table has before it.
    pub unit: &'a [u8],
}

pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub file: File<'a>,
    pub is_linked: bool,
    /// Whether all but its exported symbols are gone.
    pub is_stripped: bool,
    /// By section and address.
    pub definitions: Vec<Definition<'a>>,
    /// Each one's name, bytes, and whether it is loaded.
    pub sections: FxHashMap<SectionIndex, (&'a [u8], u64, bool)>,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let file = File::parse(bytes).ok()?;
        let (kind, sections) = match &file {
            File::Elf32(elf) => sections_of(elf),
            File::Elf64(elf) => sections_of(elf),
            File::Wasm(_) => sections_of_webassembly(&file),
            _ => return None,
        };
        let (is_linked, is_stripped) = (kind != ET_REL, file.symbols().next().is_none());
        let exported: FxHashSet<_> =
            file.dynamic_symbols().filter(|it| it.is_definition()).flat_map(|it| it.name_bytes()).collect();
        let (mut unit, mut definitions) = (&[][..], Vec::new());
        for symbol in if is_stripped { file.dynamic_symbols() } else { file.symbols() } {
            let name = symbol.name_bytes().unwrap_or_default();
            if symbol.kind() == SymbolKind::File {
                unit = name.rsplit(|&byte| byte == b'/').next().unwrap_or(name);
            } else if let Some(section) =
                symbol.section_index().filter(|_| symbol.size() > 0 && !name.is_empty())
            {
                let is_code = symbol.kind() == SymbolKind::Text;
                // Its lowest bit marks Thumb code.
                let is_arm = is_code && file.architecture() == object::Architecture::Arm;
                definitions.push(Definition {
                    name,
                    aliases: Vec::new(),
                    section,
                    address: symbol.address() & !u64::from(is_arm),
                    bytes: symbol.size(),
                    is_code,
                    is_local: symbol.is_local(),
                    is_weak: symbol.is_weak(),
                    is_exported: exported.contains(name),
                    unit: if symbol.is_local() { unit } else { &[] },
                });
            }
        }
        definitions.sort_by_key(|it| (it.section.0, it.address, it.bytes, it.is_local, it.name));
        definitions.dedup_by(|next, kept| {
            let is_an_alias =
                (next.section, next.address, next.bytes) == (kept.section, kept.address, kept.bytes);
            kept.aliases.extend(is_an_alias.then_some(next.name));
            is_an_alias
        });
        let mut elf = Self { bytes, file, is_linked, is_stripped, definitions, sections };
        elf.fold_sections();
        (kind != ET_CORE).then_some(elf)
    }

    /// `.text._Z1fv` is a part of `.text`, as it will be once it is linked.
    fn fold_sections(&mut self) {
        let names: FxHashSet<&[u8]> =
            self.definitions.iter().flat_map(|it| it.aliases.iter().copied().chain([it.name])).collect();
        for (name, ..) in self.sections.values_mut().filter(|_| !self.is_linked) {
            let is_a_symbol = |rest: &[u8]| names.contains(rest) || rest.starts_with(b".L");
            let end = (1..name.len()).find(|&dot| name[dot] == b'.' && is_a_symbol(&name[dot + 1..]));
            *name = &name[..end.unwrap_or(name.len())];
        }
    }

    /// The place of the definition that holds an address.
    pub fn definition_at(&self, section: SectionIndex, address: u64) -> Option<usize> {
        let after = self.definitions.partition_point(|it| (it.section.0, it.address) <= (section.0, address));
        let last = self.definitions[..after].last()?;
        (last.section == section && address - last.address < last.bytes).then(|| after - 1)
    }

    pub fn section_name(&self, index: SectionIndex) -> &'a [u8] {
        self.sections.get(&index).map_or(&[], |section| section.0)
    }
}

type Sections<'a> = FxHashMap<SectionIndex, (&'a [u8], u64, bool)>;

/// Also gives the file's type. Tables that only a linker reads are left out.
fn sections_of<'a, H: FileHeader>(elf: &ElfFile<'a, H>) -> (u16, Sections<'a>) {
    let endian = elf.endian();
    let listed = elf.sections().filter_map(|section| {
        let header = section.elf_section_header();
        let is_loaded = header.sh_flags(endian).into() & u64::from(SHF_ALLOC) != 0;
        let is_a_table = [SHT_NULL, SHT_SYMTAB, SHT_SYMTAB_SHNDX, SHT_STRTAB, SHT_REL, SHT_RELA, SHT_CREL]
            .contains(&header.sh_type(endian));
        (is_loaded || !is_a_table)
            .then_some((section.index(), (section.name_bytes().ok()?, section.size(), is_loaded)))
    });
    (elf.elf_header().e_type(endian), listed.collect())
}

/// A custom section has names or debug information, and no engine loads it. An object has one for its linker.
fn sections_of_webassembly<'a>(file: &File<'a>) -> (u16, Sections<'a>) {
    let listed = file.sections().filter_map(|section| {
        let name = section.name_bytes().ok()?;
        Some((section.index(), (name, section.size(), name.starts_with(b"<"))))
    });
    (if file.section_by_name("linking").is_some() { ET_REL } else { ET_EXEC }, listed.collect())
}
