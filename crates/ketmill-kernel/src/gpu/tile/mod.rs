//! The tile kernel: an interpreter of encoded passes, with each thread's amplitudes in registers.

mod instructions;
mod sums;

use std::array::from_fn;

use super::amplitudes::{Amplitudes, Complex, each_address};
use super::builder::{Builder, Integer, ReadOnly, Real, Shared, Sum, Value, Writable};
use super::ir::{Builtin, Kernel, RECORD_BYTES};
use super::layout::{CONDITION, Opcode, header, opcodes};
use super::{KernelConfig, KernelId};

fn assign<'b>(to: Complex<'b>, from: Complex<'b>) {
    to[0].set(from[0]);
    to[1].set(from[1]);
}

struct Interpreter<'b> {
    b: &'b Builder,
    shared: Shared<Real, 2>,
    thread: Value<'b, u32>,
    /// What conditions test.
    position: Value<'b, u32>,
    registers: Vec<Complex<'b>>,
    /// The last record of the program that has been read.
    cursor: Value<'b, u32>,
    /// The next unread coefficient, or its record.
    unread: Value<'b, u32>,
    /// In a batch: the coefficients with the start of this member's, and the sums.
    batch: Option<(ReadOnly<Real, 2>, Value<'b, u64>)>,
    sums: Option<Writable<Sum, 1>>,
}

pub fn kernel(config: &KernelConfig, id: KernelId) -> Kernel {
    let b = Builder::new(id.name(), config, config.argument_bytes);
    let (state, threads) = (Amplitudes::new(&b), b.argument::<u32>(header::THREADS));
    let (thread, tile) = (b.builtin(Builtin::Thread), b.builtin(Builtin::GroupX));
    let member = b.builtin(Builtin::GroupY).widen();
    let first = member * b.argument::<u64>(header::STATE_STRIDE) + b.argument::<u64>(header::ORIGIN);
    let origin = first | header::TILES.apply(&b, tile);
    let (unread, is_batch) = (b.argument::<u32>(header::COEFFICIENTS), id == KernelId::BatchTile);
    let interpreter = Interpreter {
        b: &b,
        shared: b.shared(id.shared_bytes(config)),
        thread,
        position: tile * threads + thread,
        registers: (0..1 << config.register_bits).map(|_| [b.constant(0.0), b.constant(0.0)]).collect(),
        cursor: b.constant(header::END - RECORD_BYTES),
        unread,
        batch: is_batch.then(|| (b.buffer(), member * b.argument::<u32>(header::MEMBER_BYTES).widen())),
        sums: is_batch.then(|| b.buffer()),
    };
    interpreter.load(state, origin);
    interpreter.run(&opcodes(config, id));
    b.when_uniform(b.argument::<u32>(header::FENCE).differs(0), || b.buffer_barrier());
    b.when(thread.below(threads), || {
        let store = |entry| b.argument(header::STORE + 8 * entry);
        interpreter.each_address(origin, store, |_, register, address| state.store(address, register));
    });
    Kernel { resident_groups: config.resident_groups, ..b.finish() }
}

impl<'b> Interpreter<'b> {
    /// See [`each_address`]. This gives the register too.
    fn each_address<A: Integer>(
        &self,
        origin: Value<'b, A>,
        mask: impl Fn(u32) -> Value<'b, A>,
        mut visit: impl FnMut(u32, Complex<'b>, Value<'b, A>),
    ) {
        each_address(self.b, self.thread, origin, mask, |number, address| {
            visit(number, self.registers[number as usize], address)
        });
    }

    fn load(&self, state: Amplitudes<true>, origin: Value<'b, u64>) {
        let b = self.b;
        let [mask, value] = b.arguments::<u32, 2>(b.constant(0), header::PRESENT_THREADS);
        let present =
            b.argument::<u32>(header::PRESENT_REGISTERS).or_zero((self.thread & mask).equals(value));
        let load = |entry| b.argument(header::LOAD + 8 * entry);
        let all = u32::MAX >> (32 - self.registers.len());
        let absent = mask | (b.argument::<u32>(header::PRESENT_REGISTERS) ^ all);
        b.switch(b.constant::<u32>(1).or_zero(absent.differs(0)), &[true, false], |&whole| {
            self.each_address(origin, load, |number, register, address| {
                let load = || assign(register, state.load(address));
                if whole { load() } else { b.when(present.has_bit(number), load) }
            });
        });
    }

    fn advance(&self, records: u32) {
        self.cursor.set(self.cursor + records * RECORD_BYTES);
    }

    /// From the last record that has been read.
    fn words<const N: usize>(&self, offset: u32) -> [Value<'b, u32>; N] {
        self.b.arguments(self.cursor, offset)
    }

    fn condition(&self) -> Value<'b, bool> {
        let [mask, value] = self.words(CONDITION);
        (self.position & mask).equals(value)
    }

    /// A group of neighbouring coefficients.
    fn next_coefficients<const N: usize>(&self) -> [Complex<'b>; N] {
        let bytes = 2 * self.b.config.real_bytes();
        let Some((buffer, member)) = self.batch else {
            let read = from_fn(|i| self.b.arguments(self.unread, i as u32 * bytes));
            self.unread.set(self.unread + (N as u32 * bytes).next_multiple_of(RECORD_BYTES));
            return read;
        };
        let first = member + self.next_places::<1>()[0].widen();
        from_fn(|i| buffer.load(first, i as u32 * bytes))
    }

    /// A group of two that may be anywhere among a member's.
    fn next_two(&self) -> [Complex<'b>; 2] {
        match self.batch {
            Some((buffer, member)) => self.next_places().map(|place| buffer.load(member + place.widen(), 0)),
            None => self.next_coefficients(),
        }
    }

    fn next_places<const N: usize>(&self) -> [Value<'b, u32>; N] {
        let places = self.b.arguments(self.unread, 0);
        self.unread.set(self.unread + RECORD_BYTES);
        places
    }

    fn run(&self, opcodes: &[Opcode]) {
        let b = self.b;
        let is_inner = |opcode: &Opcode| opcode.stays_in_thread() || !b.config.barriers_apart;
        let (inner, outer) = opcodes.split_at(opcodes.partition_point(is_inner));
        let [opcode, operand] = [(); 2].map(|()| b.constant::<u32>(0));
        let fetch = || {
            self.advance(1);
            let [first, second] = self.words(0);
            opcode.set(first);
            operand.set(second);
            opcode.below(inner.len() as u32)
        };
        let stage = || {
            b.repeat(fetch, || self.execute(inner, opcode, operand));
            opcode.below(opcodes.len() as u32)
        };
        if outer.is_empty() {
            stage();
        } else {
            b.repeat(stage, || self.execute(outer, opcode - inner.len() as u32, operand));
        }
    }
}
