# What a wheel adds to the three programs.
import('python').find_installation().install_sources(
  files(
    'gridnode/__init__.py',
    'gridnode/_arrays.py',
    'gridnode/_backend.py',
    'gridnode/_error.py',
    'gridnode/_folder.py',
    'gridnode/_groups.py',
    'gridnode/_jobs.py',
    'gridnode/_netcdf.py',
    'gridnode/_npy.py',
    'gridnode/_old_folders.py',
    'gridnode/_programs.py',
    'gridnode/_progress.py',
    'gridnode/_scratch.py',
    'gridnode/_spec.py',
    'gridnode/_tables.py',
    'gridnode/_tether.py',
    'gridnode/py.typed',
  ),
  subdir: 'gridnode',
)
