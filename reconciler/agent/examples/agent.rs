//! The agent's entry point. It is an example because `cargo install` wants one binary per repository.

use std::io;

fn main() -> io::Result<()> {
    let arguments: Vec<_> = std::env::args_os().collect();
    if let [_, flag, record] = &arguments[..]
        && flag == moorline_agent::job::FLAG
    {
        return moorline_agent::job::work(record.as_ref());
    }
    moorline_protocol::serve::<moorline_agent::Watch>(io::stdin(), io::stdout(), moorline_agent::execute)
}
