/* The one program that links the formats' libraries. The build has it print the names by which the others
 * load them, and the packages learn from it what to bring along. */
#include <dlfcn.h>
#include <hdf5.h>
#include <netcdf.h>
#include <stdio.h>
#include <string.h>
#include <zip.h>

static int define(const char *macro, const void *function)
{
    Dl_info library;
    return dladdr(function, &library) &&
           printf("#define %s \"%s\"\n", macro, basename(library.dli_fname)) > 0;
}

int main(void)
{
    return !(define("SONAME_ZIP", zip_fread) && define("SONAME_HDF5", H5open) &&
             define("SONAME_NETCDF", nc_open));
}
