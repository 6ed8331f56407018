subdir('gridctl')
subdir('gridtop')
