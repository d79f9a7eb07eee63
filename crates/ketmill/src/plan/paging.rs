//! What the planner knows of the pages of a state, and what it asks of them.

use ketmill_kernel::{Pass, Shape, Subcube, deposit, extract, subsets};
use smallvec::{SmallVec, smallvec};

use super::{Blanks, Sweep};

/// The low bits of an address are within a page, and the others number the pages.
#[derive(Clone, Debug)]
pub struct Paging {
    /// Below 64.
    pub wires: u32,
    /// The bits within a page: at least the smallest tile of each shape.
    pub inner_bits: u32,
    /// An exchange moves whole runs of `2^run_bits` amplitudes. It is from the low bits of each shape to
    /// `inner_bits - 2`.
    pub run_bits: u32,
    /// Each kind of device that has pages. The others take extra passes to end in the layout of the first.
    pub shapes: SmallVec<[Shape; 1]>,
    /// Whether some pages are moved to a device and back each time that passes are ordered.
    pub streams: bool,
}

impl Paging {
    /// Whether the passes on so many wires take long enough to be worth more planning.
    pub fn is_large(&self, wires: u32) -> bool {
        wires + 3 >= self.shapes[0].search_bits
    }

    /// A state in one piece.
    pub fn whole(wires: u32, shape: Shape) -> Self {
        Self { wires, inner_bits: wires, run_bits: shape.low_bits, shapes: smallvec![shape], streams: false }
    }
}

/// The next thing to do to a state.
#[derive(Clone, Copy)]
pub enum Order<'a> {
    Run(Round<'a>),
    Exchange(Exchange),
    /// The bits that it changes are within the pages, or else include all that are.
    Sweep(&'a Sweep),
}

impl<'a> Order<'a> {
    /// Those of the first shape.
    pub fn passes(self) -> &'a [Pass] {
        match self {
            Self::Run(round) => round.passes[0],
            _ => &[],
        }
    }

    /// For each time that it goes over the state, the amplitudes that it loads and stores.
    pub fn traffic(self) -> impl Iterator<Item = u64> {
        let sweep = if let Self::Sweep(sweep) = self { Some(sweep) } else { None };
        let of_sweep = sweep.into_iter().flat_map(|sweep| (0..sweep.visits()).map(|_| 2 * sweep.cube.size()));
        self.passes()
            .iter()
            .map(|pass| pass.traffic().iter().sum::<u64>() * pass.members as u64)
            .chain(of_sweep)
    }
}

/// Passes for each page that holds data. They have whole addresses, and their tiles lie within a page.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    /// For each of the [shapes](Paging::shapes).
    pub passes: &'a [&'a [Pass]],
    /// Those of the first passes of each.
    pub blanks: &'a [&'a [Blanks]],
    /// The addresses that hold data after them.
    pub after: Subcube,
}

/// Swaps some address bits within the pages with as many that number them, the lowest with the lowest.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Exchange {
    pub inner: u64,
    pub outer: u64,
    /// The other bits within a page in which data varies.
    pub part: u64,
    /// The addresses that hold data before it, and after it.
    pub source: Subcube,
    pub after: Subcube,
}

impl Exchange {
    /// The pairs of parts that change places, each part by its first address that may hold data. The first of a
    /// pair does hold some. Pairs in the same turn have no page in common.
    pub fn turns(self) -> impl Iterator<Item = impl Iterator<Item = [u64; 2]>> {
        subsets(self.outer).skip(1).map(move |across| self.pairs(across))
    }

    /// Those whose pages differ in these bits.
    fn pairs(self, across: u64) -> impl Iterator<Item = [u64; 2]> {
        let Self { inner, outer, part, source, .. } = self;
        let pages = source.within(!part & !inner).addresses();
        pages.filter_map(move |page| {
            let [here, there] = [page, page ^ across].map(|page| deposit(extract(page, outer), inner));
            let pair = [page | there, (page ^ across) | here];
            (source.contains(pair[0]) && !(source.contains(pair[1]) && pair[1] < pair[0])).then_some(pair)
        })
    }
}
