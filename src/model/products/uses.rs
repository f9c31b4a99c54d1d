//! What kind of thing an output's bytes are.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Code,
    Constants,
    Data,
    Zeros,
    Exports,
    Unwinding,
    Relocations,
    Other,
    Debug,
    /// The file's own tables, which are in no section that `size` lists.
    Tables,
}

impl Use {
    pub fn of_section(name: &str, is_loaded: bool) -> Self {
        let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        match () {
            _ if starts(&[".debug", ".zdebug", ".gdb_index"]) => Self::Debug,
            _ if !is_loaded => Self::Tables,
            _ if starts(&[".dynsym", ".dynstr", ".gnu.hash", ".hash", ".gnu.version"]) => Self::Exports,
            _ if starts(&[".eh_frame", ".gcc_except_table", ".ARM.ex", ".sframe"]) => Self::Unwinding,
            _ if starts(&[".rel.", ".rela.", ".relr.", ".plt", ".got"]) => Self::Relocations,
            _ if starts(&[".text", ".ltext", "<code>"]) => Self::Code,
            _ if starts(&[".rodata", ".lrodata", ".data.rel.ro"]) => Self::Constants,
            _ if starts(&[".data", ".ldata", ".sdata", ".tdata", "<data>"]) => Self::Data,
            _ if starts(&[".bss", ".lbss", ".sbss", ".tbss"]) => Self::Zeros,
            _ => Self::Other,
        }
    }

    pub fn is_loaded(self) -> bool {
        !matches!(self, Self::Debug | Self::Tables)
    }
}
