subdir('gridctl')
subdir('gridtop')
subdir('benchmark')
