//! Observables from text and from matrices.

use ketmill_circuit::{Complex64, Observable};

fn read(text: &str) -> Observable {
    text.parse().unwrap()
}

#[test]
fn terms_are_read_however_they_are_laid_out() {
    let pauli = |letters, qubits: &[usize]| Observable::pauli(letters, qubits.iter().copied()).unwrap();
    let expected = pauli("ZY", &[0, 11]) * 0.5 + pauli("X", &[2]) * -1.0 + pauli("", &[]) * 3.0;
    for text in [
        "0.5*Z0 Y11 - X2 + 3",
        "0.5 Z0 Y11 # a bond\r-X2\r3",
        "-X2+3*I+5e-1 * Y11*Z0",
        ".25 Z0Y11 + -1 X2 I7 - -3. + 0.25 Y11 Z0",
        "\u{feff}# Énergie\r\n0.5\tZ0 Y11 # a bond\r\n\r\n-X2\r\n3\r\n",
    ] {
        assert_eq!(read(text), expected, "{text}");
    }
}

#[test]
fn text_that_is_no_sum_of_strings_is_refused() {
    for text in [
        "",
        "# none",
        "Z",
        "ZZ",
        "z0",
        "Z0 X0",
        "Z0 +",
        "2*",
        "Z0 2",
        "1 2",
        "1j*Z0",
        "Z99999999999999999999",
        "1,5*Z0",
    ] {
        assert!(text.parse::<Observable>().is_err(), "{text}");
    }
    let error = "Z0\n\n2*Q1".parse::<Observable>().unwrap_err().to_string();
    assert_eq!(error, "line 3 of the observable: expected a term such as `0.5*Z0 Z1`, found `Q`");
    assert!(
        read("Z2").check(3).is_ok() && read("Z3").check(3).is_err() && read("1e999*Z0").check(1).is_err()
    );
}

#[test]
fn a_hermitian_matrix_has_its_first_qubit_lowest() {
    let (o, l, i) = (Complex64::ZERO, Complex64::ONE, Complex64::I);
    let mut matrix = [l, -i, o, o, i, l, o, o, o, o, l, i, o, o, -i, l];
    assert_eq!(Observable::hermitian(matrix, [5, 2]).unwrap(), read("Y5 Z2 + 1"));
    assert!(
        Observable::hermitian(matrix, [5]).is_err() && Observable::hermitian(&matrix[1..], [5, 2]).is_err()
    );
    matrix[1] = i;
    let error = Observable::hermitian(matrix, [5, 2]).unwrap_err().to_string();
    assert_eq!(error, "the matrix is not Hermitian in row 0 and column 1");
}
