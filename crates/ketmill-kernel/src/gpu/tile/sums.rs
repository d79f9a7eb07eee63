//! The instructions that take sums during a pass.
//!
//! Shared memory is idle between exchanges, so each thread leaves its part of a sum there, in one *column* for each sum. A
//! later instruction adds up many columns at once, which takes far fewer steps than shuffles for each would.

use super::Interpreter;
use crate::Slot;
use crate::gpu::builder::{Real, Sum, Value};
use crate::gpu::ir::Builtin;
use crate::gpu::layout::{CONDITION, header};

impl<'b> Interpreter<'b> {
    /// In two chains, so that a thread need not wait for each.
    fn sum_of(&self, products: impl Iterator<Item = [[Value<'b, Real>; 2]; 2]>) -> Value<'b, Real> {
        let zeros = [0.0; 2].map(|zero| self.b.constant::<Real>(zero));
        let [first, second] =
            products.fold(zeros, |sums, both| [0, 1].map(|i| both[i][0].mul_add(both[i][1], sums[i])));
        first + second
    }

    pub(super) fn weight_of_ones(&self, ones: u64) -> Value<'b, Real> {
        self.sum_of(
            self.without(ones).map(|number| self.registers[number | ones as usize].map(|part| [part, part])),
        )
    }

    pub(super) fn weight_of_selected(&self, selection: Value<'b, u32>) -> Value<'b, Real> {
        let [negated] = self.words(CONDITION);
        (0..).zip(&self.registers).fold(self.b.constant(0.0), |sum, (number, &[re, im])| {
            let weight = re.mul_add(re, im * im).or_zero(selection.has_bit(number));
            sum + (-weight).if_else(negated.has_bit(number), weight)
        })
    }

    pub(super) fn current(&self, slot: Slot) -> Value<'b, Real> {
        self.sum_of(self.pairs(slot).map(|(_, zero, one)| [[zero[0], one[1]], [-zero[1], one[0]]]))
    }

    pub(super) fn leave(&self, column: Value<'b, u32>, part: Value<'b, Real>) {
        self.shared.store(column | (self.thread * (2 * self.b.config.real_bytes())), [part, part]);
    }

    /// Leaves a thread's sum in the column of each probe.
    pub(super) fn probe(&self, sum: Value<'b, Real>) {
        let [left] = self.words::<1>(CONDITION + 4);
        let next = || {
            self.advance(1);
            let [column, signs] = self.words(0);
            let part = (-sum)
                .if_else((self.position & signs).count_ones().has_bit(0), sum)
                .or_zero(self.condition());
            self.leave(column, part);
            left.set(left - 1);
            left.differs(0)
        };
        self.b.repeat(next, || {});
    }

    /// Adds up the first columns. Each thread takes a stretch of one, in an order that avoids bank conflicts.
    pub(super) fn total(&self, count: Value<'b, u32>) {
        let (b, config) = (self.b, &self.b.config);
        let (columns, bytes, sums) =
            (config.sum_columns(), 2 * config.real_bytes(), self.sums.expect("only a batch has sums"));
        let column = self.thread & (columns - 1);
        let own = ((column << config.thread_bits) | self.thread) * bytes;
        b.barrier();
        b.when(column.below(count), || {
            let sum = (1..columns).fold(self.shared.load(own, 0)[0], |sum, step| {
                sum + self.shared.load(own ^ (step * bytes), 0)[0]
            });
            self.shared.store(own, [sum, sum]);
        });
        b.barrier();
        b.when(self.thread.below(count), || {
            let stretches = (0..config.threads()).step_by(columns as usize);
            let sum = stretches.fold(b.constant::<Sum>(0.0), |sum, first| {
                sum + self.shared.load(own | (first * bytes), 0)[0].widen()
            });
            let [first, width] = self.words(CONDITION);
            let [tile, member] = [Builtin::GroupX, Builtin::GroupY].map(|axis| b.builtin(axis).widen());
            let row = member * b.argument::<u32>(header::TILE_COUNT).widen() + tile;
            sums.store(
                (row * width.widen() + (first + self.thread).widen()) * u64::from(config.sum_bytes()),
                [sum],
            );
        });
        // The next sum needs this, and it must not wait until then: PoCL's groups would spoil each other's sums.
        b.barrier();
    }
}
