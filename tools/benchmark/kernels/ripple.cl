// In [0, 1). The benchmark puts this before each kernel.
real ripple(int i, int j, int k)
{
    return (real)((3 * i + 5 * j + 11 * k) % 32) / 32;
}
