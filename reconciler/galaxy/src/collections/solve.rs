//! Picks one version of each collection, so that every range holds.

use std::collections::BTreeSet;

use moorline_project::{Diagnostic, Result};
use moorline_template::Origin;
use semver::Version;

use crate::range::Range;

const MAX_TRIES: usize = 2000;
const MAX_COLLECTIONS: usize = 300;

#[derive(Clone, Debug)]
pub struct Need {
    pub name: String,
    pub range: Range,
    /// The collection that depends on it, unless the repository asks for it.
    pub wanted_by: Option<String>,
    /// The requirement that led to it.
    pub origin: Origin,
}

/// One version of a collection. `T` says where it is.
#[derive(Clone)]
pub struct Offer<T> {
    pub name: String,
    /// `None` for a source tree without one, which meets any range.
    pub version: Option<Version>,
    pub place: T,
}

pub trait Catalog {
    type Place: Clone;

    /// The versions that are at hand, best first.
    fn near(&mut self, name: &str) -> Result<Vec<Offer<Self::Place>>>;
    /// Those that take a request to learn of, best first.
    fn far(&mut self, name: &str) -> Result<Vec<Offer<Self::Place>>>;
    fn dependencies(&mut self, offer: &Offer<Self::Place>) -> Result<Vec<(String, Range)>>;
    /// Why there may be no version that fits.
    fn hint(&self, name: &str) -> String;
}

/// A dead end, and the collections of which another version might avoid it.
struct Conflict {
    culprits: BTreeSet<String>,
    reason: Diagnostic,
}

struct Solver<'a, C: Catalog> {
    catalog: &'a mut C,
    needs: Vec<Need>,
    chosen: Vec<Offer<C::Place>>,
    tries: usize,
}

/// `fixed` are collections for which there is no choice. What they depend on is among `needs`.
pub fn solve<C: Catalog>(
    catalog: &mut C,
    needs: Vec<Need>,
    fixed: Vec<Offer<C::Place>>,
) -> Result<Vec<Offer<C::Place>>> {
    let mut solver = Solver { catalog, needs, chosen: fixed, tries: 0 };
    solver.extend()?.map_or(Ok(solver.chosen), |conflict| Err(conflict.reason))
}

impl<T> Offer<T> {
    fn meets(&self, need: &Need) -> bool {
        self.version.as_ref().is_none_or(|version| need.range.contains(version))
    }
}

