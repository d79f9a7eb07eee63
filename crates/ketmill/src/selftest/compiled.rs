//! Gates as compilers write them.

use std::f64::consts::{FRAC_PI_2, PI};

use ketmill_circuit::Gate;

use super::random::Placed;

pub fn cx(control: usize, target: usize) -> Placed {
    (Gate::cx(), vec![control, target])
}

/// A rotation about Z on the parity of some qubits, which a ladder gathers on the last.
pub fn ladder(angle: f64, qubits: &[usize]) -> Vec<Placed> {
    let rungs = qubits.windows(2).map(|pair| cx(pair[0], pair[1]));
    rungs.clone().chain([(Gate::rz(angle), vec![qubits[qubits.len() - 1]])]).chain(rungs.rev()).collect()
}

/// X on the last qubit under all the others, as a phase on each of their parities, in Gray-code order.
pub fn controlled_x(qubits: &[usize]) -> Vec<Placed> {
    let hadamard = (Gate::h(), vec![qubits[qubits.len() - 1]]);
    let (mut gates, angle) = (vec![hadamard.clone()], PI / f64::from(1 << (qubits.len() - 1)));
    for (before, &qubit) in qubits.iter().enumerate().rev() {
        for step in 1..=1usize << before {
            gates.push((Gate::p(if step % 2 == 1 { angle } else { -angle }), vec![qubit]));
            let changing = before.checked_sub(1).map(|last| last.min(step.trailing_zeros() as usize));
            gates.extend(changing.map(|control| cx(qubits[control], qubit)));
        }
    }
    gates.push(hadamard);
    gates
}

/// The same for four or five qubits, by way of one more that comes before them and ends as it began. That is flipped under
/// the first controls, but for a phase, before and after the others read it.
pub fn controlled_x_borrowing(qubits: &[usize]) -> Vec<Placed> {
    let (&[spare, ref first @ .., last, target], h) = (qubits, |qubit| (Gate::h(), vec![qubit])) else {
        return Vec::new();
    };
    let quarters = |controls: &[usize]| -> Vec<Placed> {
        let step = |(step, &control): (usize, _)| {
            [cx(control, spare), (Gate::p(if step % 2 == 0 { -PI / 4.0 } else { PI / 4.0 }), vec![spare])]
        };
        controls.iter().enumerate().flat_map(step).collect()
    };
    let undone = |gates: &[Placed]| {
        Vec::from_iter(gates.iter().rev().map(|(gate, on)| {
            (if on.len() == 1 { gate.clone().inverse() } else { gate.clone() }, on.clone())
        }))
    };
    let around = |controls: &[usize]| {
        [vec![h(spare), (Gate::t(), vec![spare])], quarters(controls), vec![h(spare)]].concat()
    };
    let flip = match *first {
        [a, b, c] => [around(&[c]), quarters(&[a, b, a, b]), around(&[c])].concat(),
        _ => around(&[first[1], first[0], first[1]]),
    };
    let sign = quarters(&[target, last, target, last]);
    [vec![h(target)], sign.clone(), flip.clone(), undone(&sign), vec![h(target)], undone(&flip)].concat()
}

pub fn swap(a: usize, b: usize) -> Vec<Placed> {
    vec![cx(a, b), cx(b, a), cx(a, b)]
}

/// The same with each `cx` made of `cz`, `rz` and `sx`.
pub fn with_cz(gates: Vec<Placed>) -> Vec<Placed> {
    let rewrite = |(gate, qubits): Placed| {
        if gate != Gate::cx() {
            return vec![(gate, qubits)];
        }
        let hadamard =
            [Gate::rz(FRAC_PI_2), Gate::sx(), Gate::rz(FRAC_PI_2)].map(|gate| (gate, vec![qubits[1]]));
        [&hadamard[..], &[(Gate::cz(), qubits), (Gate::gphase(FRAC_PI_2), Vec::new())], &hadamard].concat()
    };
    gates.into_iter().flat_map(rewrite).collect()
}
