"""The example notebook runs in a real kernel."""

import nbformat
from harness import PATIENCE_S, ROOT
from nbclient import NotebookClient


def test_the_notebook_goes_from_an_array_to_an_animation(grid, monkeypatch):
    for name in "IPYTHONDIR", "JUPYTER_DATA_DIR":
        monkeypatch.setenv(name, str(grid.folder / "home"))
    notebook, seen = nbformat.read(ROOT / "examples/sweep.ipynb", 4), []
    notebook.cells.append(nbformat.v4.new_code_cell("assert (peak.isel(step=-1).diff('alpha') < 0).all()"))

    class Client(NotebookClient):
        def process_message(self, msg, *others):
            seen.append(msg["content"].get("data", {}))
            return super().process_message(msg, *others)

    Client(notebook, timeout=int(PATIENCE_S)).execute()
    pages = [shown.get("text/html", "") for shown in seen]
    assert any("<progress" in page for page in pages)
    assert any("image/png" in shown for shown in seen)
    assert max(page.count("data:image/png") for page in pages) > 5
    assert not [output for cell in notebook.cells for output in cell.get("outputs", []) if output.get("name")]
