//! Ansible's `serial`: how a play's hosts fall into batches.

use std::{collections::HashMap, str::FromStr};

use moorline_template::{Text, Value};

/// The last size repeats. With none, all hosts are one batch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Serial(pub Vec<BatchSize>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchSize {
    /// Zero or less is all that are left.
    Hosts(i64),
    /// Of the play's whole host list, rounded down, and at least one.
    Percent(i64),
}

impl FromStr for BatchSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(Self::Percent),
            None => text.trim().parse().map(Self::Hosts),
        }
        .map_err(|_| format!("`{text}` is not a batch size: use a whole number, or a percentage such as 25%"))
    }
}

impl Serial {
    pub(crate) fn from_value(value: &Value) -> Result<Self, String> {
        let sizes = match value {
            Value::Null | Value::Omit => &[],
            Value::List(sizes) => sizes.as_slice(),
            size => std::slice::from_ref(size),
        };
        let parse = |size: &Value| match size {
            Value::Float(count) => Ok(BatchSize::Hosts(*count as i64)),
            other => other.to_string().parse(),
        };
        sizes.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }

    /// The batch that each of a play's hosts is in.
    pub(crate) fn numbers(&self, hosts: &[Text]) -> HashMap<Text, usize> {
        let batches = self.batches(hosts, hosts.len()).into_iter().enumerate();
        batches.flat_map(|(number, batch)| batch.into_iter().map(move |host| (host, number))).collect()
    }

    /// Splits `hosts`, which may be only some of a play's `total`.
    pub fn batches(&self, hosts: &[Text], total: usize) -> Vec<Vec<Text>> {
        let mut sizes = self.0.iter().chain(self.0.last().into_iter().cycle());
        let (mut batches, mut rest) = (Vec::new(), hosts);
        while !rest.is_empty() {
            let wanted = match sizes.next() {
                None => None,
                Some(BatchSize::Hosts(count)) => usize::try_from(*count).ok().filter(|count| *count > 0),
                Some(BatchSize::Percent(percent)) => {
                    // In floating point, as Ansible's sizes are: 29% of 100 is 28.
                    let share = (*percent as f64 / 100.0 * total as f64) as i64;
                    usize::try_from(share).ok().map(|count| count.max(1))
                }
            };
            let (batch, later) = rest.split_at(wanted.map_or(rest.len(), |count| count.min(rest.len())));
            batches.push(batch.to_vec());
            rest = later;
        }
        batches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_batch_exceeds_its_size_and_each_host_is_in_one() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..10_000 {
            let total = random.usize(1..60);
            let hosts: Vec<Text> = (0..random.usize(..=total)).map(|n| n.to_string().into()).collect();
            let (first, percent) = (random.usize(1..9), random.usize(1..=100));
            let serial = Serial(vec![BatchSize::Hosts(first as i64), BatchSize::Percent(percent as i64)]);
            let batches = serial.batches(&hosts, total);
            let limits = std::iter::once(first).chain(std::iter::repeat((total * percent / 100).max(1)));
            assert!(batches.iter().zip(limits).all(|(batch, limit)| (1..=limit).contains(&batch.len())));
            assert_eq!(batches.concat(), hosts);
        }
    }

    #[test]
    fn sizes_follow_the_list_and_the_last_repeats() {
        let cases: [(&[&str], usize, usize, &[usize]); 7] = [
            (&["1", "25%"], 20, 20, &[1, 5, 5, 5, 4]),
            (&["1", "25%"], 7, 20, &[1, 5, 1]),
            (&["1%"], 3, 3, &[1, 1, 1]),
            (&["1", "-1"], 5, 5, &[1, 4]),
            (&["0"], 5, 5, &[5]),
            (&[], 5, 5, &[5]),
            (&["2"], 0, 5, &[]),
        ];
        for (sizes, count, total, expected) in cases {
            let serial = Serial(sizes.iter().map(|size| size.parse().unwrap()).collect());
            let hosts: Vec<Text> = (0..count).map(|n| n.to_string().into()).collect();
            let lengths: Vec<_> = serial.batches(&hosts, total).iter().map(Vec::len).collect();
            assert_eq!(lengths, expected, "{sizes:?}");
        }
    }
}
