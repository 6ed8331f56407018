/* Folders and whole reads and writes. On failure these leave the cause in errno, for the caller to word. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* "$variable/gridnode", or "~/fallback/gridnode" as the XDG rules have it. The caller frees it. */
char *files_user_folder(const char *variable, const char *fallback);
/* Makes the folder and its missing parents, for this user only. */
bool files_make_folder(const char *path);
/* The same, for whoever the umask lets in. */
bool files_make_open_folder(const char *path);
/* Deletes a folder and all in it, following no link. A missing one counts as deleted. */
bool files_remove_tree(const char *path);

/* Whether the path is on a mount from which no code may be run. */
bool files_is_noexec(const char *path);
/* Gives a finished temporary file its name, unless that exists (EEXIST). Of several callers one succeeds, on
 * whichever machines they run. The caller then deletes the temporary file's own name. */
bool files_publish(const char *temp, const char *path);
/* 7 for "PREFIX7"; 0 for a name of any other form. */
int64_t files_number_after(const char *name, const char *prefix);

bool files_write(int fd, const void *data, size_t size);
bool files_write_at(int fd, const void *data, size_t size, int64_t offset);
/* Returns less than `size` only at the end of the file, and -1 on failure. */
ssize_t files_read(int fd, void *data, size_t size);
/* Accepts -1, and keeps errno. */
void files_close(int fd);
