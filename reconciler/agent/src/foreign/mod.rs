//! Runs a module that is not native: one in Python, or any other program.
//!
//! Unlike a native module it is told the mode, and is trusted to obey it.

mod bundles;
mod python;
mod result;

use std::fs;
use std::path::Path;

use moorline_protocol::{Call, Contents, Fields, Foreign, Mode, Reply, Status, Style};
use serde_json::Value;

use crate::args::python_text;
use crate::program::{quote, split_words};
use crate::{Context, Host, Output, Program, Result, fail, files};

const PYTHONS: [&str; 9] = [
    "python3",
    "python3.14",
    "python3.13",
    "python3.12",
    "python3.11",
    "python3.10",
    "python3.9",
    "/usr/libexec/platform-python",
    "python",
];

pub(crate) fn execute(call: &Call, contents: &mut dyn Contents) -> Reply {
    run(call, contents).unwrap_or_else(|failure| {
        let mut reply = Reply::failed(failure.message);
        reply.fields.extend(*failure.fields);
        reply
    })
}

fn run(call: &Call, contents: &mut dyn Contents) -> Result<Reply> {
    let foreign: Foreign =
        serde_json::from_value(call.args.clone().into()).context(|| "bad request".to_owned())?;
    // Only Ansible's library keeps a module that knows nothing of check mode from running in it.
    if call.mode == Mode::Check && foreign.style != Style::Python {
        let fields = Fields::from_iter([(
            "msg".to_owned(),
            "check mode can't tell what this program would do".into(),
        )]);
        return Ok(Reply { status: Status::Skipped, fields, ..Reply::default() });
    }
    let host = Host::new(call);
    let mut args = foreign.args.clone();
    let settings: [(&str, Value); 7] = [
        ("check_mode", (call.mode == Mode::Check).into()),
        ("diff", call.diff.into()),
        // The arguments may be secret, and would go to the host's log.
        ("no_log", true.into()),
        ("module_name", foreign.name.as_str().into()),
        ("tmpdir", files::text(&host.scratch()?.join("")).into()),
        ("remote_tmp", "~/.ansible/tmp".into()),
        ("keep_remote_files", false.into()),
    ];
    args.extend(settings.map(|(name, value)| (format!("_ansible_{name}"), value)));
    let roots = bundles::unpacked(&host, contents)?;
    let output = match (foreign.style, roots.last()) {
        (Style::Python, _) => {
            python::run(&host, call, &python_words(&host, &foreign)?, &roots, &foreign.entry, args)?
        }
        (_, root) => {
            run_program(&host, &foreign, &root.cloned().unwrap_or_default().join(&foreign.entry), args)?
        }
    };
    host.check_time()?;
    result::read(&foreign.name, &output)
}

fn python_words(host: &Host, foreign: &Foreign) -> Result<Vec<String>> {
    if let Some(given) = &foreign.interpreter {
        return split_words(&host.expand(given));
    }
    let system = |name: &str| Some(Path::new("/usr/bin").join(name)).filter(|path| path.exists());
    match PYTHONS.into_iter().find_map(|name| system(name).or_else(|| host.find_program(name))) {
        Some(python) => Ok(vec![files::text(&python)]),
        None => fail!(
            "`{}` needs Python on this host; install it with `apt install python3` or `dnf install python3`",
            foreign.name
        ),
    }
}

fn run_program(host: &Host, foreign: &Foreign, program: &Path, args: Fields) -> Result<Output> {
    let source = fs::read(program).cannot("read", program)?;
    let file = host.scratch()?.join("arguments");
    let json = Value::from(args.clone()).to_string();
    let pairs =
        || args.iter().map(|(name, value)| format!("{name}={} ", quote(&python_text(value)))).collect();
    let written = match foreign.style {
        Style::Pairs => pairs(),
        Style::Inline => String::from_utf8_lossy(&source).replace(Style::INLINE_MARK, &json),
        _ => json,
    };
    fs::write(&file, written).cannot("write", &file)?;
    let first_line = String::from_utf8_lossy(source.split(|byte| *byte == b'\n').next().unwrap_or_default());
    let interpreter = match first_line.strip_prefix("#!") {
        Some(line) if line.contains("python") => python_words(host, foreign)?,
        Some(line) => split_words(line)?,
        None => Vec::new(),
    };
    let command = Program::from_words(interpreter).args((foreign.style != Style::Inline).then_some(program));
    host.query(command.arg(file).unchecked())
}
