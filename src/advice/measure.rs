//! How a program that we ran ended, and what it took.

#[derive(Clone, PartialEq)]
pub enum End {
    Finished,
    TimeLimit,
    /// At our limit, or at the system's.
    OutOfMemory,
    /// With the line of its output that best says why.
    Failed(String),
}

#[derive(Clone)]
pub struct Measure {
    pub end: End,
    pub wall_time_ns: u64,
    /// With that of all that it started.
    pub cpu_time_ns: u64,
    /// Of the largest of its processes.
    pub peak_bytes: u64,
}
