//! The kernel that moves amplitudes between two states, whatever their stride.

use super::amplitudes::Amplitudes;
use super::arguments::{Arguments, Spread};
use super::builder::Builder;
use super::ir::{Builtin, Kernel};
use super::{KernelConfig, KernelId, Launch};
use crate::{Trade, deposit};

/// A `u64` for each state: its first address.
const ORIGINS: u32 = 0;
/// `u64`: the address bits that one thread counts through.
const SCANNED: u32 = 16;
/// `u32`: how many threads of a group have work.
const THREADS: u32 = 24;
/// `u32`: whether the second state gets what the first had.
const BOTH_WAYS: u32 = 28;
/// The address bits that the group's number gives, and the thread's.
const BY_GROUP: Spread = Spread(32);
const BY_THREAD: Spread = Spread(BY_GROUP.end());

/// A thread moves this many amplitudes, over which it spreads the cost of its first address.
const EACH_THREAD: u64 = 8;

/// The launch for a trade. The buffer after the state is the other state.
pub fn trade(config: &KernelConfig, Trade { origins, free, both_ways }: Trade) -> Launch {
    let bytes = u64::from(config.precision.amplitude_bytes());
    let by_thread = deposit(u64::from(config.threads()) - 1, free);
    let scanned = deposit(EACH_THREAD - 1, free & !by_thread);
    let by_group = free & !by_thread & !scanned;
    let mut arguments = Arguments::zeroed(BY_THREAD.end());
    arguments.put_u64(ORIGINS, origins[0] * bytes);
    arguments.put_u64(ORIGINS + 8, origins[1] * bytes);
    arguments.put_u64(SCANNED, scanned * bytes);
    arguments.put_u32(THREADS, 1 << by_thread.count_ones());
    arguments.put_u32(BOTH_WAYS, both_ways.into());
    BY_GROUP.put(&mut arguments, by_group * bytes);
    BY_THREAD.put(&mut arguments, by_thread * bytes);
    let groups = [1 << by_group.count_ones(), 1];
    Launch { kernel: KernelId::Trade, groups, arguments: arguments.0, inputs: Vec::new(), output_bytes: 0 }
}

pub(super) fn kernel(config: &KernelConfig) -> Kernel {
    let b = Builder::new(KernelId::Trade.name(), config, BY_THREAD.end());
    let (own, other) = (Amplitudes::<true>::new(&b), Amplitudes::<true>::new(&b));
    let thread = b.builtin(Builtin::Thread);
    let offset = BY_GROUP.apply(&b, b.builtin(Builtin::GroupX)) | BY_THREAD.apply(&b, thread);
    let [here, there] = [0, 8].map(|state| b.argument::<u64>(ORIGINS + state) | offset);
    let (mask, both_ways) = (b.argument::<u64>(SCANNED), b.argument::<u32>(BOTH_WAYS).differs(0));
    b.when(thread.below(b.argument::<u32>(THREADS)), || {
        let bits = b.constant::<u64>(0);
        let step = || {
            let arriving = other.load(there | bits);
            b.when(both_ways, || other.store(there | bits, own.load(here | bits)));
            own.store(here | bits, arriving);
            bits.set((bits - mask) & mask);
            bits.differs(0u64)
        };
        b.repeat(step, || {});
    });
    b.finish()
}
