//! What the host calls: the plugin's entry point, its callbacks, and its signal handlers. No panic
//! gets past them.

mod backend;
mod callbacks;
mod crash;
mod frontend;
mod guarded;
mod plugin_info;
