"""Makes AllenNLP 2.10.1 run on current libraries, without editing any installed file.

`qfsum_compat.pth` imports this module whenever Python starts, because AllenNLP fails before it
looks for plugins. It only installs an import hook, which sleeps until AllenNLP is imported.
"""

import sys

TYPE_CHECKING = False  # Importing typing would slow every start of Python.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec


class AllenNlpFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if not name.startswith("allennlp."):
            return None
        from qfsum_compat.repairs import repaired_spec

        return repaired_spec(name, path)


sys.meta_path.insert(0, AllenNlpFinder())
