"""Users' own steps. A plugin travels as its source, so it reaches workers on any machine."""

import hashlib
import os
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

import msgspec

from augcli.errors import SpecError
from augcli.transforms import BUILT_IN
from augcli.transforms.base import Transform, steps_defined_in


class Plugin(msgspec.Struct, frozen=True):
    name: str
    source: bytes

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    def load(self) -> ModuleType:
        module_name = f"augcli_plugin_{self.sha256[:16]}"
        if module_name not in sys.modules:
            module = sys.modules[module_name] = ModuleType(module_name)
            try:
                exec(compile(self.source, self.name, "exec"), vars(module))
                for step in steps_defined_in(module).values():
                    msgspec.inspect.type_info(step)
            except Exception as error:
                del sys.modules[module_name]
                lines = [
                    frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.name
                ]
                where = f"{self.name}:{lines[-1]}" if lines else self.name
                raise SpecError(f"{where}: the plugin failed to load: {type(error).__name__}: {error}") from None
        return sys.modules[module_name]


def read_plugins(paths: Iterable[str | os.PathLike[str]]) -> tuple[Plugin, ...]:
    try:
        return tuple(dict.fromkeys(Plugin(Path(path).name, Path(path).read_bytes()) for path in paths))
    except OSError as error:
        raise SpecError(f"Can't read the plugin {error.filename}: {error.strerror}.") from None


def known_steps(plugins: Iterable[Plugin]) -> dict[str, type[Transform]]:
    steps = dict(BUILT_IN)
    for plugin in plugins:
        defined = steps_defined_in(plugin.load())
        if not defined:
            raise SpecError(f"{plugin.name} defines no step. A step is a subclass of augcli.plugin.Transform.")
        for name, step in defined.items():
            if name in steps:
                raise SpecError(f"{plugin.name}: there is a step named '{name}' already. Rename the class.")
            if step.draw is Transform.draw:
                raise SpecError(f"{plugin.name}: the step '{name}' needs a method draw(self, rng, scene).")
            steps[name] = step
    return steps
