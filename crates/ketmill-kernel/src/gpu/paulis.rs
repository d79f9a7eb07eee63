//! The kernels for a [`PauliPass`]. A group holds its tile in shared memory, and each thread sums the strings for some
//! amplitudes in registers.
//!
//! After the header come *sweeps*, each for the strings that agree in all but the sign of a whole thread. A sweep is a
//! record of what it XORs into a shared address, the registers that it negates, whether it is imaginary, and its number of
//! strings. Each of those has a record of the bits of `tile number << thread bits | thread` that negate it, one more such
//! bit that is always set, and the place of its weight. A sweep of no strings is the end.

use super::amplitudes::{Amplitudes, Complex, each_address};
use super::arguments::{Arguments, Spread};
use super::builder::{Builder, ReadOnly, Real, Shared, Sum, Value, Writable};
use super::ir::{Builtin, Kernel, RECORD_BYTES};
use super::{KernelConfig, KernelId, Launch};
use crate::{PauliPass, extract};

/// `u64`s: the address of the first tile, the distance between members, and the mask and value of the addresses that
/// hold data.
const ORIGIN: u32 = 0;
const STATE_STRIDE: u32 = 8;
const PRESENT: u32 = 16;
/// `u32`s: the distance between the members' weights, the tiles of a member, the threads of a tile, and whether the
/// target is read.
const WEIGHT_STRIDE: u32 = 32;
const TILE_COUNT: u32 = 36;
const THREADS: u32 = 40;
const KEEPS: u32 = 44;
/// A real: the factor of what the target had.
const KEPT: u32 = 48;
/// A `u64` for each bit of the kernel's threads, and then of its registers.
const BASIS: u32 = 64;
const TILES: Spread = Spread(BASIS + 8 * 16);
const SWEEPS: u32 = TILES.end();

/// The launch for a pass that has passed [`PauliPass::check`]. It gives two sums for each tile, the parts of `<ψ|φ>`. With
/// `kept`, the buffer after the state becomes `φ` plus so much of itself. The next has the weights, as reals.
pub fn paulis(config: &KernelConfig, pass: &PauliPass, qubits: u32, outer: u64, kept: Option<f64>) -> Launch {
    let (bytes, real) = (u64::from(config.precision.amplitude_bytes()), config.real_bytes());
    let (thread_bits, tiles) = (pass.basis.len() as u32 - config.register_bits, 1 << pass.tiles.count_ones());
    let mut arguments = Arguments::zeroed(config.argument_bytes);
    arguments.put_u64(ORIGIN, pass.origin() * bytes);
    arguments.put_u64(STATE_STRIDE, bytes << qubits);
    arguments.put_u64(PRESENT, (((1 << qubits) - 1) & !pass.cube.free) * bytes);
    arguments.put_u64(PRESENT + 8, pass.cube.origin * bytes);
    arguments.put_u32(WEIGHT_STRIDE, pass.weight_stride() as u32 * real);
    arguments.put_u32(TILE_COUNT, tiles);
    arguments.put_u32(THREADS, 1 << thread_bits);
    arguments.put_u32(KEEPS, kept.is_some_and(|kept| kept != 0.0).into());
    arguments.put_real(KEPT, config, kept.unwrap_or(0.0));
    for (bit, mask) in (0..).zip(&pass.basis) {
        let entry = if bit < thread_bits { bit } else { bit - thread_bits + config.thread_bits };
        arguments.put_u64(BASIS + 8 * entry, mask * bytes);
    }
    TILES.put(&mut arguments, pass.tiles * bytes);

    let by_thread = (1 << thread_bits) - 1;
    let mut strings = Vec::from_iter((0..).zip(&pass.strings).map(|(number, string)| {
        let (flips, signs) = (string.flips, pass.signs_in_tile(string));
        let shared = (flips & by_thread | flips >> thread_bits << config.thread_bits) * 2 * real;
        let negated =
            (0..1 << config.register_bits).map(|r: u32| ((r & signs >> thread_bits).count_ones() % 2) << r);
        let position = (extract(string.signs, pass.tiles) << thread_bits) as u32 | signs & by_thread;
        let always = (string.signs & (pass.origin() | outer)).count_ones();
        ([shared, negated.sum(), string.is_imaginary.into()], [position, always, number * real, 0])
    }));
    strings.sort_unstable();
    let mut records = Vec::new();
    for sweep in strings.chunk_by(|a, b| a.0 == b.0) {
        let [shared, negated, is_imaginary] = sweep[0].0;
        records.push([shared, negated, is_imaginary, sweep.len() as u32]);
        records.extend(sweep.iter().map(|string| string.1));
    }
    arguments.put_records(SWEEPS, &records);
    Launch {
        kernel: if kept.is_some() { KernelId::ApplyPaulis } else { KernelId::Paulis },
        groups: [tiles.into(), pass.members as u64],
        arguments: arguments.0,
        inputs: Vec::new(),
        output_bytes: 0,
    }
}

pub(super) fn kernel(config: &KernelConfig, id: KernelId) -> Kernel {
    let b = Builder::new(id.name(), config, config.argument_bytes);
    build(&b, id);
    Kernel { resident_groups: config.resident_groups, ..b.finish() }
}

