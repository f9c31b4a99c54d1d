//! What the stub sends. `stub/stub.h` has the other side.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;

use rustc_hash::FxHashMap;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

/// Above the stub's `MOST_BYTES` and one argument of 128 KiB.
const MOST_DATAGRAM_BYTES: usize = 256 << 10;
const HEAD_BYTES: usize = 12 * size_of::<u64>();

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A program has loaded the stub. `other` is its parent, and the words are a `Description`.
    Start,
    /// The sender is about to become the program that it describes.
    Exec,
    ExecFailed,
    /// The sender has started `other`, which it describes.
    Spawned,
    Exit,
    /// The sender has waited for `other`. `number` is its status, and the figures are its own with its children's.
    Reaped,
    /// Each word is a real path, or with no slash before it, a name that has yet to be followed from the root.
    Read,
    /// The word is a real path.
    Wrote,
    /// A file was renamed or linked. The words are a directory and a name, from and to.
    Moved,
    /// A program with LLVM waits for its plugin. `number` is 1 if that LLVM is linked in.
    Ask,
    /// It could not load that plugin, and the word says why.
    Refused,
    /// From `run` to itself, after all others.
    Finished,
}

const KINDS: [Kind; 12] = {
    use Kind::*;
    [Start, Exec, ExecFailed, Spawned, Exit, Reaped, Read, Wrote, Moved, Ask, Refused, Finished]
};

/// A sandbox may count its processes from 1 again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pid {
    pub namespace: u64,
    pub number: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu_ns: u64,
    /// Of those that it has waited for.
    pub children_cpu_ns: u64,
    pub peak_bytes: u64,
}

#[derive(Debug)]
pub struct Message {
    pub kind: Kind,
    pub sender: Pid,
    /// The process that loaded the sender's program. Any other sender was forked from it.
    pub origin: Pid,
    pub other: Pid,
    pub number: u64,
    pub time_ns: u64,
    pub usage: Usage,
    /// Words that each end in NUL.
    pub text: Vec<u8>,
    /// The sender waits until this is closed, and reads what was written to it.
    pub answer: Option<OwnedFd>,
}

/// A program, as `Start`, `Exec` and `Spawned` describe it. What isn't known is empty.
#[derive(Default)]
pub struct Description<'a> {
    /// What the kernel runs: for a script, its interpreter. Only `Start` knows it.
    pub executable: &'a [u8],
    pub directory: &'a [u8],
    /// Its standard input and output, if they are files, or pipes as in `pipe:[7]`.
    pub stdin: &'a [u8],
    pub stdout: &'a [u8],
    /// As it was given to `exec`.
    pub called: &'a [u8],
    pub arguments: Vec<&'a [u8]>,
    pub environment: Vec<&'a [u8]>,
}

impl Description<'_> {
    pub fn variable(&self, name: &str) -> Option<&[u8]> {
        self.environment.iter().find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
    }
}

impl Message {
    pub fn new(kind: Kind, sender: Pid, time_ns: u64) -> Self {
        let (other, usage) = (Pid::default(), Usage::default());
        Self {
            kind,
            sender,
            origin: sender,
            other,
            number: 0,
            time_ns,
            usage,
            text: Vec::new(),
            answer: None,
        }
    }

    pub fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.text.split_inclusive(|&byte| byte == 0).filter_map(|word| word.strip_suffix(b"\0"))
    }

    pub fn description(&self) -> Description<'_> {
        let mut words = self.words();
        let [executable, directory, stdin, stdout, called] =
            [(); 5].map(|()| words.next().unwrap_or_default());
        let arguments = words.by_ref().take(self.number as usize).collect();
        Description { executable, directory, stdin, stdout, called, arguments, environment: words.collect() }
    }

    /// `run` tells of its own children as the stub would, so that all that happens has one order.
    pub fn send(&self, socket: &UnixDatagram) -> io::Result<()> {
        let Self { sender, origin, other, number, time_ns, usage, .. } = *self;
        let mut parts = Vec::from_iter(self.text.chunks(MOST_DATAGRAM_BYTES / 4));
        parts.push(&[]);
        for part in parts {
            let (kind, continues) = (self.kind as u64, u64::from(!part.is_empty()));
            let identity = [kind, continues, sender.namespace, sender.number, 0, origin.number, other.number];
            let figures = [number, time_ns, usage.cpu_ns, usage.children_cpu_ns, usage.peak_bytes];
            let head = identity.into_iter().chain(figures).flat_map(u64::to_ne_bytes);
            socket.send(&Vec::from_iter(head.chain(part.iter().copied())))?;
        }
        Ok(())
    }
}

pub struct Inbox {
    socket: UnixDatagram,
    buffer: Vec<u8>,
    /// By the sender and its thread, the start of a message that takes several datagrams.
    begun: FxHashMap<(Pid, u64), Vec<u8>>,
}

impl Inbox {
    pub fn new(socket: UnixDatagram) -> Self {
        Self { socket, buffer: vec![0; MOST_DATAGRAM_BYTES], begun: FxHashMap::default() }
    }

    /// Waits for the next whole message.
    pub fn receive(&mut self) -> io::Result<Message> {
        loop {
            let (length, answer) = self.receive_datagram()?;
            let Some((head, part)) = self.buffer[..length].split_first_chunk::<HEAD_BYTES>() else {
                continue;
            };
            let fields: [u64; 12] = std::array::from_fn(|at| u64::from_ne_bytes(head.as_chunks().0[at]));
            let [kind, continues, namespace, pid, thread, origin, other, number, figures @ ..] = fields;
            let [time_ns, cpu_ns, children_cpu_ns, peak_bytes] = figures;
            let [sender, origin, other] = [pid, origin, other].map(|number| Pid { namespace, number });
            let mut text = self.begun.remove(&(sender, thread)).unwrap_or_default();
            text.extend_from_slice(part);
            if continues != 0 {
                self.begun.insert((sender, thread), text);
            } else if let Some(&kind) = KINDS.get(kind as usize) {
                let usage = Usage { cpu_ns, children_cpu_ns, peak_bytes };
                return Ok(Message { kind, sender, origin, other, number, time_ns, usage, text, answer });
            }
        }
    }

    fn receive_datagram(&mut self) -> io::Result<(usize, Option<OwnedFd>)> {
        let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut room);
        let received = rustix::io::retry_on_intr(|| {
            recvmsg(
                &self.socket,
                &mut [IoSliceMut::new(&mut self.buffer)],
                &mut control,
                RecvFlags::CMSG_CLOEXEC,
            )
        })?;
        let attached = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        Ok((received.bytes, attached))
    }
}
