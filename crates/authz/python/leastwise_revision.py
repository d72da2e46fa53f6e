"""Keeps the baseline of `--git-ref` from importing the working tree, which would compare the code with itself."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from importlib.metadata import distributions
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from urllib.parse import urlsplit
from urllib.request import url2pathname


class Revision:
    """An import hook that sends every module of the working tree to its counterpart in the checkout."""

    def __init__(self, repository: str, checkout: str) -> None:
        self.repository = Path(repository)
        self.checkout = Path(checkout)
        self.not_the_projects = [self.checkout, Path(os.__file__).resolve().parent, Path(__file__).resolve().parent]
        self.installed_copies = dict(self.find_installed_copies())

    def find_installed_copies(self) -> Iterator[tuple[Path, tuple[Path, str]]]:
        """Each file that `pip install .` copied from the working tree, with its project in the checkout and its name."""
        for package in distributions():
            origin = json.loads(package.read_text("direct_url.json") or "{}")
            url = urlsplit(origin.get("url", ""))
            if url.scheme != "file" or origin.get("dir_info", {}).get("editable"):
                continue
            source = Path(url2pathname(url.path)).resolve()
            if not source.is_relative_to(self.repository):
                continue
            project = self.checkout / source.relative_to(self.repository)
            # A committed wheel is a dependency; any other was built from somewhere in the working tree.
            if not project.is_file():
                project = project if project.is_dir() else self.checkout
                yield from ((Path(file.locate()).resolve(), (project, str(file))) for file in package.files or ())

    def install(self) -> None:
        sys.path[:] = [str(self.counterpart(entry) or entry) for entry in sys.path]
        # An editable install can lead to the working tree through a finder of its own, without being on the path.
        sys.meta_path.insert(0, self)

    def counterpart(self, location: str) -> Path | None:
        path = Path(location).resolve()
        if path in self.installed_copies:
            project, name = self.installed_copies[path]
            return min(project.rglob(name), key=lambda found: (len(found.parts), found), default=project / name)
        installed = {"site-packages", "dist-packages"}.intersection(path.parts)
        if installed or not path.is_relative_to(self.repository):
            return None
        if any(path.is_relative_to(other) for other in self.not_the_projects):
            return None
        return self.checkout / path.relative_to(self.repository)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        moved = self.counterpart(spec.origin) if spec and spec.has_location and spec.origin else None
        if moved is None:
            return spec
        if not moved.exists():
            raise ModuleNotFoundError(f"{name} is in the working tree, but not in the baseline revision", name=name)
        return spec_from_file_location(name, moved)

    def check(self, module: ModuleType) -> None:
        if not Path(module.__file__ or os.sep).resolve().is_relative_to(self.checkout):
            raise ImportError(f"{module.__name__} comes from {module.__file__}, not from the baseline revision")
