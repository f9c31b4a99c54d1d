//! The wall and processor time of the compiler, without what its process did before `exec`.
//!
//! The kernel counts both from the `fork`, so a wrapper script would be in them, and the plugin may be
//! loaded long after the start. But on x86-64, glibc's loader keeps the processor's counter as it
//! stood at the `exec`. Elsewhere the times are from the `fork`.

use std::ffi::{c_int, c_void};
use std::fs;
use std::time::Duration;

use once_cell::sync::OnceCell;

use super::clock::{self, Clock, SystemClock};

pub struct ProcessClock {
    since_load: SystemClock,
    /// Both are from the `fork` to our loading.
    age: Option<Duration>,
    processor_time: Duration,
    exec_to_load: OnceCell<Option<Duration>>,
}

impl ProcessClock {
    pub fn start() -> Self {
        let (age, processor_time) = (age(), clock::process_time());
        Self { since_load: SystemClock::start(), age, processor_time, exec_to_load: OnceCell::new() }
    }

    pub fn wall_time(&self) -> Option<Duration> {
        Some(self.exec_to_load().or(self.age)? + self.since_load.elapsed())
    }

    /// Of all threads.
    pub fn processor_time(&self) -> Duration {
        clock::process_time().saturating_sub(self.before_exec())
    }

    pub fn processor_time_at_load(&self) -> Duration {
        self.processor_time.saturating_sub(self.before_exec())
    }

    /// It is what can't have been spent since the `exec`, as far as there was time for it before.
    fn before_exec(&self) -> Duration {
        self.exec_to_load().zip(self.age).map_or(Duration::ZERO, |(since_exec, age)| {
            self.processor_time.saturating_sub(since_exec).min(age.saturating_sub(since_exec))
        })
    }

    /// It is found late, when the counter's rate has been measured for a while.
    fn exec_to_load(&self) -> Option<Duration> {
        *self.exec_to_load.get_or_init(|| {
            let (loaded, scale) = (self.since_load.counter_at_start?, self.since_load.nanoseconds_per_tick());
            let forked = loaded.checked_sub((self.age?.as_nanos() as f64 * 1.01 / scale) as u64)?;
            let exec = word_of_the_loader(forked..loaded)?;
            Some(Duration::from_nanos(((loaded - exec) as f64 * scale) as u64))
        })
    }
}

/// It may be too long by one tick of the kernel's, 10 ms.
fn age() -> Option<Duration> {
    let stat = fs::read("/proc/self/stat").ok()?;
    // The program's name, in brackets, may hold spaces. The start time is the 20th field after.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let ticks: u64 = std::str::from_utf8(after_name).ok()?.split_whitespace().nth(19)?.parse().ok()?;
    // SAFETY: the call takes no pointer and has no effect.
    let ticks_per_second = u32::try_from(unsafe { libc::sysconf(libc::_SC_CLK_TCK) }).ok()?;
    clock::read(libc::CLOCK_BOOTTIME).checked_sub(Duration::from_secs(ticks).checked_div(ticks_per_second)?)
}

/// The variable has no symbol, so it is known by its value: the only word in the loader's data that
/// is a reading of the counter from this process's life.
fn word_of_the_loader(range: std::ops::Range<u64>) -> Option<u64> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that is mapped, and `data` is the list below.
        unsafe {
            let object = &*object;
            if object.dlpi_addr != libc::getauxval(libc::AT_BASE) {
                return 0;
            }
            for segment in std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) {
                if segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W != 0 {
                    let start = (object.dlpi_addr + segment.p_vaddr) as usize;
                    let addresses = start.next_multiple_of(8)..(start + segment.p_memsz as usize) & !7;
                    (*data.cast::<Vec<std::ops::Range<usize>>>()).push(addresses);
                }
            }
        }
        1
    }
    let mut segments: Vec<std::ops::Range<usize>> = Vec::new();
    // SAFETY: `visit` gets the list that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut segments).cast()) };
    let addresses = segments.into_iter().flat_map(|segment| segment.step_by(8));
    // SAFETY: the loader is never unmapped, and each address is aligned and inside its data.
    let words =
        addresses.map(|address| unsafe { std::ptr::with_exposed_provenance::<u64>(address).read_volatile() });
    let mut readings = words.filter(|word| range.contains(word));
    readings.next().filter(|_| readings.next().is_none())
}
