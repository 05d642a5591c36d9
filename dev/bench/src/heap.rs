//! Counting heap use. The count is off while anything is timed, so that it does not tax code that allocates a lot.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize, Ordering::Relaxed};

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

/// Bytes are those asked for, above what was live at the start.
pub struct HeapUse {
    pub allocations: usize,
    pub peak_bytes: isize,
    pub kept_bytes: isize,
}

pub fn measure(work: impl FnOnce()) -> HeapUse {
    ALLOCATIONS.store(0, Relaxed);
    LIVE.store(0, Relaxed);
    PEAK.store(0, Relaxed);
    IS_COUNTING.store(true, Relaxed);
    work();
    IS_COUNTING.store(false, Relaxed);
    HeapUse { allocations: ALLOCATIONS.load(Relaxed), peak_bytes: PEAK.load(Relaxed), kept_bytes: LIVE.load(Relaxed) }
}

fn note(old_size: usize, new_size: usize) {
    if IS_COUNTING.load(Relaxed) {
        let growth = new_size.cast_signed() - old_size.cast_signed();
        ALLOCATIONS.fetch_add(usize::from(new_size > 0), Relaxed);
        PEAK.fetch_max(LIVE.fetch_add(growth, Relaxed) + growth, Relaxed);
    }
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(0, layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        note(layout.size(), 0);
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        note(layout.size(), new_size);
        unsafe { System.realloc(block, layout, new_size) }
    }
}
