//! Finding one capability among a thousand: BM25 over each operation's summary, name, path and tags.

use std::collections::{BTreeSet, HashMap};

use parley_protocol_machines::Kind;

use crate::mapping::Route;
use crate::text::shortened;

const MAX_QUERY_WORDS: usize = 32;
/// BM25's usual constants: how soon repeats stop counting, and how much a long text is marked down.
const K1: f64 = 1.2;
const B: f64 = 0.75;
/// The worth of a synonym, or of a word that only starts like the one asked for, such as `repo` for `repository`.
const KIN_WEIGHT: f64 = 0.6;
/// What people say, and what documents say.
const SYNONYMS: [(&str, &str); 13] = [
    ("open", "create"),
    ("new", "create"),
    ("make", "create"),
    ("edit", "update"),
    ("change", "update"),
    ("rename", "update"),
    ("close", "update"),
    ("remove", "delete"),
    ("show", "get"),
    ("find", "search"),
    ("my", "authenticated"),
    ("my", "current"),
    ("my", "me"),
];
const READING: &str = "get list read show";
const STOP_WORDS: [&str; 15] =
    ["a", "an", "the", "of", "for", "to", "in", "on", "from", "by", "and", "or", "with", "all", "i"];

/// An index of things by their words.
#[derive(Default)]
pub struct Catalog {
    /// For each word, the operations that have it, and its weight in each.
    postings: HashMap<String, Vec<(usize, f64)>>,
    lengths: Vec<f64>,
}

impl Catalog {
    pub(crate) fn add(&mut self, route: &Route<'_>) {
        let verbs = match route.method {
            "GET" => READING,
            "POST" => "create add new",
            "DELETE" => "delete remove",
            _ => "update edit change set",
        };
        let tags = route.operation.items("tags").take(8).filter_map(|tag| Some((tag.value.as_str()?, 0.5)));
        let summary = route.summary();
        self.index([(&*summary, 1.0), (&*route.name, 1.0), (route.path, 0.3)].into_iter().chain(tags), verbs);
    }

    /// Adds a capability of which no more is known.
    pub fn add_capability(&mut self, name: &str, summary: &str, kind: Kind) {
        let verbs = if kind == Kind::Ask { READING } else { "create update delete" };
        self.index([(summary, 1.0), (name, 1.0)], verbs);
    }

    fn index<'a>(&mut self, texts: impl IntoIterator<Item = (&'a str, f64)>, verbs: &str) {
        let mut weights = HashMap::new();
        let mut length = 0.0;
        for (text, weight) in texts {
            for word in words(&shortened(text, 300)) {
                *weights.entry(word).or_insert(0.0) += weight;
                length += weight;
            }
        }
        words(verbs).for_each(|verb| *weights.entry(verb).or_insert(0.0) += 0.4);
        for (word, weight) in weights {
            self.postings.entry(word).or_default().push((self.lengths.len(), weight));
        }
        self.lengths.push(length);
    }

    /// The places of the operations that match, the best first.
    pub fn search(&self, query: &str) -> Vec<usize> {
        let count = self.lengths.len() as f64;
        let average = self.lengths.iter().sum::<f64>() / count;
        let mut scores = vec![0.0; self.lengths.len()];
        for asked in words(&shortened(query, 1000)).take(MAX_QUERY_WORDS).collect::<BTreeSet<_>>() {
            let mut found: HashMap<usize, f64> = HashMap::new();
            for (word, postings) in &self.postings {
                let is_kin = word.len().min(asked.len()) >= 3 && (word.starts_with(&asked) || asked.starts_with(word));
                let is_kin = is_kin || SYNONYMS.contains(&(&asked, word));
                let worth = if *word == asked { 1.0 } else { KIN_WEIGHT };
                for (place, weight) in postings.iter().filter(|_| is_kin || *word == asked) {
                    let best = found.entry(*place).or_default();
                    *best = best.max(weight * worth);
                }
            }
            let rarity = (1.0 + (count - found.len() as f64 + 0.5) / (found.len() as f64 + 0.5)).ln();
            for (place, weight) in found {
                scores[place] += rarity * weight / (weight + K1 * (1.0 - B + B * self.lengths[place] / average));
            }
        }
        let mut places: Vec<_> = (0..scores.len()).filter(|place| scores[*place] > 0.0).collect();
        places.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        places
    }
}

/// In lower case and the singular. `listPets` is two words.
fn words(text: &str) -> impl Iterator<Item = String> + use<> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in text.chars() {
        if previous.is_lowercase() && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(if character.is_alphanumeric() { character } else { ' ' }.to_lowercase());
        previous = character;
    }
    spaced.split_whitespace().filter(|word| !STOP_WORDS.contains(word)).map(singular).collect::<Vec<_>>().into_iter()
}

fn singular(word: &str) -> String {
    let takes_es = |stem: &&str| ["ch", "sh", "ss", "x", "us"].iter().any(|end| stem.ends_with(end));
    let takes_s = |stem: &&str| stem.len() > 2 && !stem.ends_with(['s', 'u']);
    match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => {
            word.strip_suffix("es").filter(takes_es).or(word.strip_suffix('s').filter(takes_s)).unwrap_or(word).into()
        }
    }
}
