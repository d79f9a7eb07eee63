//! OpenQASM's built-in functions.

use num_complex::Complex64;

use super::{Binary, Eval, Type, Value};
use crate::error::bail;
use crate::parameter::Formula;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Function {
    Real(Formula),
    RealOrComplex(Formula, fn(Complex64) -> Complex64),
    Part(fn(Complex64) -> f64),
    Operator(Binary),
    Popcount,
    Rotate { left: bool },
}

impl Function {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "sin" => Self::Real(Formula::Sin),
            "cos" => Self::Real(Formula::Cos),
            "tan" => Self::Real(Formula::Tan),
            "arcsin" | "asin" => Self::Real(Formula::Asin),
            "arccos" | "acos" => Self::Real(Formula::Acos),
            "arctan" | "atan" => Self::Real(Formula::Atan),
            "log" | "ln" => Self::Real(Formula::Ln),
            "floor" => Self::Real(Formula::Floor),
            "ceiling" => Self::Real(Formula::Ceiling),
            "exp" => Self::RealOrComplex(Formula::Exp, Complex64::exp),
            "sqrt" => Self::RealOrComplex(Formula::Sqrt, Complex64::sqrt),
            "real" => Self::Part(|z| z.re),
            "imag" => Self::Part(|z| z.im),
            "mod" => Self::Operator(Binary::Remainder),
            "pow" => Self::Operator(Binary::Power),
            "popcount" => Self::Popcount,
            "rotl" => Self::Rotate { left: true },
            "rotr" => Self::Rotate { left: false },
            _ => return None,
        })
    }

    pub fn arity(self) -> usize {
        if let Self::Operator(_) | Self::Rotate { .. } = self { 2 } else { 1 }
    }

    pub fn apply(self, arguments: &[Value]) -> Eval {
        match (self, &arguments[0]) {
            (Self::RealOrComplex(_, function), Value::Complex(z, _)) => {
                Ok(Value::Complex(function(*z), Type::COMPLEX))
            }
            (Self::Real(formula) | Self::RealOrComplex(formula, _), x) => {
                let result = formula.of(x.expression()?, 0.0);
                Ok(result.constant().map_or(Value::Symbolic(result, Type::FLOAT), Value::float))
            }
            (Self::Part(part), z) => Ok(Value::float(part(z.complex()?))),
            (Self::Operator(operator), left) => operator.apply(left, &arguments[1]),
            (Self::Popcount, value) => {
                let bits = Value::wrap(value.pattern()?, Type::Uint(value.ty().and_then(Type::width)))?;
                Ok(Value::integer(bits.pattern()?.magnitude().count_ones()))
            }
            (Self::Rotate { left }, value) => {
                let Some((ty, width)) = value.ty().and_then(|ty| Some((ty, ty.width()?))) else {
                    bail!("cannot rotate {}, which has no width", value.describe());
                };
                let bits = Value::wrap(value.pattern()?, Type::Uint(Some(width)))?.pattern()?;
                let distance = arguments[1].index()?.rem_euclid(width.max(1).into()) as u32;
                let up = if left { distance } else { width - distance };
                Value::wrap(&bits << up | &bits >> (width - up), ty)
            }
        }
    }
}
