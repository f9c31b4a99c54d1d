//! When `investigate` and `reproduce` take a compile for slow, and a trial for a help.
