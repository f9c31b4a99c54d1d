//! Every figure by which passtat calls something slow, large, changed or worth a word, with its reason.

pub mod investigation;
