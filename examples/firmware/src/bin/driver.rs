//! Answers `OP JSON` lines over semihosting, so that the conformance vectors can run on the board.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;
use core::mem::MaybeUninit;

use parley_protocol::Engine;
use semihosting::io::{self, Read, Write};
use semihosting::{eprintln, process};

const HEAP_BYTES: usize = 3 << 20;

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut HEAP: [MaybeUninit<u8>; HEAP_BYTES] = [MaybeUninit::uninit(); HEAP_BYTES];
    parley_firmware::start_heap(HEAP);
    serve().expect("semihosting failed");
    for (what, bytes) in parley_firmware::usage() {
        eprintln!("{what}: {bytes} bytes");
    }
    process::exit(0)
}

fn serve() -> io::Result<()> {
    let mut input = io::stdin()?;
    let mut output = io::stdout()?;
    let engine = Engine::with_capacity(8 << 10);
    let mut chunk = [0; 512];
    let mut line = Vec::new();
    loop {
        let length = input.read(&mut chunk)?;
        if length == 0 {
            return Ok(());
        }
        for &byte in &chunk[..length] {
            if byte != b'\n' {
                line.push(byte);
                continue;
            }
            let mut parts = line.splitn(2, |&byte| byte == b' ');
            let answer = engine.call(parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            output.write_all((answer + "\n").as_bytes())?;
            line.clear();
        }
    }
}
