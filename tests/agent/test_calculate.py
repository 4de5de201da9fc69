import json
import math
import random
from decimal import Decimal, localcontext
from fractions import Fraction

import mpmath
import pytest

import agent
from agent import calculate

VALUES = r"""
0.1+0.2 = 0.3; 19.9*3 = 59.7; 100.1-100 = 0.1; 100/4 = 25; 1/3*3 = 1; 1/3 = about 0.333333333333333
2**64 = 18446744073709551616; 2**64/2 = 9223372036854775808; 1e-400 = 1e-400; 1e3 = 1000
123456789.123*1000.001 = 123456912579.789123; 0.123456789012345678901*10 = 1.23456789012345678901
round(2.675, 2) = 2.68; round(2.5) = 3; round(-2.5) = -3; round(1250, -2) = 1300; round(0) = 0
2^10+1 = 1025; 2^3^2 = 512; -2**2 = -4; 2**-2 = 0.25; 2**70//3 = 393530540239137101141
-7//2 = -4; 7%3 = 1; 7 % (-3) = -2; 0.3//0.1 = 3; 3**700 % 7 = 4; 1**(10**400) = 1; 6*pi % pi = 0
pow(2, 100)/2**99 = 2; max(100, 200) = 200; min(3, 1, 2) = 1; abs(-3) = 3; factorial(5) = 120
math.sqrt(16) = 4; SQRT(4) = 2; math.pi = about 3.14159265358979
round(e, 3) = 2.718; ceil(0.1*30) = 3
sqrt(2)**2-2 = 0; sqrt(8)-2*sqrt(2) = 0; degrees(pi) = 180; radians(180)-pi = 0; （３+4）×2 = 14
floor(log(1000, 10)) = 3; floor(1000**(1/3)) = 10; log(e) = 1; ln(1) = 0; log(8, 2) = 3; +8 = 8
log10(0.001) = -3; floor(pi/4) = 0; factorial(sqrt(9)) = 6
2**1000 = about 1.07150860718627e+301
log2(8) = 3
999999999999999 / 7 = about 142857142857143
exp(-2000) = about 2.57653587296115e-869
floor(log10(999999999999999)) = 14; 10000*exp(0)-10000 = 0; 6.626e-34*2 = 1.3252e-33
2027 - 12 - 25 = 1990; 1200/12/25 = 4; round(1/3, 2) = 0.33; 10÷4 = 2.5
"""

REFUSALS = {
    "15% as 0.15": ["200*15%-10", "200*15% - 10", "15% of 240", "15% 240", "15%"],
    "1,234 as 1234": ["1,234*2", "1，234", "round(1,234)", "min(1,500, 2,000)"],
    "no real result": ["1/0", "1%0", "0**-1", "sqrt(-1)", "(-8)**(1/3)", "log(0)", "log(5, 0)"]
    + ["(-1)**7**777", "7**777 % 10", "9**9**9", "round(1, 10**9)"]
    + ["factorial(2.5)", "factorial(10**9)"]
    + ["10**3000*10**3000", "3**8000 % 7", "10**500+1-10**500"],
    "only numbers.*log2": ["x", "True", "pi.real", "(1, 2)", "sqrt.x(4)", "2(3)", "add(1, 2)"]
    + ["sin(1)", "2²", "5!", "1 # 2", "__import__('os')"],
    "1000 characters": ["1+" * 500 + "1"],
    "a date": ["2027-12-25 - 2026-11-20", "2027/1/2", "12/25/2027", "25-12-2027 + 7"],
}


@pytest.mark.parametrize("case", VALUES.strip().replace("\n", "; ").split("; "))
def test_value(case):
    expression, value = case.split(" = ")
    assert calculate(expression) == value


def test_a_power_with_a_modulus_is_refused():
    assert '"ok": false' in agent.execute_tool("calculate", {"expression": "pow(7, 7**777, 10)"})


def test_pi_is_right_to_400_digits():
    with mpmath.workdps(420):
        assert abs(mpmath.mpf(str(agent.PI)) - mpmath.pi) < mpmath.mpf("1e-398")


def test_white_space_and_the_largest_inputs():
    assert calculate(" 1+2") == calculate("1\n+\t2\r\n") == "3"
    assert calculate("1+" * 499 + "1") == "500"
    assert calculate("factorial(100)") == str(math.factorial(100))


@pytest.mark.parametrize("periods", [365, 365 * 24 * 3600, 10**30])
def test_compound_interest_is_right_to_12_digits(periods):
    with localcontext() as context:
        context.prec = 80
        right = 10000 * (1 + Decimal("0.05") / periods) ** (periods * 30)
    got = calculate(f"10000*(1+0.05/{periods})**({periods}*30)")
    assert float(got.removeprefix("about ")) == pytest.approx(float(right), rel=1e-13)


