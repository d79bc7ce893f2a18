//! A tool's parameters, the expressions over them, and the solver that decides those expressions.
