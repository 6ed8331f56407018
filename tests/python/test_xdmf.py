"""VTK reads from the XDMF index what NumPy reads from the files."""

import gridnode
import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

TYPES = {"f32": "f4", "f64": "f8", "i32": "i4", "i8": "i1", "u8": "u1"}
# By name: the type and the components.
FIELDS = {f"c{n}": ("f32", n) for n in (1, 2, 3, 4, 19)} | {"c4_0": ("f32", None)}
OTHER_TYPES = {f"{kind}_{n}": (kind, n) for kind in list(TYPES)[1:] for n in (2, 4)}


def noise(shape, kind, components):
    values = np.random.default_rng(components or 0).uniform(0, 255, shape + (components,) * bool(components))
    return (values - 128 * (kind != "u8")).astype(TYPES[kind])


def expected_arrays(name, cells):
    """`cells` is [points, components]."""
    if cells.shape[1] > 3:
        return {f"{name}_{n}".replace("c4_0", "c4__0"): cells[:, n] for n in range(cells.shape[1])}
    return {name: np.pad(cells, [(0, 0), (0, 1)]) if cells.shape[1] == 2 else cells.squeeze()}


def check_block(block, dataset, axes):
    data, points = block.GetPointData(), block.GetNumberOfPoints()
    found = {data.GetArrayName(n): vtk_to_numpy(data.GetArray(n)) for n in range(data.GetNumberOfArrays())}
    wanted = {}
    for name, array in dataset.items():
        wanted |= expected_arrays(name, array.values.reshape(points, -1))
    assert found.keys() == wanted.keys()
    for name, cells in wanted.items():
        np.testing.assert_array_equal(found[name], cells, name, strict=True)
    places = np.stack(np.meshgrid(*(dataset[axis] for axis in axes), indexing="ij"), -1).reshape(points, -1)
    np.testing.assert_allclose([block.GetPoint(n)[: len(axes)][::-1] for n in range(points)], places)


@pytest.mark.parametrize("shape", [(5,), (4, 5), (3, 4, 5)])
def test_vtk_reads_every_field_in_its_place_and_at_its_time(grid, shape):
    kinds, axes = FIELDS | (OTHER_TYPES if len(shape) == 1 else {}), list("zyx")[-len(shape) :]
    fields = {name: {"type": kind, "components": n, "from": noise(shape, kind, n)} for name, (kind, n) in kinds.items()}
    spec = {
        "steps": 3,
        "fields": fields,
        "time": 0.25,
        "grid": {"axes": axes, "spacing": [10, 0.1, 2][: len(shape)], "origin": [-1, 4e6 + 0.5, 3][: len(shape)]},
        "output": {"every": 2, "views": {"back": {"field": "c4", "at": ["::-2"] * len(shape)}}},
        "source": "STAGE(update) { NEXT(c4_0) = STEP; }",
    }
    final = gridnode.run(spec, output="out")
    np.testing.assert_array_equal(final.c19, fields["c19"]["from"])
    reader = vtkXdmfReader()
    reader.SetFileName(str(grid.out / "job.xdmf"))
    reader.UpdateInformation()
    assert reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) == (0.5, 0.75)
    early = [gridnode.open(final, group).sel(step=2) for group in ("snapshots", "back")]
    for time, datasets in (0.5, early), (0.75, [final]):
        reader.UpdateTimeStep(time)
        blocks = list(leaves(reader.GetOutputDataObject(0)))
        for block, dataset in zip(blocks, datasets, strict=True):
            check_block(block, dataset, axes)


def leaves(data):
    if not data.IsA("vtkMultiBlockDataSet"):
        yield data
        return
    for index in range(data.GetNumberOfBlocks()):
        yield from leaves(data.GetBlock(index))
