//! The kernel that adds up the rows of a table of sums, so that less goes to the host.

use super::arguments::Arguments;
use super::builder::{Builder, ReadOnly, Sum, Writable};
use super::ir::{Builtin, Kernel, RECORD_BYTES};
use super::{KernelConfig, KernelId, Launch};

/// `u32`s: the sums in a row, and the rows that become one.
const WIDTH: u32 = 0;
const COUNT: u32 = 4;
/// `u64`: where the first goes.
const START: u32 = 8;

/// Makes so many `rows`, each from `count` neighbouring ones, from a byte on. The table takes the place of the state.
pub fn fold(config: &KernelConfig, width: usize, count: u64, rows: u64, start: u64) -> Launch {
    let mut arguments = Arguments::zeroed(RECORD_BYTES);
    arguments.put_u32(WIDTH, width as u32);
    arguments.put_u32(COUNT, count as u32);
    arguments.put_u64(START, start);
    Launch {
        kernel: KernelId::Fold,
        groups: [config.groups_for(width as u64), rows],
        arguments: arguments.0,
        inputs: Vec::new(),
        output_bytes: 0,
    }
}

pub(super) fn kernel(config: &KernelConfig) -> Kernel {
    let b = Builder::new(KernelId::Fold.name(), config, RECORD_BYTES);
    let (table, folded): (ReadOnly<Sum, 1>, Writable<Sum, 1>) = (b.buffer(), b.buffer());
    let column = (b.builtin(Builtin::GroupX) << config.thread_bits) | b.builtin(Builtin::Thread);
    let (width, left, bytes) =
        (b.argument::<u32>(WIDTH), b.argument::<u32>(COUNT), u64::from(config.sum_bytes()));
    b.when(column.below(width), || {
        let (offset, stride) = (column.widen() * bytes, width.widen() * bytes);
        let row = b.builtin(Builtin::GroupY).widen() * stride;
        let (address, sum) = (row * left.widen() + offset, b.constant::<Sum>(0.0));
        let add = || {
            sum.set(sum + table.load(address, 0)[0]);
            address.set(address + stride);
            left.set(left - 1);
            left.differs(0)
        };
        b.repeat(add, || {});
        folded.store(b.argument::<u64>(START) + row + offset, [sum]);
    });
    b.finish()
}
