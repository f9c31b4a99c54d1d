//! The types that shim.h declares too. The build includes this file, and has the C++ compiler check
//! every size, offset and number against it, so it uses `std` alone.

use std::ffi::c_void;

/// Declares the types, and `LAYOUT`.
macro_rules! shared {
    (
        $($(#[$enum_doc:meta])* enum $enum:ident { $($(#[$variant_doc:meta])* $variant:ident,)* })*
        ;
        $($(#[$doc:meta])* struct $struct:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*
    ) => {
        $(
            $(#[$enum_doc])*
            #[repr(u32)]
            #[derive(Clone, Copy, PartialEq)]
            pub enum $enum { $($(#[$variant_doc])* $variant,)* }
        )*
        $($(#[$doc])* #[repr(C)] pub struct $struct { $($(#[$field_doc])* pub $field: $type,)* })*

        /// C++ expressions, with `{}` for a member's name, then that name, and what they must come to.
        #[allow(dead_code, reason = "the build reads it")]
        pub const LAYOUT: &[(&str, &str, usize)] = &[
            $(
                (concat!("sizeof(", stringify!($enum), ")"), "", size_of::<$enum>()),
                $((concat!("size_t(", stringify!($enum), "::{})"), stringify!($variant), $enum::$variant as usize),)*
            )*
            $(
                (concat!("sizeof(", stringify!($struct), ")"), "", size_of::<$struct>()),
                $(
                    (concat!("offsetof(", stringify!($struct), ", {})"), stringify!($field), std::mem::offset_of!($struct, $field)),
                    (concat!("sizeof(", stringify!($struct), "::{})"), stringify!($field), size_of::<$type>()),
                )*
            )*
        ];
    };
}

/// More than any supported LLVM has opcodes.
pub const OPCODE_SLOTS: usize = 72;

pub type Deleted = unsafe extern "C" fn(context: *mut c_void, token: u32);
pub type Yielded = extern "C" fn(llvm_context: *mut c_void, unused: *mut c_void);

shared! {
    enum UnitKind {
        Other,
        Module,
        Scc,
        Function,
        Loop,
    }

    /// What the pipeline's builder reveals of the LTO phase.
    enum Hint {
        PipelineStart,
        /// Given only by LLVMs that don't name the phase.
        EarlySimplification,
        Prelink,
        ThinLto,
        FullLto,
        /// The builder has the analyses of machine code.
        CodeGeneration,
    }

    enum Part {
        Block,
        Instruction,
        Terminator,
        Successor,
        Condition,
    }
    ;

    #[derive(Clone, Copy)]
    struct Bytes {
        data: *const u8,
        size: usize,
    }

    /// What a pass runs on.
    #[derive(Clone, Copy)]
    struct RawUnit {
        kind: UnitKind,
        pointer: *mut c_void,
    }

    #[derive(Clone, PartialEq)]
    struct Counts {
        opcodes: [u32; OPCODE_SLOTS],
        blocks: u32,
        debug_intrinsics: u32,
    }

    /// One instruction.
    #[derive(Clone, Copy)]
    struct Description {
        instruction: *mut c_void,
        subprogram: *mut c_void,
        inlined_at: *mut c_void,
        cost: i64,
        opcode: u32,
        has_cost: bool,
        has_effect: bool,
        is_entry_alloca: bool,
    }

    struct Subprogram {
        name: Bytes,
        /// As in the source, with an instance's arguments.
        plain_name: Bytes,
        directory: Bytes,
        file: Bytes,
        line: u32,
    }

    /// A call that was inlined. The file and line of `caller` are the call's.
    struct CallSite {
        caller: Subprogram,
        inlined_at: *mut c_void,
    }

    struct StackReader {
        v_table: *const c_void,
        head: *const c_void,
        tell: Yielded,
        module: *mut c_void,
        manager: *mut c_void,
    }

    struct StackTop {
        in_manager: bool,
        pass: Bytes,
        function: *mut c_void,
    }

    /// A file that clang's preprocessor enters. Its locations run from `start`, one for each byte.
    struct EnteredFile {
        name: Bytes,
        text: Bytes,
        start: u32,
        /// The location of its `#include`, or 0.
        included_at: u32,
        /// The same under each of the file's names, or 0 for what is no file.
        identity: u32,
        is_system: bool,
    }

    /// One of clang's declarations, and a location: where it is, or where its instantiation was asked for.
    #[derive(Clone, Copy, PartialEq)]
    struct Entity {
        declaration: *const c_void,
        location: u32,
    }

    struct ParserState {
        /// Of the last token that the parser took, and of the next.
        location: u32,
        next_location: u32,
        /// How many instantiations are under way. Only the outermost may have been copied.
        depth: u32,
        copied: u32,
        is_generating: bool,
        /// The identifier of the outermost.
        name: Bytes,
    }

    /// An instance as it would be written. Either may be empty.
    struct Spelling {
        name: Bytes,
        declaration: Bytes,
    }

    /// Where a location is, after macros. `file` is the `start` of a file, or 0 for one that was never entered.
    struct SourcePlace {
        name: Bytes,
        file: u32,
        line: u32,
        is_system: bool,
    }

    struct ClangQueries {
        read: unsafe extern "C" fn(*mut c_void, *mut Entity, u32) -> ParserState,
        name_of: unsafe extern "C" fn(*mut c_void, *const c_void) -> Bytes,
        spell: unsafe extern "C" fn(*mut c_void, *const c_void) -> Spelling,
        count_instances: unsafe extern "C" fn(*mut c_void, unsafe extern "C" fn(*mut c_void, Bytes, u32), *mut c_void),
        place_of: unsafe extern "C" fn(*mut c_void, u32) -> SourcePlace,
        declarations_at: unsafe extern "C" fn(*mut c_void, *const u32, usize, *mut Entity),
        find_uses: unsafe extern "C" fn(*mut c_void, unsafe extern "C" fn(*mut c_void, u32, u32), *mut c_void) -> bool,
    }

    struct ClangHooks {
        begin: unsafe extern "C" fn(*const ClangQueries, *mut c_void, Bytes, Bytes) -> bool,
        enter: unsafe extern "C" fn(*const EnteredFile),
        skip: extern "C" fn(u32),
        leave: extern "C" fn(),
        end: unsafe extern "C" fn(bool, bool),
        wants_shape: extern "C" fn() -> bool,
        save_shape: unsafe extern "C" fn(Bytes),
    }

    struct Hooks {
        begin_pass: unsafe extern "C" fn(*mut c_void, Bytes, RawUnit),
        end_pass: unsafe extern "C" fn(*mut c_void, *const c_void, bool),
        begin_analysis: unsafe extern "C" fn(*mut c_void, Bytes, RawUnit),
        end_analysis: unsafe extern "C" fn(*mut c_void),
        invalidated: unsafe extern "C" fn(*mut c_void, Bytes, RawUnit, bool),
        parsed: unsafe extern "C" fn(*mut c_void, Bytes, Bytes),
        wrapped_analyses: unsafe extern "C" fn(*mut c_void),
        hinted: unsafe extern "C" fn(*mut c_void, Hint),
        snapshot: unsafe extern "C" fn(*mut c_void, *const c_void, Bytes, RawUnit),
        finish: unsafe extern "C" fn(*mut c_void),
        new_context: extern "C" fn() -> *mut c_void,
    }
}

impl Bytes {
    pub fn of(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr(), size: bytes.len() }
    }

    /// # Safety
    /// The bytes must live, unchanged, for `'a`.
    #[inline]
    pub unsafe fn get<'a>(self) -> &'a [u8] {
        if self.size == 0 {
            return &[];
        }
        // SAFETY: text that isn't empty has an address, and the caller vouches for its life.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }
}
