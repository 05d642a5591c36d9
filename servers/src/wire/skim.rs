//! Taking JSON apart without reading it, so that each part keeps its bytes and a fault in one spares the others.

/// How much of each member, and how many members, a [`Head`] is sought in.
const MEMBER_BYTES: usize = 300;
const MEMBERS: usize = 16;

#[derive(Default)]
struct Splitter {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Splitter {
    /// Whether the next byte is one of the outermost brackets, or a comma directly between them.
    fn separates(&mut self, byte: u8) -> bool {
        match (byte, self.is_in_string) {
            _ if std::mem::take(&mut self.is_escaped) => {}
            (b'\\', true) => self.is_escaped = true,
            (b'"', _) => self.is_in_string = !self.is_in_string,
            (b'{' | b'[', false) => {
                self.depth += 1;
                return self.depth == 1;
            }
            (b'}' | b']', false) => {
                self.depth = self.depth.saturating_sub(1);
                return self.depth == 0;
            }
            (b',', false) => return self.depth == 1,
            _ => {}
        }
        false
    }
}

/// The items of an array, or the members of an object.
pub(crate) fn parts(json: &str) -> Vec<&str> {
    let mut splitter = Splitter::default();
    let cuts: Vec<_> =
        (0..).zip(json.bytes()).filter(|&(_, byte)| splitter.separates(byte)).map(|(at, _)| at).collect();
    cuts.windows(2).map(|pair| json[pair[0] + 1..pair[1]].trim()).filter(|part| !part.is_empty()).collect()
}

/// The value of `member`, if its key is `name`.
fn value_of<'a>(member: &'a str, name: &str) -> Option<&'a str> {
    let mut keys = serde_json::Deserializer::from_str(member).into_iter::<String>();
    keys.next()?.ok().filter(|key| key == name)?;
    Some(member[keys.byte_offset()..].trim_start().strip_prefix(':')?.trim())
}

/// The value at a path of keys. Of a repeated key it is the last, as most readers take it.
pub(crate) fn at<'a>(json: &'a str, path: &[&str]) -> Option<&'a str> {
    path.iter().try_fold(json, |object, name| parts(object).into_iter().rev().find_map(|part| value_of(part, name)))
}

/// An object with these members in place of any of the same names.
pub(crate) fn with(object: &str, members: &[(&str, &str)]) -> String {
    let is_kept = |part: &&str| members.iter().all(|(name, _)| value_of(part, name).is_none());
    let kept = parts(object).into_iter().filter(is_kept).map(String::from);
    let all: Vec<_> = kept.chain(members.iter().map(|(name, value)| format!("\"{name}\":{value}"))).collect();
    format!("{{{}}}", all.join(","))
}

/// The start of each member of a message that may be malformed, cut short or too long to keep.
#[derive(Default)]
pub(crate) struct Head {
    splitter: Splitter,
    members: Vec<Vec<u8>>,
    is_no_object: bool,
}

impl Head {
    pub(crate) fn of(line: &[u8]) -> Self {
        let mut head = Self::default();
        head.add(line);
        head
    }

    pub(crate) fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.is_no_object |= self.members.is_empty() && byte != b'{' && !byte.is_ascii_whitespace();
            if self.is_no_object || self.members.len() > MEMBERS {
                return;
            }
            if self.splitter.separates(byte) {
                self.members.push(Vec::new());
            } else if let Some(member) = self.members.last_mut().filter(|member| member.len() < MEMBER_BYTES) {
                member.push(byte);
            }
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.members.iter().any(|member| value_of(&String::from_utf8_lossy(member), name).is_some())
    }

    /// Its id as it was written, if that is whole, and a string or a number.
    pub(crate) fn id(&self) -> Option<&str> {
        let ended = self.members.split_last()?.1.iter().filter(|member| member.len() < MEMBER_BYTES);
        let id = ended.rev().find_map(|member| value_of(str::from_utf8(member).ok()?, "id"))?;
        serde_json::from_str::<serde_json::Value>(id).is_ok_and(|id| id.is_string() || id.is_number()).then_some(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_keep_their_bytes() {
        let json = r#" {"a": [1e999, {"b": "],\"\\"}, NaN], "\u0063" : 123456789012345678901, "a2": {}} "#;
        assert_eq!(parts(at(json, &["a"]).unwrap()), ["1e999", r#"{"b": "],\"\\"}"#, "NaN"]);
        assert_eq!(at(json, &["c"]), Some("123456789012345678901"));
        assert_eq!(at(json, &["a2", "b"]), None);
        assert_eq!(with(json, &[("a", "0"), ("d", "1")]), r#"{"\u0063" : 123456789012345678901,"a2": {},"a":0,"d":1}"#);
    }

    #[test]
    fn an_id_is_found_wherever_it_is_and_however_the_bytes_come() {
        let long = format!(r#"{{"result":{{"id":1,"text":"{}"}},"jsonrpc":"2.0","id":"x,y"}}"#, r#"\"}"#.repeat(500));
        let cases = [
            (&*long, Some(r#""x,y""#)),
            (r#"{"id":12,"result":{"cut":["sho"#, Some("12")),
            (r#"{"result":NaN,"id":12"#, None),
            (r#"{"id":[1]}"#, None),
            (r#"sending {"id":1}"#, None),
        ];
        for (line, id) in cases {
            for size in [1, 7, line.len()] {
                let mut head = Head::default();
                line.as_bytes().chunks(size).for_each(|chunk| head.add(chunk));
                assert_eq!(head.id(), id, "{line}");
            }
        }
    }
}