impl<C: Catalog> Solver<'_, C> {
    /// Chooses the rest. On a conflict, it leaves the choices as they were.
    fn extend(&mut self) -> Result<Option<Conflict>> {
        let chosen = |need: &Need| self.chosen.iter().find(|offer| offer.name == need.name);
        if let Some(need) =
            self.needs.iter().find(|need| chosen(need).is_some_and(|offer| !offer.meets(need)))
        {
            let mut conflict = self.conflict(need);
            conflict.culprits.insert(need.name.clone());
            return Ok(Some(conflict));
        }
        let Some(need) = self.needs.iter().find(|need| chosen(need).is_none()).cloned() else {
            return Ok(None);
        };
        let (mut culprits, mut reason) = (BTreeSet::new(), None);
        for is_near in [true, false] {
            let offers = if is_near { self.catalog.near(&need.name) } else { self.catalog.far(&need.name) };
            for offer in offers.map_err(|error| error.or_at(&need.origin))? {
                if !self.allows(&offer, is_near) {
                    continue;
                }
                match self.try_offer(offer, &need.origin).map_err(|error| error.or_at(&need.origin))? {
                    Some(conflict) if conflict.culprits.contains(&need.name) => {
                        culprits.extend(conflict.culprits);
                        reason.get_or_insert(conflict.reason);
                    }
                    // Solved, or stuck for a reason that no other version of this one changes.
                    outcome => return Ok(outcome),
                }
            }
        }
        let own = self.conflict(&need);
        culprits.extend(own.culprits);
        Ok(Some(Conflict { culprits, reason: reason.unwrap_or(own.reason) }))
    }

    fn needs_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Need> {
        self.needs.iter().filter(move |need| need.name == name)
    }

    fn allows(&self, offer: &Offer<C::Place>, is_near: bool) -> bool {
        let is_release = offer.version.as_ref().is_none_or(|version| version.pre.is_empty());
        self.needs_of(&offer.name).all(|need| offer.meets(need))
            && (is_near || is_release || self.needs_of(&offer.name).any(|need| need.range.names_prerelease()))
    }

    fn try_offer(&mut self, offer: Offer<C::Place>, origin: &Origin) -> Result<Option<Conflict>> {
        self.tries += 1;
        if self.tries > MAX_TRIES || self.chosen.len() >= MAX_COLLECTIONS {
            let message = format!(
                "this takes more than {MAX_COLLECTIONS} collections, or {MAX_TRIES} tries of their versions"
            );
            return Err(Diagnostic::new(message).hint("narrow the ranges"));
        }
        let before = self.needs.len();
        for (name, range) in self.catalog.dependencies(&offer)? {
            self.needs.push(Need {
                name,
                range,
                wanted_by: Some(offer.name.clone()),
                origin: origin.clone(),
            });
        }
        self.chosen.push(offer);
        let outcome = self.extend()?;
        if outcome.is_some() {
            self.chosen.pop();
            self.needs.truncate(before);
        }
        Ok(outcome)
    }

    fn conflict(&self, Need { name, origin, .. }: &Need) -> Conflict {
        let describe = |need: &Need| {
            format!("{} (for {})", need.range, need.wanted_by.as_deref().unwrap_or("the repository"))
        };
        let ranges: Vec<_> = self.needs_of(name).map(describe).collect();
        let reason = Diagnostic::at(
            origin,
            format!("no version of the collection {name} fits {}", ranges.join(" and ")),
        );
        let culprits = self.needs_of(name).filter_map(|need| need.wanted_by.clone()).collect();
        let taken =
            self.chosen.iter().find(|offer| offer.name == *name).and_then(|offer| offer.version.as_ref());
        let hint = taken.map_or_else(|| self.catalog.hint(name), |version| format!("{version} was chosen"));
        Conflict { culprits, reason: reason.hint(hint) }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::range::version;

    /// Lines of `name version dependency:range...`, best first.
    struct Table {
        lines: &'static [&'static str],
        looked_at: usize,
    }

    fn ranges(words: &str) -> Vec<(String, Range)> {
        let pairs = words.split(' ').filter_map(|word| word.split_once(':'));
        pairs.map(|(name, range)| (name.to_owned(), Range::parse(range).unwrap())).collect()
    }

    impl Catalog for Table {
        type Place = &'static str;

        fn near(&mut self, _: &str) -> Result<Vec<Offer<&'static str>>> {
            Ok(Vec::new())
        }

        fn far(&mut self, name: &str) -> Result<Vec<Offer<&'static str>>> {
            let offer = |line: &&'static str| {
                let number = line.strip_prefix(name)?.split(' ').nth(1)?;
                Some(Offer { name: name.to_owned(), version: version(number), place: *line })
            };
            Ok(self.lines.iter().filter_map(offer).collect())
        }

        fn dependencies(&mut self, offer: &Offer<&'static str>) -> Result<Vec<(String, Range)>> {
            self.looked_at += 1;
            Ok(ranges(offer.place))
        }

        fn hint(&self, _: &str) -> String {
            String::new()
        }
    }

    #[test]
    fn picks_the_newest_versions_that_fit_together() {
        let lines = &["a 3-rc1", "a 2 c:>=2", "a 1 c:<2", "b 1 c:1", "c 2", "c 1", "d 1 e:*", "e 1 d:1"];
        for (wanted, expected, looked_at) in [
            ("a:*", "a 2.0.0, c 2.0.0", 2),
            ("a:3-rc1", "a 3.0.0-rc1", 1),
            ("a:* b:*", "a 1.0.0, b 1.0.0, c 1.0.0", 5),
            ("c:* b:*", "c 1.0.0, b 1.0.0", 4),
            ("d:*", "d 1.0.0, e 1.0.0", 2),
            ("a:* c:* x:*", "no version of the collection x fits * (for the repository)", 2),
            ("a:2 b:*", "no version of the collection c fits >=2 (for a) and 1 (for b)", 2),
        ] {
            let origin = Origin { file: Path::new("requirements.yml").into(), line: 1, column: 1 };
            let need = |(name, range)| Need { name, range, wanted_by: None, origin: origin.clone() };
            let mut table = Table { lines, looked_at: 0 };
            let shown = |offer: Offer<_>| format!("{} {}", offer.name, offer.version.unwrap());
            let outcome = match solve(&mut table, ranges(wanted).into_iter().map(need).collect(), Vec::new())
            {
                Ok(chosen) => chosen.into_iter().map(shown).collect::<Vec<_>>().join(", "),
                Err(error) => error.message,
            };
            assert_eq!((outcome.as_str(), table.looked_at), (expected, looked_at), "{wanted}");
        }
    }
}
