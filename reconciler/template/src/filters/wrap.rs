//! The `wordwrap` filter.

use crate::{
    Result,
    args::Args,
    error::failed,
    methods::text::{joined, lines},
    py::Py,
};

struct Wrapper {
    width: usize,
    breaks_words: bool,
    breaks_at_hyphens: bool,
}

pub fn word_wrap(text: &Py, args: &Args) -> Result<Py> {
    let [width, words, separator, hyphens] =
        args.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let wrapper = Wrapper {
        width: width.size_or(79)?,
        breaks_words: words.flag_or(true)?,
        breaks_at_hyphens: hyphens.flag_or(true)?,
    };
    if wrapper.width == 0 {
        return Err(failed!("the width must be more than zero"));
    }
    let rows = lines(text.str()?, false).flat_map(|line| wrapper.wrap(&line.chars().collect::<Vec<_>>()));
    joined(&rows.collect::<Vec<_>>(), separator.str_or("\n")?)
}

fn is_space(piece: &[char]) -> bool {
    piece.iter().all(char::is_ascii_whitespace)
}

impl Wrapper {
    /// Runs of white space and words, with a word cut after each hyphen that has letters around it.
    fn pieces<'a>(&self, line: &'a [char]) -> Vec<&'a [char]> {
        let is_cut = |at: usize| match line.split_at(at) {
            ([.., a], [b, ..]) if a.is_ascii_whitespace() != b.is_ascii_whitespace() => true,
            ([.., a, b, '-'] | [.., a, '-', b, '-'], [c, '-', d, ..]) if self.joins([a, b, c, d]) => true,
            ([.., a, '-', b, '-'], [c, d, ..]) if self.joins([a, b, c, d]) => true,
            ([.., a, b, '-'], [c, d, ..]) => self.joins([a, b, c, d]),
            (_, rest) => rest.is_empty(),
        };
        let mut start = 0;
        (1..=line.len())
            .filter(|at| is_cut(*at))
            .map(|end| &line[std::mem::replace(&mut start, end)..end])
            .collect()
    }

    fn joins(&self, around: [&char; 4]) -> bool {
        self.breaks_at_hyphens && around.iter().all(|c| c.is_alphabetic() || **c == '_')
    }

    fn wrap(&self, line: &[char]) -> Vec<String> {
        let (mut waiting, mut rows) = (self.pieces(line), Vec::new());
        waiting.reverse();
        while !waiting.is_empty() {
            waiting.pop_if(|piece| !rows.is_empty() && is_space(piece));
            let (mut row, mut room) = (Vec::new(), self.width);
            while let Some(piece) = waiting.pop_if(|piece| piece.len() <= room) {
                room -= piece.len();
                row.push(piece);
            }
            let may_take = self.breaks_words || row.is_empty();
            if let Some(long) = waiting.pop_if(|piece| may_take && piece.len() > self.width) {
                let (head, tail) = long.split_at(self.cut(long, room));
                row.push(head);
                waiting.extend(Some(tail).filter(|tail| !tail.is_empty()));
            }
            row.pop_if(|piece| is_space(piece));
            rows.extend((!row.is_empty()).then(|| row.concat().into_iter().collect::<String>()));
        }
        if rows.is_empty() { vec![String::new()] } else { rows }
    }

    /// How much of a word that fits on no row goes on this one.
    fn cut(&self, word: &[char], room: usize) -> usize {
        let hyphen = word[..room].iter().rposition(|c| *c == '-');
        match hyphen.filter(|at| self.breaks_at_hyphens && word[..*at].iter().any(|c| *c != '-')) {
            _ if !self.breaks_words => word.len(),
            Some(at) => at + 1,
            None => room,
        }
    }
}
