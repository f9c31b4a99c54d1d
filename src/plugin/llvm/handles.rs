//! Pointers into the host's IR.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use llvm_sys::core as c_api;

use super::abi::Bytes;

/// Where something of the host's is, or was. Once that is deleted, another may get the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub NonZeroUsize);

impl Address {
    #[inline]
    pub fn of<T>(pointer: *mut T) -> Option<Self> {
        NonZeroUsize::new(pointer.addr()).map(Self)
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'a>(NonNull<c_void>, PhantomData<&'a ()>);

        impl $name<'_> {
            /// # Safety
            /// The pointer is null, or to one of these that lives as long as the handle.
            #[inline]
            pub(super) unsafe fn new<T>(pointer: *mut T) -> Option<Self> {
                NonNull::new(pointer.cast()).map(|pointer| Self(pointer, PhantomData))
            }

            #[inline]
            pub(super) fn pointer<T>(self) -> *mut T {
                self.0.as_ptr().cast()
            }
        }
    )*};
}

handles! {
    Function,
    /// A strongly connected component of the call graph.
    Scc,
    Loop,
    /// A function in the debug information.
    Subprogram,
}

impl<'a> Function<'a> {
    #[inline]
    pub fn address(self) -> Address {
        Address(self.0.addr())
    }

    pub fn name(self) -> &'a [u8] {
        let mut size = 0;
        // SAFETY: the function is alive, and nothing renames it during a callback. inkwell would stop
        // at a NUL, and follow the null pointer of a function with no name.
        unsafe {
            let data = c_api::LLVMGetValueName2(self.pointer(), &mut size).cast();
            Bytes { data, size }.get()
        }
    }
}
