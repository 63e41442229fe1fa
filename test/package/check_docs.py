"""Checks that the manual's links lead somewhere, that the code of its guides is code that is tested, and that CI
runs the README's commands as the README spells them.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

GUIDES = {"tutorial.md": "example/*.cu", "epilogues.md": "example/*.cu", "kernels.md": "test/kernel/manual_test.cu"}


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unindented(code: str) -> str:
    return re.sub(r"^ +", "", code, flags=re.MULTILINE)


def faults(root: Path) -> Iterator[str]:
    for page in [*sorted(root.glob("*.md")), root / "client_example/README.md", *sorted(root.glob("docs/*.md"))]:
        prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name} links to {path}#{anchor}, which does not exist"
    for name, sources in GUIDES.items():
        programs = unindented("".join(path.read_text(encoding="utf-8") for path in root.glob(sources)))
        for block in re.findall(r"```cpp\n(.*?)```", (root / "docs" / name).read_text(encoding="utf-8"), re.DOTALL):
            if unindented(block) not in programs:
                yield f"{sources} lacks the block of {name} that starts: {block.splitlines()[0]}"
    commands = (root / "README.md").read_text(encoding="utf-8").partition("```sh\n")[2].partition("```")[0]
    stages = (root / ".ci/run").read_text(encoding="utf-8").splitlines()
    for line in commands.splitlines():
        if (stage := "stage " + line.partition("#")[0].strip()) not in stages:
            yield f".ci/run lacks the line: {stage}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
