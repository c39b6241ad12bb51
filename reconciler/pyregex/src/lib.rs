//! Regular expressions with Python's syntax and behaviour.
