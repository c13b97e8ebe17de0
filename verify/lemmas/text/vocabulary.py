"""Every phrase that a lemma may use, with what it means. Any other word refuses the lemma."""

from enum import Enum, auto


class Role(Enum):
    """What a phrase does in its sentence."""

    FOR = auto()  # The first five open a hypothesis.
    LET = auto()
    IF = auto()
    WITH = auto()
    DEFINE = auto()
    EXISTS = auto()
    THEN = auto()
    WE_HAVE = auto()  # opens a claim, unless it stands in a hypothesis
    PROBABILITY = auto()
    BE = auto()
    IN = auto()  # opens a set, a size or a law
    AND = auto()
    COMMA = auto()
    STOP = auto()
    FILLER = auto()


class Trait(Enum):
    """What a phrase says of a symbol."""

    PLURAL = auto()
    REAL = auto()
    WHOLE = auto()
    POSITIVE = auto()
    NONNEGATIVE = auto()
    NEGATIVE = auto()
    NONPOSITIVE = auto()
    NONZERO = auto()
    SEQUENCE = auto()
    INCREASING = auto()
    NONDECREASING = auto()
    DECREASING = auto()
    NONINCREASING = auto()
    VECTOR = auto()
    UNIT = auto()
    SIMPLEX = auto()
    MATRIX = auto()
    SQUARE = auto()
    SYMMETRIC = auto()
    SEMIDEFINITE = auto()
    DEFINITE = auto()
    INVERTIBLE = auto()
    ORTHOGONAL = auto()
    DIMENSIONAL = auto()  # follows a size
    FUNCTION = auto()
    CONSTANT = auto()
    UNIVERSAL = auto()
    RANDOM = auto()
    INDEPENDENT = auto()
    NORMAL = auto()
    STANDARD = auto()
    RADEMACHER = auto()
    UNIFORM = auto()
    BERNOULLI = auto()
    EXPONENTIAL = auto()


OPENERS = (Role.FOR, Role.LET, Role.IF, Role.WITH, Role.DEFINE, Role.EXISTS)
Meaning = Role | frozenset[Trait]

