//! Readers of firmware catalogues.