fn build<'b>(b: &'b Builder, id: KernelId) {
    let config = &b.config;
    let state = Amplitudes::<false>::new(b);
    let target = (id == KernelId::ApplyPaulis).then(|| Amplitudes::<true>::new(b));
    let (weights, sums): (ReadOnly<Real, 1>, Writable<Sum, 1>) = (b.buffer(), b.buffer());
    let shared: Shared<Real, 2> = b.shared(id.shared_bytes(config));
    let [thread, tile, member] =
        [Builtin::Thread, Builtin::GroupX, Builtin::GroupY].map(|which| b.builtin(which));
    let (threads, bytes) = (b.argument::<u32>(THREADS), 2 * config.real_bytes());
    let first = member.widen() * b.argument::<u64>(STATE_STRIDE) + b.argument::<u64>(ORIGIN);
    let origin = first | TILES.apply(b, tile);
    let own = thread * bytes;
    let place = |register: u32| (register << config.thread_bits) * bytes;
    let each_present = |visit: &dyn Fn(u32, Value<'b, u64>)| {
        let [mask, value] = [0, 8].map(|part| b.argument::<u64>(PRESENT + part));
        b.when(thread.below(threads), || {
            each_address(
                b,
                thread,
                origin,
                |entry| b.argument(BASIS + 8 * entry),
                |register, address| b.when((address & mask).equals(value), || visit(register, address)),
            );
        });
    };

    let registers = Vec::<Complex>::from_iter(
        (0..1 << config.register_bits).map(|_| [0.0; 2].map(|zero| b.constant(zero))),
    );
    each_present(&|register, address| {
        let loaded = state.load(address);
        (0..2).for_each(|part| registers[register as usize][part].set(loaded[part]));
    });
    for (number, &register) in (0..).zip(&registers) {
        shared.store(own | place(number), register);
        register.iter().for_each(|part| part.set(0.0));
    }
    b.barrier();

    let (position, cursor) = (tile * threads + thread, b.constant::<u32>(SWEEPS));
    let (own_weights, left) =
        (member.widen() * b.argument::<u32>(WEIGHT_STRIDE).widen(), b.constant::<u32>(0));
    let has_sweep = || {
        left.set(b.arguments::<u32, 1>(cursor, 12)[0]);
        left.differs(0)
    };
    b.repeat(has_sweep, || {
        let ([flips, negated], [is_imaginary]) =
            (b.arguments::<u32, 2>(cursor, 0), b.arguments::<u32, 1>(cursor, 8));
        let weight = b.constant::<Real>(0.0);
        let add_string = || {
            cursor.set(cursor + RECORD_BYTES);
            let ([signs, always], [offset]) =
                (b.arguments::<u32, 2>(cursor, 0), b.arguments::<u32, 1>(cursor, 8));
            let [one] = weights.load(own_weights + offset.widen(), 0);
            weight.set(weight + (-one).if_else(((position & signs).count_ones() + always).has_bit(0), one));
            left.set(left - 1);
            left.differs(0)
        };
        b.repeat(add_string, || {});
        cursor.set(cursor + RECORD_BYTES);
        let (partner, opposite) = (own ^ flips, -weight);
        b.switch(is_imaginary, &[false, true], |&is_imaginary| {
            for (number, register) in (0..).zip(&registers) {
                let [re, im] = shared.load(partner ^ place(number), 0);
                let weight = opposite.if_else(negated.has_bit(number), weight);
                let parts = if is_imaginary { [-im, re] } else { [re, im] };
                (0..2).for_each(|part| register[part].set(weight.mul_add(parts[part], register[part])));
            }
        });
    });

    let overlap = [0.0; 2].map(|zero| b.constant::<Real>(zero));
    for (number, &[c, d]) in (0..).zip(&registers) {
        let [re, im] = shared.load(own | place(number), 0);
        overlap[0].set(re.mul_add(c, im.mul_add(d, overlap[0])));
        overlap[1].set(re.mul_add(d, (-im).mul_add(c, overlap[1])));
    }
    if let Some(target) = target {
        let kept = b.argument::<Real>(KEPT);
        // A load after a store would have to wait for it.
        b.when_uniform(b.argument::<u32>(KEEPS).differs(0), || {
            each_present(&|register, address| {
                let (new, old) = (registers[register as usize], target.load(address));
                (0..2).for_each(|part| new[part].set(kept.mul_add(old[part], new[part])));
            });
        });
        each_present(&|register, address| target.store(address, registers[register as usize]));
    }
    for bit in 0..config.thread_bits {
        b.barrier();
        shared.store(own, overlap);
        b.barrier();
        let other = shared.load(own ^ bytes << bit, 0);
        (0..2).for_each(|part| overlap[part].set(overlap[part] + other[part]));
    }
    b.when(thread.equals(0), || {
        let row = (member.widen() * b.argument::<u32>(TILE_COUNT).widen() + tile.widen())
            * u64::from(2 * config.sum_bytes());
        (0..2).for_each(|part| {
            sums.store(row + u64::from(part * config.sum_bytes()), [overlap[part as usize].widen()])
        });
    });
}