@pytest.mark.parametrize("hint, text", [(h, t) for h, texts in REFUSALS.items() for t in texts])
def test_refusal(hint, text):
    with pytest.raises(ValueError, match=hint):
        calculate(text)


# A is large, T is tiny, R is a rate, N a count, and X anything. Most subtract near neighbors.
FORMULAS = {
    "finance": [
        "A*(1+R/12)**N-A",
        "A*(R/12)/(1-(1+R/12)**-N)",
        "A*exp(R*T)-A",
        "((A+X)/A)**(1/N)-1",
        "A*exp(R)-A*(1+R/A)**A",
        "log(2)/log(1+T)",
    ],
    "physics": [
        "1/sqrt(1-(X/299792458)**2)-1",
        "sqrt(A**2+X**2)-A",
        "(-A+sqrt(A**2-4*R*T))/(2*R)",
        "1/(exp(T)-1)-1/T",
        "10*log10((A+R)/A)",
        "2*pi*sqrt((X+T)/9.81)-2*pi*sqrt(X/9.81)",
    ],
    "statistics": [
        "sqrt((A**2+(A+X)**2)/2-(A+X/2)**2)",
        "1-(1-T)**N",
        "exp(-R**2/2)/sqrt(2*pi)",
        "-T*log(T, 2)-(1-T)*log(1-T, 2)",
        "exp(-X)*X**N/factorial(N)",
        "ln(A+1)-ln(A)",
    ],
}


@pytest.mark.parametrize("field", FORMULAS)
def test_twelve_digits_agree_with_mpmath(field):
    rng = random.Random(field)
    names = vars(mpmath)
    for formula in FORMULAS[field] * 20:
        values = {
            "A": str(rng.randint(10**3, 10 ** rng.randint(4, 12))),
            "T": f"{rng.randint(1, 99)}e-{rng.randint(3, 12)}",
            "R": f"0.{rng.randint(1, 2000):04}",
            "N": str(rng.randint(2, 60)),
            "X": f"{rng.uniform(1, 100):.3f}",
        }
        text = formula.translate(str.maketrans(values))
        with mpmath.workdps(150):
            right = eval(formula, names | {k: mpmath.mpf(v) for k, v in values.items()})
            assert (
                abs(mpmath.mpf(calculate(text).removeprefix("about ")) - right)
                <= abs(right) / 10**12
            ), text


def arithmetic(rng, depth):
    """Return an expression, and the same one written for Python to work out in fractions."""
    if depth == 0:
        number = f"{rng.randrange(10 ** rng.randint(1, 9))}{rng.choice(['', '.5', '.01', '.375'])}"
        return number, f"F('{number}')"
    (a, exact_a), (b, exact_b) = arithmetic(rng, depth - 1), arithmetic(rng, rng.randrange(depth))
    op = rng.choice(["+", "-", "*", "/", "//", "%", "**", "* -"])
    if op == "**":
        b = exact_b = str(rng.choice([-3, -2, -1, 1, 2, 3, 4]))
    return f"({a} {op} {b})", f"F({exact_a} {op} {exact_b})"


def test_arithmetic_agrees_with_exact_fractions():
    rng = random.Random(1)
    for _ in range(2000):
        text, exact = arithmetic(rng, rng.randint(1, 4))
        try:
            right = eval(exact, {"F": Fraction})
        except ZeroDivisionError:
            with pytest.raises(ValueError, match="division by zero"):
                calculate(text)
            continue
        is_short = 10**90 % right.denominator == 0 and abs(right) < 10**90
        about, _, digits = calculate(text).rpartition(" ")
        assert not (about and is_short), text
        assert abs(Fraction(digits) - right) <= (abs(right) / 10**14 if about else 0), text


@pytest.mark.filterwarnings("ignore:invalid decimal literal")
def test_any_text_gives_a_number_or_a_clear_refusal():
    rng = random.Random(2)
    pieces = [*"0129+-*/%^(),. e_²×中\0\n\ud800", "**", "//", "pi", "1e308", "999", "math.", ")"]
    pieces += [f"{name}(" for name in "sqrt log tan round factorial max exp floor acos".split()]
    numbers = 0
    for _ in range(8000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        outcome = json.loads(agent.execute_tool("calculate", {"expression": text}))
        if outcome["ok"]:
            numbers += 1
            assert Decimal(outcome["result"].removeprefix("about ")).is_finite(), text
        else:
            assert outcome["error"].startswith(("Value", "Syntax", "Indentation", "Type")), text
    assert numbers > 200
