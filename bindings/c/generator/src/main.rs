//! Prints `include/parley.h`.

use std::error::Error;
use std::io;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let library = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let config = cbindgen::Config::from_file(library.join("cbindgen.toml"))?;
    cbindgen::Builder::new().with_config(config).with_src(library.join("src/lib.rs")).generate()?.write(io::stdout());
    Ok(())
}
