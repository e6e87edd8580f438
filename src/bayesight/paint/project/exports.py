"""Exports: each is a new folder in the project, which appears whole or not at all."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bayesight.paint.messages import Message
from bayesight.paint.project.tasks import BackgroundTask, Status
from bayesight.run import report

COMMAND = "command.txt"
_DRAFT = ".export.part"


@dataclass(frozen=True)
class ExportPlan:
    write: Callable[[Path], list[str]]
    """Fills a folder, and tells what it found."""
    command: Callable[[Path], list[str]] | None = None
    """The words of the command that gives the same again, from the folder's final place."""


class ExportFolder(Message):
    name: str
    path: str
    files: list[str]
    """The names of folders end in a slash."""
    command: str | None

    @classmethod
    def of(cls, folder: Path) -> ExportFolder:
        found = (each for each in folder.iterdir() if not each.name.endswith(".aux.xml"))
        files = sorted(each.name + "/" * each.is_dir() for each in found)
        command = (folder / COMMAND).read_text("utf-8").strip() if COMMAND in files else None
        return cls(name=folder.name, path=str(folder), files=files, command=command)


class ExportProgress(Message):
    name: str
    status: Status
    task: str
    share: float | None
    error: str
    findings: list[str]
    current: bool
    """Whether nothing has changed since."""


def exports_in(project: Path) -> dict[int, Path]:
    """By number, the latest first."""
    named = (re.fullmatch("export-([0-9]+)", each.name) for each in project.iterdir())
    found = {int(each[1]): project / each[0] for each in named if each}
    return dict(sorted(found.items(), reverse=True))


def quoted(words: Sequence[str], powershell: bool = os.name == "nt") -> str:
    """A command in which no word means anything to the shell."""
    if not powershell:
        return shlex.join(words)
    literal = ("'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'" for word in words[1:])
    return " ".join([words[0], *literal])


class Export(BackgroundTask[list[str]]):
    def __init__(self, project: Path, plan: ExportPlan) -> None:
        # Numbered after all the others, even if some were deleted.
        self.folder = project / f"export-{max(exports_in(project), default=0) + 1}"
        self.command = plan.command and quoted(["bayesight", *plan.command(self.folder)])
        super().__init__(lambda: self._write(plan))

    @property
    def files(self) -> list[str]:
        return ExportFolder.of(self.folder).files if self.folder.exists() else []

    def describe(self, current: bool) -> ExportProgress:
        task, share = self.step
        return ExportProgress(
            name=self.folder.name,
            status=self.status,
            task=task,
            share=share,
            error=self.error,
            findings=list(dict.fromkeys([*(self.result or []), *self.warnings])),
            current=current,
        )

    def _write(self, plan: ExportPlan) -> list[str]:
        draft = self.folder.with_name(_DRAFT)
        shutil.rmtree(draft, ignore_errors=True)  # left by a server that was killed
        try:
            draft.mkdir()
            findings = plan.write(draft)
            if self.command:
                (draft / COMMAND).write_text(f"{self.command}\n", encoding="utf-8")
            report("Finishing")
            draft.rename(self.folder)
            return findings
        finally:
            shutil.rmtree(draft, ignore_errors=True)
