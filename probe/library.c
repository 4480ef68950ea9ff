/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <link.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "library.h"
#include "options.h"

/* Where libraries lie below an installation's or an environment's prefix. */
#define PACKAGES "lib*/python3*/*-packages/"
static const char *const subfolders[] = {
	"lib",
	"lib64",
	PACKAGES "nvidia/nccl/lib",
	PACKAGES "torch/lib",
	PACKAGES "_rocm_sdk_*/lib",
};

static size_t chosen;

void library_choose(size_t candidate)
{
	chosen = candidate;
}

/* A pattern that matches just this path. */
static const char *literal(struct p2p_arena *arena, const char *path)
{
	char *pattern = path && path[0] == '/' ? p2p_alloc(arena, 2, strlen(path) + 1) : NULL;

	for (char *end = pattern; end && *path; path++) {
		if (strchr("*?[\\", *path))
			*end++ = '\\';
		*end++ = *path;
	}
	return pattern;
}

static int newest_first(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat x, y;

	return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static void add_candidate(struct p2p_arena *arena, struct p2p_strings *candidates, const char *path)
{
	EACH(known, *candidates)
		if ((*known)[0] == '/' && is_same_file(*known, path))
			return;
	P2P_APPEND(arena, *candidates, p2p_format(arena, "%s", path));
}

static void add_matches(struct p2p_arena *arena, struct p2p_strings *candidates, const char *folder,
			const struct library *library)
{
	const char *const names[] = { library->soname, library->bare_name };

	for (size_t i = 0; i < ELEMENTS(names) && names[i]; i++) {
		glob_t found;

		if (glob(p2p_format(arena, "%s/%s", folder, names[i]), 0, NULL, &found) != 0)
			continue;
		qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), newest_first);
		for (size_t j = 0; j < found.gl_pathc; j++)
			add_candidate(arena, candidates, found.gl_pathv[j]);
		globfree(&found);
	}
}

static struct p2p_strings list_candidates(struct p2p_arena *arena, const struct library *library)
{
	/* The last four are where container images keep PyTorch. */
	const char *const prefixes[] = {
		literal(arena, getenv("ROCM_PATH")),
		"/opt/rocm",
		"/opt/rocm?*",
		literal(arena, getenv("VIRTUAL_ENV")),
		literal(arena, getenv("CONDA_PREFIX")),
		"/opt/venv",
		"/opt/conda",
		"/usr/local",
		"/usr",
	};
	char *named = (char *)literal(arena, options.library);
	struct p2p_strings candidates = {};

	P2P_APPEND(arena, candidates, library->soname);
	if (named)
		add_matches(arena, &candidates, dirname(named), library);
	for (size_t i = 0; i < ELEMENTS(prefixes); i++)
		for (size_t j = 0; prefixes[i] && j < ELEMENTS(subfolders); j++)
			add_matches(arena, &candidates,
				    p2p_format(arena, "%s/%s", prefixes[i], subfolders[j]),
				    library);
	return candidates;
}

static bool is_root_on_host(void)
{
	struct stat st;

	if (geteuid() != 0)
		return false;
	return stat("/", &st) < 0 ||
	       streq(p2p_label("%jx:%jx", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino).text,
		     options.host_root);
}

static bool only_root_can_change(const char *path)
{
	struct stat st;

	if (lstat(path, &st) < 0 || st.st_uid != 0)
		return false;
	/* In a sticky folder, others cannot replace root's files. */
	if (S_ISLNK(st.st_mode) || (S_ISDIR(st.st_mode) && st.st_mode & S_ISVTX))
		return true;
	return !(st.st_mode & S_IWOTH) && !(st.st_mode & S_IWGRP && st.st_gid != 0);
}

static bool only_root_can_change_path(const char *path)
{
	AUTO(freep) char *part = strdup(path);

	for (char *slash; part && (slash = strrchr(part, '/')); *slash = '\0')
		if (!only_root_can_change(part))
			return false;
	return part;
}

/* Both as it is named, and where its links lead. */
static bool is_roots_own(const char *path)
{
	AUTO(freep) char *real = realpath(path, NULL);

	return real && only_root_can_change_path(path) && only_root_can_change_path(real);
}

/* A library loads others from its own folder, so no other user may have or add one there. */
static bool is_among_roots_own(struct p2p_arena *arena, const char *real)
{
	const char *folder = dirname((char *)p2p_format(arena, "%s", real));
	glob_t found = {};
	struct stat st;
	bool is_safe = stat(folder, &st) == 0 && !(st.st_mode & S_ISVTX);

	glob(p2p_format(arena, "%s/*.so*", literal(arena, folder)), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		is_safe &= is_roots_own(found.gl_pathv[i]) || access(found.gl_pathv[i], F_OK) < 0;
	globfree(&found);
	return is_safe;
}

/* --library vouches for its folder, from which the loader takes what that library needs anyway. */
static bool is_beside_named_library(const char *path)
{
	return options.library &&
	       strncmp(path, options.library, (size_t)(strrchr(path, '/') - path) + 1) == 0 &&
	       !strchr(options.library + (strrchr(path, '/') - path) + 1, '/');
}

void *library_open(const char *name)
{
	void *library = dlopen(name, RTLD_NOW);
	struct link_map *map;

	if (!library)
		LIBRARY_IS_UNFIT("%s", dlerror());
	if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
		tell_fact("path %s", map->l_name);
	return library;
}

void *library_search(const struct library *library)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	const struct p2p_strings candidates = list_candidates(&arena, library);

	tell_fact("candidates %zu", candidates.count);
	if (chosen == 0 || chosen >= candidates.count)
		return library_open(library->soname);

	const char *path = candidates.items[chosen];
	if (!is_root_on_host() || is_beside_named_library(path))
		return library_open(path);

	/* Open the path that was checked: a link on the way might be another user's to change. */
	AUTO(freep) char *real = realpath(path, NULL);
	if (!real || !is_roots_own(path) || !is_among_roots_own(&arena, real))
		LIBRARY_IS_UNFIT(
			"root does not load %s, since another user could change it or what lies beside it",
			path);
	return library_open(real);
}

void *library_function(void *library, const char *name)
{
	void *function = dlsym(library, name);

	if (!function)
		LIBRARY_IS_UNFIT("the library is too old, or not the right one: it has no %s",
				 name);
	return function;
}