_ROLES = {
    Role.FOR: "for, for all, for any, for every, for each, uniformly in, uniformly over, uniformly for",
    Role.LET: "let, given, fix, consider, take",
    Role.IF: "if, suppose, assume, assuming, when, whenever, provided, as long as, so long as",
    Role.WITH: "with, where, here, such that, st, for which, subject to, satisfy, satisfies, satisfying, "
    "that satisfy, that satisfies, which satisfy, which satisfies",
    Role.DEFINE: "define, defining, set, setting, denote, put, write, defined by, defined as, given by",
    Role.EXISTS: "there is, there are, there exists, there exist, for some",
    Role.THEN: "then, we then have, implies, it follows, prove, show",
    Role.WE_HAVE: "we have, one has, it holds, there holds, we get, we obtain, the following holds, "
    "the following hold, the following inequality holds, the following inequalities hold, the following bound holds, "
    "the following identity holds, the following is true, moreover, furthermore, in particular, consequently, "
    "hence, therefore, almost surely",
    Role.PROBABILITY: "with probability at least, with probability of at least, with probability no less than, "
    "with probability, wp at least",
    Role.BE: "be, is, are, being",
    Role.IN: "in, from, on, of size, of dimension, of length, taking values in, taking value in, "
    "takes values in, with values in, with entries in, "
    "with parameter, with rate, with distribution, with law, according to",
    Role.AND: "and",
    Role.COMMA: ", ; :",
    Role.STOP: ".",
    Role.FILLER: "a, an, the, that, of, any, all, every, each, arbitrary, fixed, also, both, further, two, three, "
    "four, holds, hold, true, valid, always, we, inequality, inequalities, bound, identity, condition, conditions, "
    "constraint, recursion, recurrence, recursively, following, monotone, monotonically, "
    "valued, drawn, sampled, distributed, identically",
}
# A noun that ends in (s) or has its plural after a slash is known in both numbers.
_TRAITS = {
    "number(s), scalar(s), value(s), parameter(s), step size(s), stepsize(s), weight(s)": (),
    "real(s)": (Trait.REAL,),
    "integer(s), whole number(s), index/indices, dimension(s)": (Trait.WHOLE,),
    "natural number(s)": (Trait.WHOLE, Trait.POSITIVE),
    "positive, strictly positive": (Trait.POSITIVE,),
    "nonnegative": (Trait.NONNEGATIVE,),
    "negative, strictly negative": (Trait.NEGATIVE,),
    "nonpositive": (Trait.NONPOSITIVE,),
    "nonzero": (Trait.NONZERO,),
    "sequence(s), finite sequence(s)": (Trait.SEQUENCE,),
    "increasing, strictly increasing": (Trait.INCREASING,),
    "nondecreasing": (Trait.NONDECREASING,),
    "decreasing, strictly decreasing": (Trait.DECREASING,),
    "nonincreasing": (Trait.NONINCREASING,),
    "vector(s)": (Trait.VECTOR,),
    "unit vector(s)": (Trait.VECTOR, Trait.UNIT),
    "probability vector(s), probability distribution(s)": (Trait.VECTOR, Trait.SIMPLEX),
    "matrix/matrices": (Trait.MATRIX,),
    "square": (Trait.SQUARE,),
    "symmetric": (Trait.SQUARE, Trait.SYMMETRIC),
    "positive semidefinite, positive semi definite, psd": (Trait.SQUARE, Trait.SYMMETRIC, Trait.SEMIDEFINITE),
    "positive definite": (Trait.SQUARE, Trait.SYMMETRIC, Trait.DEFINITE),
    "invertible, nonsingular": (Trait.SQUARE, Trait.INVERTIBLE),
    "orthogonal matrix/matrices": (Trait.SQUARE, Trait.ORTHOGONAL),
    "dimensional": (Trait.DIMENSIONAL,),
    "function(s)": (Trait.FUNCTION,),
    "constant(s)": (Trait.CONSTANT,),
    "universal, absolute, numerical": (Trait.UNIVERSAL,),
    "random, random variable(s), variable(s)": (Trait.RANDOM,),
    "independent, independently, mutually independent, iid": (Trait.RANDOM, Trait.INDEPENDENT),
    "normal(s), gaussian(s)": (Trait.NORMAL,),
    "standard": (Trait.STANDARD,),
    "rademacher, random sign(s)": (Trait.RADEMACHER,),
    "uniform, uniformly": (Trait.UNIFORM,),
    "bernoulli": (Trait.BERNOULLI,),
    "exponential, exponentially": (Trait.EXPONENTIAL,),
}

# For words that are often met, a wording that works
HINTS = {
    **dict.fromkeys(
        ("assumption", "assumptions", "under"), "write the assumption out, as in “Suppose $\\gamma \\le 1$.”"
    ),
    **dict.fromkeys(
        ("sufficiently", "enough", "large", "small", "as"), "give the start, as in “for all $n \\ge 10$”"
    ),
    **dict.fromkeys(("even", "odd"), "write it out, as in “Let $k$ be an integer and $n = 2k$.”"),
    **dict.fromkeys(("or", "either", "otherwise"), "check each case by itself"),
    **dict.fromkeys(
        ("equality", "iff", "only"), "leave out when equality holds, or check each direction by itself"
    ),
    **dict.fromkeys(
        ("convex", "smooth", "continuous", "lipschitz"), "define the function, as in “Let $f(x) = x^2$.”"
    ),
    "so": "write “such that” for a hypothesis, or “hence” for a claim",
    **dict.fromkeys(("depending", "depends"), "give what it depends on a value, as in “Let $p = 2$.”"),
}
USUAL_HINT = (
    "a wording that works is “Let $x \\in [0,1]$ and let $n \\ge 1$ be an integer. Then $x^n \\le x$.”"
)


def _phrases() -> dict[tuple[str, ...], Meaning]:
    meanings: dict[str, Meaning] = {}
    for role, listed in _ROLES.items():
        meanings |= dict.fromkeys(listed.split(" " if role == Role.COMMA else ", "), role)
    for listed, traits in _TRAITS.items():
        for phrase in listed.split(", "):
            singular, _, irregular = phrase.removesuffix("(s)").partition("/")
            meanings[singular] = frozenset(traits)
            if irregular or phrase.endswith("(s)"):
                plural = " ".join([*singular.split()[:-1], irregular]) if irregular else f"{singular}s"
                meanings[plural] = frozenset((*traits, Trait.PLURAL))
    return {tuple(phrase.split()): meaning for phrase, meaning in meanings.items()}


PHRASES = _phrases()
LONGEST_PHRASE = max(map(len, PHRASES))
