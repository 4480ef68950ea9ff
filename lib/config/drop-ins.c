/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which policy files apply, and in what order. */

#include <fnmatch.h>
#include <sys/stat.h>

#include "config/drop-ins.h"

struct drop_in {
	const struct p2p_root *root;
	const char *folder, *name;
	size_t rank; /* for one name, the highest wins */
};

struct drop_ins {
	struct drop_in *items;
	size_t count;
	struct p2p_strings near_misses; /* paths */
};

/* Whether a file with this name was probably meant as a policy. Backups are not. */
static bool is_near_miss(const char *name)
{
	static const char *const globs[] = { "*.yaml", "*.yml",  "*.yaml ", "*.y*ml.txt", "*.conf",
					     "*.cfg",  "*.json", "*.yam",   "*.ymal" };

	if (name[0] == '.' || strncasecmp(name, "readme", strlen("readme")) == 0)
		return false;
	for (size_t i = 0; i < ELEMENTS(globs); i++)
		if (fnmatch(globs[i], name, FNM_CASEFOLD) == 0)
			return true;
	return !strpbrk(name, ".~#");
}

static int find_drop_ins(struct p2p_arena *arena, const struct p2p_root *root, const char *folder,
			 struct drop_ins *found, struct p2p_error *err)
{
	struct p2p_strings names = {};
	int r = p2p_root_list(root, folder, arena, &names);

	if (r == -ENOTDIR || (r == -ENOENT && !p2p_root_dangles(root, folder)))
		return 0;
	if (r < 0)
		return p2p_fail(err, r, "%s%s: %s", root->path, folder, strerror(-r));
	EACH(name, names) {
		struct drop_in file = { root, folder, *name, found->count };

		if (fnmatch("*.yaml", *name, 0) == 0 || fnmatch("*.yml", *name, 0) == 0)
			P2P_APPEND(arena, *found, file);
		else if (is_near_miss(*name) &&
			 !p2p_root_has(root, p2p_format(arena, "%s/%s/.", folder, *name)))
			P2P_APPEND(arena, found->near_misses,
				   p2p_format(arena, "%s%s/%s", root->path, folder, *name));
	}
	return 0;
}

static int drop_in_compare(const void *a, const void *b)
{
	const struct drop_in *x = a, *y = b;

	int order = strcmp(x->name, y->name);
	if (order != 0)
		return order;
	return COMPARE(y->rank, x->rank);
}

/* Under --root, /dev/null lies outside and cannot be opened, so go by the link itself. */
static bool is_masked(const struct drop_in *file)
{
	AUTO(closep) int folder = p2p_root_open(file->root, file->folder, O_PATH);
	char target[sizeof("/dev/null") + 1] = "";

	return readlinkat(folder, file->name, target, sizeof(target) - 1) > 0 &&
	       streq(target, "/dev/null");
}

static int add_file(struct p2p_policy *policy, const struct p2p_policy_source *source,
		    const struct p2p_root *root, const char *path, struct p2p_error *err)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	const char *shown = p2p_format(&policy->arena, "%s%s", root ? root->path : "", path);

	int r = p2p_config_file_read(root, path, &text, err);
	if (r < 0)
		return r;
	return p2p_policy_add(policy, source, shown, &text, err);
}

static int find_all_drop_ins(struct p2p_arena *arena, const struct p2p_policy_source *source,
			     struct drop_ins *found, struct p2p_error *err)
{
	static const struct p2p_root real_root = { .fd = -1 };

	int r = find_drop_ins(arena, &real_root, source->data->policy_folder, found, err);
	if (r < 0 || !source->root)
		return r;
	r = find_drop_ins(arena, source->root, "/run/p2pd/policy.d", found, err);
	if (r < 0)
		return r;
	return find_drop_ins(arena, source->root, "/etc/p2pd/policy.d", found, err);
}

static int add_drop_ins(struct p2p_policy *policy, const struct p2p_policy_source *source,
			struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct drop_ins found = {};

	int r = find_all_drop_ins(&arena, source, &found, err);
	if (r < 0)
		return r;
	EACH(path, found.near_misses)
		P2P_APPEND(
			&policy->arena, policy->warnings,
			p2p_format(&policy->arena,
				   "%s is not read: a policy file's name must end in .yaml or .yml",
				   p2p_import(&arena, *path)));
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), drop_in_compare);
	EACH(file, found) {
		const char *path = p2p_format(&arena, "%s/%s", file->folder, file->name);
		bool overridden = file > found.items && streq(file->name, file[-1].name);

		if (arena.failed)
			break;
		if (overridden || is_masked(file))
			continue;
		r = add_file(policy, source, file->root, path, err);
		if (r < 0)
			return r;
	}
	if (arena.failed)
		return p2p_fail_memory(err);
	return 0;
}

int p2p_policy_load(const struct p2p_policy_source *source, struct p2p_policy **ret,
		    struct p2p_error *err)
{
	AUTO(p2p_policy_freep) struct p2p_policy *policy = calloc(1, sizeof(*policy));
	if (!policy)
		return p2p_fail_memory(err);

	int r = add_drop_ins(policy, source, err);
	if (r < 0)
		return r;
	EACH(path, source->files) {
		r = add_file(policy, source, NULL, *path, err);
		if (r < 0)
			return r;
	}
	*ret = STEAL(policy);
	return 0;
}
