//! The agent's entry point. It is an example because `cargo install` wants one binary per repository.

use std::io;

fn main() -> io::Result<()> {
    moorline_protocol::serve::<moorline_agent::Watch>(io::stdin(), io::stdout(), moorline_agent::execute)
}
