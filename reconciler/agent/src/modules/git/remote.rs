//! What a `version` means, by the references that the remote lists.

#[derive(Debug, PartialEq)]
pub(super) enum Target {
    Branch {
        name: String,
        commit: String,
    },
    /// A tag, or another reference that is checked out detached.
    Reference {
        name: String,
        commit: String,
    },
    /// A commit's id, or whatever else only the clone can resolve.
    Revision(String),
}

impl Target {
    /// `listing` is what `git ls-remote --symref` printed. A branch wins over a tag of the same name.
    pub fn find(listing: &str, version: &str, remote: &str, refspec: Option<&str>) -> Self {
        let entries = || listing.lines().filter_map(|line| line.split_once('\t'));
        let id = |wanted: &str| {
            entries().find(|(id, name)| *name == wanted && !id.starts_with("ref:")).map(|it| it.0)
        };
        let commit = |name: &str| id(&format!("{name}^{{}}")).or_else(|| id(name)).map(str::to_owned);
        let default =
            entries().find_map(|(id, name)| id.strip_prefix("ref: refs/heads/").filter(|_| name == "HEAD"));
        let branch = default.filter(|_| version == "HEAD").unwrap_or(version);
        if let Some(commit) = commit(&format!("refs/heads/{branch}")) {
            return Self::Branch { name: branch.to_owned(), commit };
        }
        let tracking =
            version.strip_prefix(&format!("{remote}/")).map(|branch| format!("refs/heads/{branch}"));
        let usual = [format!("refs/tags/{version}"), version.to_owned()].into_iter().chain(tracking);
        let mut names = usual.chain(refspec.and_then(|refspec| source_of(version, refspec)));
        let reference = names.find_map(|name| Some(Self::Reference { commit: commit(&name)?, name }));
        reference.unwrap_or_else(|| Self::Revision(version.to_owned()))
    }

    /// As `git checkout` takes it, once it is fetched.
    pub fn revision(&self) -> &str {
        match self {
            Self::Branch { commit, .. } | Self::Reference { commit, .. } | Self::Revision(commit) => commit,
        }
    }

    pub fn tag(&self) -> Option<&str> {
        let Self::Reference { name, .. } = self else { return None };
        name.strip_prefix("refs/tags/")
    }
}

/// The remote's reference that `refspec` fetches to the local name `version`.
fn source_of(version: &str, refspec: &str) -> Option<String> {
    let refspec = refspec.trim_start_matches('+');
    let Some((source, local)) = refspec.split_once(':').filter(|_| version != "FETCH_HEAD") else {
        return refspec.split(':').next().filter(|_| version == "FETCH_HEAD").map(str::to_owned);
    };
    let (before, after) = local.split_once('*').unwrap_or((local, ""));
    ["", "refs/", "refs/heads/", "refs/remotes/"].iter().find_map(|prefix| {
        let name = format!("{prefix}{version}");
        let starred = name.strip_prefix(before)?.strip_suffix(after)?;
        (local.contains('*') || starred.is_empty()).then(|| source.replace('*', starred))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_each_kind_of_version() {
        let listing = "ref: refs/heads/main\tHEAD\na\tHEAD\na\trefs/heads/main\nb\trefs/heads/x/v1\n\
            t\trefs/tags/v1\nc\trefs/tags/v1^{}\nd\trefs/pull/7/head\n";
        let find = |version| Target::find(listing, version, "origin", Some("+refs/pull/*:refs/heads/*"));
        assert_eq!(find("HEAD"), Target::Branch { name: "main".into(), commit: "a".into() });
        let found = ["v1", "origin/main", "7/head", "refs/pull/7/head", "abc123"].map(find);
        assert_eq!(found.each_ref().map(Target::revision), ["c", "a", "d", "d", "abc123"]);
    }
}
