//! End-to-end tests on real compilers. A missing tool fails a test: `make test` installs them.

#[path = "../common/mod.rs"]
mod common;
mod made_up;
mod support;

mod backend;
mod bench;
mod builds;
mod cost;
mod diff;
mod exact;
mod examples;
mod explain;
mod export;
mod faults;
mod first_screen;
mod format;
mod frontend;
mod gates;
mod graph;
mod hosts;
mod html;
mod identity;
mod install;
mod investigate;
mod layers;
mod limits;
mod machine;
mod names;
mod newer;
mod own_pass;
mod preload;
mod pull_requests;
mod ranking;
mod recording;
mod released;
mod report;
mod rustc;
mod same_code;
mod size;
mod steps;
mod trace;
mod trend;
mod tune;
mod untouched;
