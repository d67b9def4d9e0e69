"""Tests import `callbacks` and `datamodules` as they lie here. They must get the modules that the commands use."""

import importlib
import importlib.util
import sys


class RepositoryNames:
    def find_spec(self, name, path=None, target=None):
        is_ours = name.partition(".")[0] in ("callbacks", "datamodules")
        return importlib.util.spec_from_loader(name, self) if is_ours else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        sys.modules[module.__name__] = importlib.import_module(f"vncore.{module.__name__}")


sys.meta_path.insert(0, RepositoryNames())
