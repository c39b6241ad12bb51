//! Which tasks `--tags` and `--skip-tags` select.

use std::collections::BTreeSet;

use moorline_project::{
    Config, Result,
    playbook::{Context, Keyword},
};
use moorline_template::Renderer;

use crate::{Options, one_or_many};

pub(crate) type Tags = BTreeSet<String>;

pub(crate) struct TagFilter {
    pub only: Tags,
    pub skip: Tags,
}

impl TagFilter {
    pub fn new(options: &Options, config: &Config) -> Self {
        let given = |flags: &[String], configured: &[String]| {
            split(if flags.is_empty() { configured } else { flags })
        };
        let mut only = given(&options.tags, &config.run_tags);
        if only.is_empty() {
            only.insert("all".into());
        }
        Self { only, skip: given(&options.skip_tags, &config.skip_tags) }
    }

    pub fn selects(&self, tags: &Tags) -> bool {
        let (always, never) = (tags.contains("always"), tags.contains("never"));
        let kind = if tags.is_empty() { "untagged" } else { "tagged" };
        let wanted = always
            || !self.only.is_disjoint(tags)
            || (!never && (self.only.contains("all") || self.only.contains(kind)));
        let skipped = if self.skip.contains("all") {
            !always || self.skip.contains("always")
        } else {
            !self.skip.is_disjoint(tags) || self.skip.contains(kind)
        };
        wanted && !skipped
    }
}

/// A task's own tags, and all that it inherits.
pub(crate) fn tags_of(context: &Context, renderer: &Renderer) -> Result<Tags> {
    let mut written = Vec::new();
    for value in context.values(Keyword::Tags) {
        let rendered = renderer.render(value)?;
        written.extend(one_or_many(&rendered).iter().flat_map(one_or_many).map(ToString::to_string));
    }
    Ok(split(&written))
}

fn split(lists: &[String]) -> Tags {
    let tags = lists.iter().flat_map(|list| list.split(',')).map(str::trim);
    tags.filter(|tag| !tag.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_tags() {
        let cases = [
            ("all", "", "", true),
            ("all", "", "never,a", false),
            ("a", "", "never,a", true),
            ("b", "", "always", true),
            ("tagged", "", "", false),
            ("tagged", "", "never", false),
            ("untagged", "", "", true),
            ("a", "b", "a,b", false),
            ("all", "all", "always", true),
            ("all", "all,always", "always", false),
            ("all", "tagged", "always", false),
            ("all", "untagged", "", false),
        ];
        let set = |text: &str| split(&[text.to_owned()]);
        for (only, skip, tags, expected) in cases {
            let filter = TagFilter { only: set(only), skip: set(skip) };
            assert_eq!(filter.selects(&set(tags)), expected, "--tags {only} --skip-tags {skip} on [{tags}]");
        }
    }
}
