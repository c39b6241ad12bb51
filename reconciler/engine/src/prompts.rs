//! A play's `vars_prompt`.

use std::sync::Arc;

use moorline_project::{Diagnostic, playbook::Prompt};
use moorline_template::{Marks, Renderer, Value};

use crate::{RunError, map, run::Run, vars::PlayView};

/// Adds the answers to the play's variables. An extra variable answers its own prompt.
pub(crate) async fn answer_all(run: &Run, view: &mut Arc<PlayView>) -> Result<(), RunError> {
    let (play, given) = (view.play.clone(), &run.project.loader.extra_vars);
    for prompt in play.prompts.iter().filter(|prompt| !given.contains_key(&*prompt.name)) {
        let answer = ask(run, prompt, &view.renderer()?).await.map_err(|error| error.or_at(&play.origin))?;
        Arc::make_mut(&mut Arc::make_mut(view).vars).insert(prompt.name.clone().into(), answer);
    }
    Ok(())
}

async fn ask(run: &Run, prompt: &Prompt, renderer: &Renderer) -> moorline_project::Result<Value> {
    let render = |value: &Option<Value>| value.as_ref().map(|value| renderer.render(value)).transpose();
    let (default, label) = (
        render(&prompt.default)?,
        render(&prompt.question)?.map_or(prompt.name.to_string(), |it| it.to_string()),
    );
    let question =
        default.as_ref().map_or_else(|| format!("{label}: "), |default| format!("{label} [{default}]: "));
    let typed = loop {
        let typed = run.ask(question.clone(), !prompt.private).await;
        if !prompt.confirm
            || typed.is_none()
            || typed == run.ask(format!("Again, {question}"), !prompt.private).await
        {
            break typed;
        }
    };
    let mut answer = match (typed, default) {
        (Some(text), None) if text.is_empty() => text.into(),
        (Some(text), _) if !text.is_empty() => {
            if prompt.is_unsafe {
                text.into()
            } else {
                Value::trusted(&text, None)
            }
        }
        (_, Some(default)) => default,
        (_, None) if run.options.facts.is_some() => {
            let error = Diagnostic::new(format!("there is nobody to ask for `{}`", prompt.name));
            return Err(error.hint("give the prompt a `default`, or set the variable in `extra_vars`"));
        }
        (_, None) => {
            run.warn(Diagnostic::new(format!("there is no terminal to ask for `{}` at", prompt.name)));
            "None".into()
        }
    };
    if let Some(scheme) = render(&prompt.encrypt)? {
        let vars = map([
            ("answer", answer),
            ("scheme", scheme),
            ("salt", render(&prompt.salt)?.unwrap_or_default()),
        ]);
        answer = renderer.with_vars(vars).evaluate("answer | string | password_hash(scheme, salt)")?;
    }
    Ok(answer.with_marks(if prompt.private { Marks::SECRET } else { Marks::empty() }))
}
