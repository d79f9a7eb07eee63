//! Checks that the ranks plan the same. If one had another file, they would wait for ever or mix two states.

use std::hash::Hash;

use num_complex::Complex64;

use crate::cluster::{Topic, disagreement, fingerprint};
use crate::plan::gate::unit;
use crate::plan::{Order, Planner};
use crate::{Cluster, Result};

/// Two machines' sines may differ in the last bit, and a decomposition magnifies that.
const TOLERANCE: f64 = 1e-9;

/// Of what a flush has planned so far.
pub struct Digest {
    cluster: Cluster,
    structure: u64,
    /// A weighted sum of the coefficients, and the sum of the sizes of its terms.
    sum: f64,
    size: f64,
}

impl Digest {
    /// A rank that is alone needs none.
    pub fn new(cluster: &Cluster) -> Option<Self> {
        (cluster.size() > 1).then(|| Self { cluster: cluster.clone(), structure: 0, sum: 0.0, size: 0.0 })
    }

    /// Each exchange is checked before it begins.
    pub fn hear(&mut self, order: Order) -> Result<()> {
        for pass in order.passes() {
            self.add((&pass.load, &pass.store, &pass.ops, &pass.terms), &pass.coefficients);
        }
        if let Order::Sweep(sweep) = order {
            self.add((sweep.cube, &sweep.digits, &sweep.arithmetic), &[]);
        }
        let Order::Exchange(exchange) = order else { return Ok(()) };
        self.add(exchange, &[]);
        self.check()
    }

    /// Also checks that the ranks would read the state in the same way.
    pub fn finish(mut self, planner: &Planner) -> Result<()> {
        self.add(Vec::from_iter(planner.places()), &[unit(planner.factor())]);
        self.check()
    }

    fn add(&mut self, structure: impl Hash, coefficients: &[Complex64]) {
        self.structure = fingerprint((self.structure, structure));
        for (place, z) in coefficients.iter().enumerate() {
            let weight = (place % 11 + 1) as f64;
            (self.sum, self.size) =
                (self.sum + (z.re + 1.7 * z.im) * weight, self.size + z.l1_norm() * weight);
        }
    }

    pub fn check(&self) -> Result<()> {
        let all =
            self.cluster.meet(Topic::Plan, vec![self.structure, self.sum.to_bits(), self.size.to_bits()])?;
        let real = |words: &[u64], at: usize| f64::from_bits(words[at]);
        let agrees = |words: &Vec<u64>| {
            words[0] == all[0][0] && (real(words, 1) - real(&all[0], 1)).abs() <= TOLERANCE * real(&all[0], 2)
        };
        if all.iter().all(agrees) { Ok(()) } else { Err(disagreement("have planned different gates")) }
    }
}
