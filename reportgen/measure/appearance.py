"""The look that a spec asks for, with its logo read in so that the report needs no other file."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

from reportgen.errors import Refused
from reportgen.results.records import Appearance
from reportgen.spec.load import LoadedSpec

LARGEST_LOGO = 200_000


def appearance_of(loaded: LoadedSpec) -> Appearance:
    report = loaded.spec.report
    given = report.model_dump(
        include={"metrics", "owner", "intended_use", "sign_off", "accent", "locale", "paper"}, exclude_none=True
    )
    logo = _logo(loaded, loaded.origin.beside(report.logo)) if report.logo else ""
    return Appearance(**given, logo=logo, sections=report.sections.include, hidden=report.sections.exclude)


def templates_of(loaded: LoadedSpec) -> Path | None:
    if loaded.spec.report.templates is None:
        return None
    if not (folder := loaded.origin.beside(loaded.spec.report.templates)).is_dir():
        raise Refused(
            loaded.origin.problem(
                ("report", "templates"), f"folder not found: {folder}", "give a folder, relative to the spec"
            )
        )
    return folder.resolve()


def _logo(loaded: LoadedSpec, path: Path) -> str:
    from PIL import Image

    def refusal(cause: str, fix: str = "give a PNG, JPEG or SVG file, relative to the spec") -> Refused:
        return Refused(loaded.origin.problem(("report", "logo"), f"{cause}: {path}", fix))

    try:
        if path.stat().st_size > LARGEST_LOGO:
            raise refusal(f"it is over {LARGEST_LOGO // 1000} KB", "scale it down to about 600 pixels across")
        content = path.read_bytes()
        if path.suffix.lower() == ".svg":
            kind = "image/svg+xml" if ElementTree.fromstring(content).tag.endswith("svg") else None
        else:
            kind = Image.open(BytesIO(content), formats=["PNG", "JPEG"]).get_format_mimetype()
    except FileNotFoundError:
        raise refusal("file not found") from None
    except (OSError, ValueError, ElementTree.ParseError):
        kind = None
    if kind is None:
        raise refusal("it is not an image")
    return f"data:{kind};base64,{b64encode(content).decode()}"
