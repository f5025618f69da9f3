import gzip
import json
import subprocess
import sys

import pyarrow
import pyarrow.parquet

TEXT = "The river floods the town. The county will pay for the wall. Swans nest by the weir."
PROGRAM = """
import sys
from benchmarks.local_ray import local_ray

with local_ray(1):
    import ray.data
    from qfsum_plugin.integrations.ray_data import read_jsonl, summarize_dataset

    datasets = read_jsonl(sys.argv[1]), ray.data.read_parquet(sys.argv[2])
    for dataset, output in zip(datasets, sys.argv[3:]):
        query = "Who will pay for the wall?"
        summarize_dataset(dataset, query, num_sentences=1, rows_per_task=3).write_parquet(output)
"""


def test_a_bad_record_costs_only_itself_on_a_local_ray(tmp_path):
    lines = [
        json.dumps({"id": 1, "document": TEXT}).encode(),
        b'{"id": 2, "document": "cut off',
        b'{"id": 3, "document": "caf\xe9"}',
        b"",
        json.dumps({"id": "b", "text": TEXT, "query": "Where do swans nest?"}).encode(),
    ]
    paths = [tmp_path / name for name in ("a.jsonl.gz", "a.parquet", "lines", "table")]
    paths[0].write_bytes(gzip.compress(b"\xef\xbb\xbf" + b"\r\n".join(lines)))
    table = pyarrow.table({"id": [7, 8], "article": [None, TEXT], "summary": ["a", "b"]})
    pyarrow.parquet.write_table(table, paths[1])
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *paths], capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr

    rows = pyarrow.parquet.read_table(paths[2]).sort_by("line_number").to_pylist()
    assert [(row["line_number"], row["id"], row["qfsum_summary"]) for row in rows] == [
        (1, "1", "The county will pay for the wall."),
        (2, None, None),
        (3, "3", None),
        (5, "b", "Swans nest by the weir."),
    ]
    assert rows[1]["qfsum_error"].startswith("not valid JSON") and "UTF-8" in rows[2]["qfsum_error"]
    bad, good = pyarrow.parquet.read_table(paths[3]).sort_by("id").to_pylist()
    assert "'document'" in bad["qfsum_error"]
    assert (good["summary"], good["qfsum_error"]) == ("b", None)
    assert [(s["start"], s["end"]) for s in json.loads(good["qfsum_sentences"])] == [(27, 60)]
