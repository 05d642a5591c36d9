//! Choosing where to cut a value.

use alloc::vec::Vec;

use super::size::Size;
use super::weigh::{Frame, Scale, Weight};
use crate::json::Value;
use crate::lens::value::table_len;
use crate::sort::sort_by;

/// The cuts in a value. The default is none.
#[derive(Default)]
pub(super) struct Plan {
    /// How many items of an array or bytes of a string stay, if it is cut.
    pub(super) keep: Option<usize>,
    /// The plans of the leading items or entries.
    pub(super) parts: Vec<Plan>,
}

impl Plan {
    pub(super) fn keeping(keep: usize) -> Self {
        Self { keep: Some(keep), parts: Vec::new() }
    }

    /// The plan of the array or object that holds this plan's value at `index`.
    fn at_index(self, index: usize) -> Self {
        Self { keep: None, parts: (0..index).map(|_| Self::default()).chain([self]).collect() }
    }

    /// The plan of `holder`, which has this plan's value at `path`.
    pub(super) fn within(self, holder: &Value, path: &[&str]) -> Self {
        let Some((name, path)) = path.split_first() else { return self };
        let found = holder.as_object().and_then(|object| object.iter().enumerate().find(|(_, (key, _))| key == name));
        found.map_or_else(Self::default, |(index, (_, inner))| self.within(inner, path).at_index(index))
    }
}

/// A way to end an array at one item, which may itself be cut.
struct Ending<'a> {
    keep: Option<usize>,
    /// The size of everything but that item.
    others: Size,
    item: &'a Weight,
}

impl Scale {
    /// Keeps as much of `value` as `room` holds, and gives the size of that. `room` is no less than `weight.least`.
    fn plan(&mut self, value: &Value, weight: &Weight, room: Size) -> (Plan, Size) {
        match value {
            _ if weight.whole.fits(room) => (Plan::default(), weight.whole),
            Value::Array(items) => self.plan_array(items, weight, room),
            Value::Object(object) => {
                let spare = room - weight.least;
                let (parts, left) = self.share(object.values().zip(&weight.parts), spare);
                (Plan { keep: None, parts }, room - left)
            }
            _ => {
                let cuts = self.beginnings(value.as_str().unwrap_or_default(), weight.path, weight.whole);
                let longest = cuts.take_while(|(_, size)| size.fits(room)).last();
                longest.map_or((Plan::default(), weight.whole), |(keep, size)| (Plan::keeping(keep), size))
            }
        }
    }

    /// Gives each value its least size and an even share of `spare`, and says how much is left over.
    pub(super) fn share<'a>(
        &mut self,
        values: impl Iterator<Item = (&'a Value, &'a Weight)>,
        mut spare: Size,
    ) -> (Vec<Plan>, Size) {
        let values: Vec<_> = values.collect();
        let mut plans: Vec<Plan> = values.iter().map(|_| Plan::default()).collect();
        let mut wanting: Vec<_> =
            values.into_iter().zip(&mut plans).filter(|((_, weight), _)| !weight.whole.fits(weight.least)).collect();
        // The modest go first, and leave what they do not need to the rest. With so few ranks, the sort is linear.
        let rank = |weight: &Weight| (weight.whole - weight.least).tokens.checked_ilog2();
        sort_by(&mut wanting, |((_, a), _), ((_, b), _)| rank(a).cmp(&rank(b)));
        for (waiting, ((value, weight), plan)) in (1..=wanting.len()).rev().zip(wanting) {
            let (chosen, size) = self.plan(value, weight, weight.least + spare.div_ceil(waiting));
            *plan = chosen;
            spare = spare + weight.least - size;
        }
        (plans, spare)
    }

    /// Keeps whole items, and a part of the next if they leave more than a tenth of the room unused.
    fn plan_array(&mut self, items: &[Value], weight: &Weight, room: Size) -> (Plan, Size) {
        let line = self.line(weight.path, items.len(), weight.whole.tokens);
        let (count, size) = self.whole_items(items, weight, room - line);
        let whole_items = (Plan::keeping(count), size + line);
        let unused = room - (size + line);
        let is_full = unused.tokens <= room.tokens / 10 || unused.bytes <= room.bytes / 10;
        let Some(next) = items.get(count).filter(|_| count == 0 || !is_full) else { return whole_items };

        let mut flat = None;
        let endings = self.endings(items, weight, count, &mut flat).into_iter().flatten();
        let possible = endings.filter(|ending| (ending.others + ending.item.least).fits(room));
        let Some(Ending { keep, others, item }) = possible.min_by_key(|ending| self.price(ending.others)) else {
            return whole_items;
        };
        let (plan, size) = self.plan(next, item, room - others);
        (Plan { keep, ..plan.at_index(count) }, others + size)
    }

    /// The least size of an array that keeps its first item.
    pub(super) fn least_with_an_item(&mut self, items: &[Value], weight: &Weight) -> Size {
        let mut flat = None;
        let endings = self.endings(items, weight, 0, &mut flat).into_iter().flatten();
        endings.fold(weight.whole, |least, ending| self.cheaper(least, ending.others + ending.item.least))
    }

    /// The longest run of leading items, short of all, that fits `room`, and its size.
    fn whole_items(&mut self, items: &[Value], weight: &Weight, room: Size) -> (usize, Size) {
        let mut best = (0, self.frame(&[], weight.place).around(0));
        // The leading items may be flat, and so be written more briefly, when the array as a whole is not.
        let flat_len = table_len(items).max(items.iter().take_while(|item| item.is_scalar()).count());
        for (run, shortest) in [(items.get(..flat_len).unwrap_or_default(), 1), (items, flat_len + 1)] {
            let frame = self.frame(run, weight.place);
            let mut sum = Size::default();
            for (count, index) in (1..items.len()).zip(0..run.len()) {
                sum += self.whole_item(items, weight, index, &frame);
                let size = frame.around(count) + sum;
                if !size.fits(room) {
                    break;
                }
                best = if count >= shortest { (count, size) } else { best };
            }
        }
        best
    }

    fn whole_item(&mut self, items: &[Value], array: &Weight, index: usize, frame: &Frame) -> Size {
        match array.parts.get(index).filter(|_| !frame.is_flat()) {
            Some(part) => part.whole,
            None => items.get(index).map_or_else(Size::default, |item| self.item(item, index, frame, array.path).whole),
        }
    }

    /// With the item at `index` cut, those after it may all stay or all go. `flat` holds weights that `array` lacks.
    fn endings<'a>(
        &mut self,
        items: &[Value],
        array: &'a Weight,
        index: usize,
        flat: &'a mut Option<Weight>,
    ) -> [Option<Ending<'a>>; 2] {
        let (Some(kept), Some(item)) = (items.get(..=index), items.get(index)) else { return [None, None] };
        let frame = self.frame(kept, array.place);
        let flat = if frame.is_flat() { Some(&*flat.insert(self.item(item, index, &frame, array.path))) } else { None };
        let stored = array.parts.get(index);

        let all_stay = stored.or(flat).map(|item| Ending { keep: None, others: array.whole - item.whole, item });
        let before: Size = (0..index).map(|index| self.whole_item(items, array, index, &frame)).sum();
        let others = frame.around(kept.len()) + before + self.line(array.path, items.len(), array.whole.tokens);
        let all_go = flat.or(stored).map(|item| Ending { keep: Some(kept.len()), others, item });
        [all_stay, all_go.filter(|_| kept.len() < items.len())]
    }
}
