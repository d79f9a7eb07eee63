//! Lists of Kraus operators, and the forms of them that are cheapest to simulate.

use num_complex::Complex64;

use crate::error::{Result, bail};
use crate::gate::Matrix;
use crate::pauli::Pauli;

/// How far `Σ K†K` may be from the identity, in any entry, for operators that a user gives.
const TRACE_TOLERANCE: f64 = 1e-8;

/// What rounding can leave of a zero in such a sum.
const ROUNDING: f64 = 1e-15;

/// A mixture of more unitaries than this is not kept as one.
const MOST_UNITARIES: usize = 1 << 10;

pub fn weight(operator: &Matrix) -> f64 {
    operator.entries.iter().map(Complex64::norm_sqr).sum::<f64>() / operator.size as f64
}

/// Makes operators that nearly preserve the trace do so to rounding.
pub fn normalised(operators: Vec<Matrix>, size: usize) -> Result<Vec<Matrix>> {
    let (mut sum, identity) = (Matrix::zero(size), Matrix::identity(size));
    for operator in &operators {
        let square = &operator.adjoint() * operator;
        (0..size).for_each(|row| sum.add_row(row, Complex64::ONE, &square, row));
    }
    let error = sum.distance(&identity);
    if error > TRACE_TOLERANCE || !sum.entries.iter().all(|z| z.is_finite()) {
        bail!(
            "the channel does not preserve the trace: the sum of K†K differs from the identity by {error:.1e}"
        );
    }
    let correction =
        Matrix::from_fn(size, |row, column| 1.5 * identity[(row, column)] - 0.5 * sum[(row, column)]);
    Ok(operators.iter().map(|operator| operator * &correction).collect())
}

/// The sum of `v v†`.
fn gram(vectors: impl Iterator<Item = Vec<Complex64>>, length: usize) -> Matrix {
    let mut sum = Matrix::zero(length);
    for vector in vectors {
        for (row, left) in
            sum.entries.chunks_mut(length).zip(&vector).filter(|(_, left)| **left != Complex64::ZERO)
        {
            row.iter_mut().zip(&vector).for_each(|(entry, right)| *entry += left * right.conj());
        }
    }
    sum
}

/// The probability of each [string](Pauli::string), if the channel is a mixture of those.
pub fn as_paulis(operators: &[Matrix], size: usize) -> Option<Vec<f64>> {
    let process = gram(operators.iter().map(|operator| Pauli::coefficients(&operator.entries)), size * size);
    let is_diagonal =
        process.entries.iter().enumerate().all(|(i, z)| i % (process.size + 1) == 0 || z.norm() <= ROUNDING);
    is_diagonal
        .then(|| process.diagonal().map(|z| if z.re < ROUNDING * ROUNDING { 0.0 } else { z.re }).collect())
}

/// The same map with a bounded number of operators. Multiples of unitaries stay, as their probabilities need no state.
pub fn reduced(operators: impl IntoIterator<Item = Matrix>, size: usize) -> Vec<Matrix> {
    let is_unitary = |operator: &Matrix| {
        let scalar = Matrix::identity(size).scaled(weight(operator));
        (&operator.adjoint() * operator).distance(&scalar) <= 8.0 * ROUNDING * weight(operator)
    };
    let (mut kept, mut others): (Vec<_>, Vec<_>) =
        operators.into_iter().filter(|operator| weight(operator) > 0.0).partition(is_unitary);
    kept.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    others.extend(kept.drain(kept.len().min(MOST_UNITARIES)..));
    if others.len() > size * size {
        // The columns of a pivoted Cholesky factor of the Choi matrix.
        let mut choi = gram(others.drain(..).map(|operator| operator.entries.into_vec()), size * size);
        for _ in 0..choi.size {
            let pivot =
                (0..choi.size).max_by(|&a, &b| choi[(a, a)].re.total_cmp(&choi[(b, b)].re)).unwrap_or(0);
            if choi[(pivot, pivot)].re <= ROUNDING {
                break;
            }
            let column =
                Matrix::from_fn(size, |r, c| choi[(r * size + c, pivot)] / choi[(pivot, pivot)].re.sqrt());
            choi = Matrix::from_fn(choi.size, |r, c| {
                choi[(r, c)] - column.entries[r] * column.entries[c].conj()
            });
            others.push(column);
        }
    }
    kept.into_iter().chain(others).collect()
}

/// One list and then another.
pub fn composed(first: &[Matrix], second: &[Matrix], size: usize) -> Vec<Matrix> {
    reduced(first.iter().flat_map(|first| second.iter().map(move |second| second * first)), size)
}

/// An operator on some of so many qubits, where the `controls` are all 1.
pub fn widened(operator: &Matrix, controls: &[usize], targets: &[usize], qubits: usize) -> Matrix {
    let part = |index: usize| targets.iter().rfold(0, |part, qubit| part << 1 | index >> qubit & 1);
    let others = !targets.iter().map(|qubit| 1 << qubit).sum::<usize>();
    Matrix::from_fn(1 << qubits, |row, column| match controls.iter().all(|qubit| column >> qubit & 1 == 1) {
        true if (row ^ column) & others == 0 => operator[(part(row), part(column))],
        _ => f64::from(row == column).into(),
    })
}
