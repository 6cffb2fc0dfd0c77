//! Downloads and their cache on the operator's machine.
