//! `parley call`: the core's boundary as a line protocol.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use parley_protocol_core::{Engine, Error, json::MAX_BYTES};

use crate::exit::{Outcome, Status};
use crate::output::unless_reader_left;

/// What a pipe holds on Linux.
const BUFFER_BYTES: usize = 64 << 10;

/// The longest JSON, and room for an op.
const MAX_LINE_BYTES: usize = MAX_BYTES + 64;

pub(crate) fn run() -> Outcome {
    unless_reader_left(serve(io::stdin().lock(), io::stdout().lock()))?;
    Ok(Status::Done)
}

fn serve(input: impl Read, output: impl Write) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, output);
    let engine = Engine::new();
    let mut line = Vec::new();
    loop {
        // Flush only when the next read could block: at once for a co-process, and once a buffer on a full pipe.
        if !input.buffer().contains(&b'\n') {
            output.flush()?;
        }
        line.clear();
        let length = input.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)?;
        let mut answer = match length {
            0 => return Ok(()),
            MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                input.skip_until(b'\n')?;
                Error::new(format_args!("the JSON is longer than {MAX_BYTES} bytes")).to_answer()
            }
            _ if matches!(*line, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => {
                Error::new("the input is UTF-16; save it as UTF-8").to_answer()
            }
            _ => {
                let (op, json) = split(&line);
                engine.call(op, json)
            }
        };
        answer.push('\n');
        output.write_all(answer.as_bytes())?;
    }
}

fn split(line: &[u8]) -> (&[u8], &[u8]) {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let mut parts = line.strip_suffix(b"\r").unwrap_or(line).splitn(2, u8::is_ascii_whitespace);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct CountedWrites {
        writes: usize,
        bytes: Vec<u8>,
    }

    impl Write for CountedWrites {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.writes += 1;
            self.bytes.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_full_pipe_is_answered_in_a_few_writes() {
        let mut output = CountedWrites::default();
        serve("lens 1\n".repeat(10_000).as_bytes(), &mut output).unwrap();
        assert_eq!(output.bytes, "{\"ok\":\"1\"}\n".repeat(10_000).as_bytes());
        assert!(output.writes <= 4, "{} writes", output.writes);
    }

    #[test]
    fn an_endless_line_costs_only_that_line() {
        let input = io::repeat(b'x').take(MAX_LINE_BYTES as u64 + 100).chain(&b"\nlens 1\n"[..]);
        let mut output = Vec::new();
        serve(input, &mut output).unwrap();
        let error = r#"{"error":{"code":"bad_request","message":"the JSON is longer than 33554432 bytes"}}"#;
        assert_eq!(String::from_utf8(output).unwrap(), format!("{error}\n{{\"ok\":\"1\"}}\n"));
    }
}
