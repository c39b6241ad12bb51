//! Each case in `cases/*.txt` must give what `record.py` recorded from ansible-core.

use std::{fs, sync::Arc};

use moorline_template::{ErrorKind, Renderer, Value};

use crate::support::{cases_folder, render_file, templar, trusted};

const RESULT: &str = "  => ";
/// Follows a recorded result from which ours differs, as docs/templates.md says.
const OUR_RESULT: &str = "  ours => ";

fn outcome(renderer: &Renderer, case: &str) -> Result<Value, (&'static str, String)> {
    let case = case.replace('⏎', "\n").replace('␍', "\r");
    let result = if let Some(condition) = case.strip_prefix("when: ") {
        renderer.condition(&Value::trusted(condition, None)).map(Value::from)
    } else if let Some(source) = case.strip_prefix("file: ") {
        render_file(renderer, source)
    } else {
        renderer.render(&Value::trusted(&case, None))
    };
    match result {
        Ok(Value::Omit) => Err(("omitted", String::new())),
        Ok(value) => Ok(value),
        Err(error) if error.kind == ErrorKind::Undefined => Err(("undefined", error.message)),
        Err(error) => Err(("error", error.message)),
    }
}

#[test]
fn cases_give_what_ansible_gives() {
    let vars: Value = serde_json::from_slice(&fs::read(cases_folder().join("vars.json")).unwrap()).unwrap();
    let renderer = templar().renderer(Arc::new(trusted(&vars).as_map().unwrap().clone()));
    let (mut count, mut wrong) = (0, Vec::new());
    let paths = fs::read_dir(cases_folder()).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "txt")) {
        let text = fs::read_to_string(path).unwrap();
        let mut lines =
            text.split('\n').filter(|line| !line.is_empty() && !line.starts_with("# ")).peekable();
        while let Some(case) = lines.next() {
            let recorded = lines.next().and_then(|line| line.strip_prefix(RESULT)).expect(case);
            let ours = lines.next_if(|line| line.starts_with(OUR_RESULT));
            let expected = ours.map_or(recorded, |line| &line[OUR_RESULT.len()..]);
            // As text, so that the order of keys counts.
            let compact = serde_json::from_str(expected).map(|json: serde_json::Value| json.to_string());
            let (got, reason) = match outcome(&renderer, case) {
                Ok(value) => (value.to_json().to_string(), String::new()),
                Err((kind, reason)) => (kind.to_owned(), reason),
            };
            if got != compact.as_deref().unwrap_or(expected) {
                wrong.push(format!("{case}\n  want {expected}\n  got  {got} {reason}"));
            }
            count += 1;
        }
    }
    assert!(count > 100, "only {count} cases were found");
    assert!(wrong.is_empty(), "{} of {count} cases differ:\n{}", wrong.len(), wrong.join("\n"));
}
