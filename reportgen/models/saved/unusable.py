"""How the readers of model files say no, without knowing the model's place in the spec."""

from importlib.util import find_spec


class Unusable(Exception):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}"


def require(subject: str, *modules: str, install: str = "") -> None:
    """`install` names the package, where it is not named as its module is."""
    if not all(map(find_spec, modules)):
        raise Unusable(f"{subject} need {' and '.join(modules)}", f"run `pip install {install or ' '.join(modules)}`")
