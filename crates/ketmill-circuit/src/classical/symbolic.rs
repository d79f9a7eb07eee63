//! Arithmetic on reals and angles that depend on free parameters. It follows the rules for those that do not.

use super::{Binary, Eval, Type, Value};
use crate::error::bail;
use crate::parameter::{Expression, Formula};

pub(super) const NEEDS_VALUE: &str =
    "this needs the value of a parameter, which can only go into angles while it is free";

impl Value {
    /// As [`real`](Self::real), but it may have parameters.
    pub fn expression(&self) -> Eval<Expression> {
        if let Self::Symbolic(expression, _) = self {
            Ok(expression.clone())
        } else {
            Ok(self.real()?.into())
        }
    }

    /// What a variable of a type holds of an expression.
    pub fn symbolic(expression: Expression, ty: Type) -> Eval {
        let formula = match ty {
            Type::Float { single: false } => return Ok(Self::Symbolic(expression, ty)),
            Type::Float { single: true } => Formula::Single,
            Type::Angle(bits) => Formula::Angle { bits, truncates: false },
            _ => bail!("{NEEDS_VALUE}"),
        };
        Ok(Self::Symbolic(formula.of(expression, 0.0), ty))
    }
}

impl Binary {
    pub(super) fn on_symbols(self, left: &Value, right: &Value) -> Eval {
        let formula = match self {
            Self::Add => Formula::Add,
            Self::Subtract => Formula::Subtract,
            Self::Multiply => Formula::Multiply,
            Self::Divide => Formula::Divide,
            Self::Remainder => Formula::Remainder,
            Self::Power => Formula::Power,
            _ => bail!("{NEEDS_VALUE}"),
        };
        let bits = |value: &Value| if let Some(Type::Angle(bits)) = value.ty() { Some(bits) } else { None };
        let (x, y) = (left.expression()?, right.expression()?);
        match (self, bits(left).max(bits(right))) {
            (Self::Add | Self::Subtract, Some(bits)) => {
                let [x, y] = [left, right].map(|value| value.cast(Type::Angle(bits))?.expression());
                Value::symbolic(formula.of(x?, y?), Type::Angle(bits))
            }
            (Self::Multiply, Some(bits)) if left.is_integer() || right.is_integer() => {
                Value::symbolic(x * y, Type::Angle(bits))
            }
            (Self::Divide, Some(bits)) if right.is_integer() => Ok(Value::Symbolic(
                Formula::Angle { bits, truncates: true }.of(x / y, 0.0),
                Type::Angle(bits),
            )),
            (Self::Divide, _) if bits(left).and(bits(right)).is_some() => bail!("{NEEDS_VALUE}"),
            _ => Value::symbolic(formula.of(x, y), Type::FLOAT),
        }
    }
}
