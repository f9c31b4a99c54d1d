//! The program and the libraries that it has loaded.

use std::ffi::{CStr, c_int, c_void};

pub struct LoadedCode {
    /// Empty for the program itself.
    pub path: Vec<u8>,
    pub bias: u64,
    pub start: u64,
    pub end: u64,
}

/// Shows `visit` the path, the bias and each loaded segment of every object, until it returns true.
fn each_segment(mut visit: &mut dyn FnMut(&CStr, u64, &libc::Elf64_Phdr) -> bool) {
    type Visit<'a> = &'a mut dyn FnMut(&CStr, u64, &libc::Elf64_Phdr) -> bool;
    unsafe extern "C" fn show(object: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object for the length of this call, and `visit` is the one below.
        unsafe {
            let (object, visit) = (&*object, &mut *visit.cast::<Visit>());
            let path = CStr::from_ptr(object.dlpi_name);
            let segments = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            segments.iter().any(|it| it.p_type == libc::PT_LOAD && visit(path, object.dlpi_addr, it)).into()
        }
    }
    // SAFETY: `show` is called only during this call.
    unsafe { libc::dl_iterate_phdr(Some(show), (&raw mut visit).cast()) };
}

pub fn loaded_code() -> Vec<LoadedCode> {
    let mut all = Vec::new();
    each_segment(&mut |path, bias, segment| {
        let start = bias + segment.p_vaddr;
        let code =
            || LoadedCode { path: path.to_bytes().to_vec(), bias, start, end: start + segment.p_memsz };
        all.extend((segment.p_flags & libc::PF_X != 0).then(code));
        false
    });
    all
}

/// The library that holds some static bytes, unless that is a part of the compiler, or ours.
pub fn plugin_holding(bytes: &'static [u8]) -> Option<Box<[u8]>> {
    let mut found = None;
    each_segment(&mut |path, bias, segment| {
        let holds = (bytes.as_ptr().addr() as u64).wrapping_sub(bias + segment.p_vaddr) < segment.p_memsz;
        if holds {
            let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
            let starts = ["libLLVM", "libclang", "libflang", "liblld", "librustc", "libpasstat"];
            let is_known = name.is_empty() || starts.iter().any(|start| name.starts_with(start.as_bytes()));
            found = (!is_known).then(|| path.to_bytes().into());
        }
        holds
    });
    found
}

/// Under `passtat run`, the name by which that knows this process. Its preloaded stub has it.
pub fn token_from_the_stub() -> Option<String> {
    // SAFETY: the stub defines the symbol as a string that ends in NUL, and fills it in before it loads us.
    let token = unsafe {
        let token = libc::dlsym(libc::RTLD_DEFAULT, c"passtat_process".as_ptr());
        CStr::from_ptr(token.cast::<libc::c_char>().as_ref()?).to_str().ok()?
    };
    (!token.is_empty()).then(|| token.to_owned())
}
