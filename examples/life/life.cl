constant uchar PENTOMINO[3][3] = {
    {0, 1, 1},
    {1, 1, 0},
    {0, 1, 0},
};

STAGE(init)
{
    int row = I - NI / 2, column = J - NJ / 2;
    if (row >= 0 && row < 3 && column >= 0 && column < 3)
        NEXT(alive) = PENTOMINO[row][column];
}

STAGE(update)
{
    int neighbours = alive(-1,-1) + alive(-1,0) + alive(-1,1) + alive(0,-1) + alive(0,1)
                   + alive(1,-1) + alive(1,0) + alive(1,1);
    NEXT(alive) = neighbours == 3 || (neighbours == 2 && alive(0,0));
}

STAGE(monitor)
{
    REDUCE(population, alive(0,0));
}
