//! What the front end was doing at each signal. A sample takes the processor time since the one before.

use std::time::Duration;

use crate::plugin::llvm::clang::{Instantiation, Location, MOST_DEPTH, ParserPosition};

/// A signal handler can't allocate, so room is made first. Only what is used is ever touched.
const MOST_SAMPLES: usize = 1 << 15;
const MOST_FRAMES: usize = 1 << 17;

/// One instantiation, inside another. Samples in a row share the frames that they have in common.
pub struct Frame {
    pub outer: Option<u32>,
    pub instantiation: Instantiation,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// The innermost frame.
    Template(u32),
    /// The parser's last token.
    Token(Location),
    /// The last token of a declaration whose IR is being generated.
    Generation(Location),
}

/// Samples in a row that saw the same.
pub struct Streak {
    pub subject: Subject,
    pub samples: u64,
    pub time: Duration,
}

pub struct Samples {
    pub streaks: Vec<Streak>,
    pub frames: Vec<Frame>,
    /// Parsing, instantiation and IR generation.
    pub phases: [Duration; 3],
    /// The frames of the last sample, outermost first.
    stack: Vec<u32>,
    last: Duration,
    last_phase: usize,
}

impl Samples {
    pub fn new(now: Duration) -> Self {
        Self {
            streaks: Vec::with_capacity(MOST_SAMPLES),
            frames: Vec::with_capacity(MOST_FRAMES),
            phases: Default::default(),
            stack: Vec::with_capacity(MOST_DEPTH),
            last: now,
            last_phase: 0,
        }
    }

    /// It grows as the room fills, and is long once there is none.
    pub fn period(&self) -> Duration {
        let room = |used: usize, all: usize| (all / (all - used).max(1)).min(16);
        let fullness = room(self.streaks.len(), self.streaks.capacity())
            .max(room(self.frames.len(), self.frames.capacity()));
        Duration::from_millis(4 * fullness.max(1).pow(2) as u64)
    }

    /// Returns the sample's time.
    pub fn add(&mut self, position: &ParserPosition, now: Duration) -> Duration {
        self.last_phase = if position.is_instantiating { 1 } else { 2 * usize::from(position.is_generating) };
        let time = self.end(now);
        let subject = match position.is_instantiating {
            true => self.innermost_frame(position).map(Subject::Template),
            false if position.is_generating => Some(Subject::Generation(position.locations[0])),
            false => Some(Subject::Token(position.locations[0])),
        };
        let has_room = self.streaks.len() < self.streaks.capacity();
        match (self.streaks.last_mut(), subject) {
            (Some(last), Some(subject)) if last.subject == subject => {
                (last.samples, last.time) = (last.samples + 1, last.time + time)
            }
            (_, Some(subject)) if has_room => self.streaks.push(Streak { subject, samples: 1, time }),
            _ => {}
        }
        time
    }

    /// Gives the time since the last sample to that one's phase, and returns it.
    pub fn end(&mut self, now: Duration) -> Duration {
        let time = now.saturating_sub(std::mem::replace(&mut self.last, now));
        self.phases[self.last_phase] += time;
        time
    }

    /// Frees the room, for the optimizer to use.
    pub fn release(&mut self) {
        (self.streaks, self.frames) = Default::default();
    }

    fn innermost_frame(&mut self, position: &ParserPosition) -> Option<u32> {
        let is_the_same =
            |(frame, seen): &(&u32, Instantiation)| self.frames[**frame as usize].instantiation == *seen;
        let shared = self.stack.iter().zip(position.instantiations()).take_while(is_the_same).count();
        self.stack.truncate(shared);
        for instantiation in
            position.instantiations().skip(shared).take(self.frames.capacity() - self.frames.len())
        {
            self.frames.push(Frame { outer: self.stack.last().copied(), instantiation });
            self.stack.push(self.frames.len() as u32 - 1);
        }
        self.stack.last().copied()
    }
}
