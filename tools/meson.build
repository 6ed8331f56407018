subdir('gridctl')
subdir('gridtop')
subdir('benchmark')
subdir('planner-lab')
