"""Makes AllenNLP 2.10.1 run on current libraries, without editing any installed file.

AllenNLP fails before it looks for plugins, so this module loads whenever Python starts: through
`qfsum_compat.pth` on 3.14, and from 3.15 through `qfsum_compat.start`, which silences the former.
It only installs an import hook, which sleeps until AllenNLP is imported.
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
        if name.partition(".")[0] != "allennlp":
            return None
        from qfsum_compat.repairs import repaired_spec

        return repaired_spec(name, path)


def install() -> None:
    if not any(isinstance(finder, AllenNlpFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, AllenNlpFinder())


install()
