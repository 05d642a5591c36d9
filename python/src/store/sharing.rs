//! Python's `sqlite3` is a second SQLite in this process, and POSIX hides a process's locks from itself. So on opening
//! a store's file it would think itself alone: it would empty the log's index, and on closing delete the log.
//!
//! Linux also has locks that belong to a descriptor, which the process does see. These mark the file as in use.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use nix::fcntl::{FcntlArg, fcntl};
use nix::libc::{self, c_int, off_t};
use parley_protocol_core::{Error, Result};
use parley_protocol_host::{Place, Store};
use parley_protocol_machines::store::Read;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use super::lock;

/// In the database and in its index, a byte on which every SQLite connection holds a shared lock.
const MARKED_BYTES: [(&str, off_t); 2] = [("", 0x4000_0002), ("-shm", 128)];

/// Closing any descriptor of a file drops the process's POSIX locks on it. So a file's stores share their marks, and
/// none opens while another closes.
static MARKED: Mutex<Vec<Weak<Marks>>> = Mutex::new(Vec::new());

pub(super) struct OpenStore(Option<(Store, Option<Arc<Marks>>)>);

impl OpenStore {
    pub(super) async fn at(place: Arc<Place>) -> Result<Self> {
        let Place::Sqlite { path } = Place::clone(&place) else {
            return Ok(Self(Some((Store::at(&place).await.map_err(Error::new)?, None))));
        };
        let open = move || {
            let mut marked = lock(&MARKED);
            let runtime = Handle::current();
            let store = runtime.block_on(Store::at(&place)).map_err(Error::new)?;
            // A new file has no index until it is read.
            runtime.block_on(store.read(&Read::Keys(Vec::new()))).map_err(Error::new)?;
            let marks = Marks::on(&path, &mut marked).map_err(|error| Error::new(error).at("store"))?;
            Ok(Self(Some((store, Some(marks)))))
        };
        spawn_blocking(open).await.map_err(Error::new)?
    }

    pub(super) fn store(&self) -> Store {
        self.0.as_ref().expect("it is emptied only when it is dropped").0.clone()
    }
}

impl Drop for OpenStore {
    fn drop(&mut self) {
        let Some((store, Some(marks))) = self.0.take() else { return };
        let _marked = lock(&MARKED);
        if Arc::strong_count(&marks) == 1 {
            // So that the last connection finds itself alone, and leaves one whole file.
            marks.set(libc::F_UNLCK);
        }
        drop(store);
        drop(marks);
    }
}

struct Marks {
    inode: (u64, u64),
    files: Vec<(File, off_t)>,
}

impl Marks {
    fn on(path: &Path, marked: &mut Vec<Weak<Self>>) -> io::Result<Arc<Self>> {
        let path = fs::canonicalize(path)?;
        let inode = fs::metadata(&path).map(|file| (file.dev(), file.ino()))?;
        if let Some(marks) = marked.iter().filter_map(Weak::upgrade).find(|marks| marks.inode == inode) {
            return Ok(marks);
        }
        let open = |&(suffix, byte): &(&str, off_t)| {
            let mut name = path.clone().into_os_string();
            name.push(suffix);
            Ok((File::open(name)?, byte))
        };
        let marks = Arc::new(Self { inode, files: MARKED_BYTES.iter().map(open).collect::<io::Result<_>>()? });
        marks.set(libc::F_RDLCK);
        marked.retain(|marks| marks.strong_count() > 0);
        marked.push(Arc::downgrade(&marks));
        Ok(marks)
    }

    /// Where the file system has no such locks, the store is as safe as on any other platform.
    fn set(&self, kind: c_int) {
        for (file, byte) in &self.files {
            let range = libc::flock { l_type: kind as _, l_whence: 0, l_start: *byte, l_len: 1, l_pid: 0 };
            let _ = fcntl(file, FcntlArg::F_OFD_SETLK(&range));
        }
    }
}
