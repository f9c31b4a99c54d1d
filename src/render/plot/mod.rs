//! Plots, as SVG or PNG.

pub mod boxes;
pub mod canvas;
pub mod lines;
