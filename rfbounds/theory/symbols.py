"""The sympy symbols in which bounds are written."""

from typing import Any

import sympy

n, m, d, gamma0, tau = sympy.symbols("n m d gamma0 tau", positive=True)
zeta = sympy.Symbol("zeta", nonnegative=True)

# Measured, not chosen: the fourth-moment constant r', Tr Sigma_m (random through W), and |theta*|.
r_prime, trace, f_norm = sympy.symbols("r_prime trace f_norm", positive=True)


class Mean(sympy.Function):
    """The expectation over W."""

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\mathbb{{E}}\left[{printer._print(self.args[0])}\right]" + (f"^{{{exp}}}" if exp else "")
