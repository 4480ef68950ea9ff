/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which policy files apply, and in what order. */

#include <fnmatch.h>
#include <sys/stat.h>

#include "config/policy.h"

struct drop_in {
	const struct p2p_root *root;
	const char *folder, *name;
	size_t rank; /* for one name, the highest wins */
};

struct drop_ins {
	struct drop_in *items;
	size_t count;
};

static int find_drop_ins(struct p2p_arena *arena, const struct p2p_root *root, const char *folder,
			 struct drop_ins *found, struct p2p_error *err)
{
	struct p2p_strings names = {};
	int r = p2p_root_list(root, folder, arena, &names);

	if (r < 0 && r != -ENOTDIR && (r != -ENOENT || p2p_root_dangles(root, folder)))
		return p2p_fail(err, r, "%s%s: %s", root->path, folder, strerror(-r));
	EACH(name, names) {
		struct drop_in file = { root, folder, *name, found->count };

		if (fnmatch("*.yaml", *name, 0) == 0 || fnmatch("*.yml", *name, 0) == 0)
			P2P_APPEND(arena, *found, file);
	}
	return 0;
}

static int drop_in_compare(const void *a, const void *b)
{
	const struct drop_in *x = a, *y = b;

	return strcmp(x->name, y->name) ?: COMPARE(y->rank, x->rank);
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

	return p2p_config_file_read(root, path, &text, err)
		       ?: p2p_policy_add(policy, source, shown, &text, err);
}

int p2p_policy_load(const struct p2p_policy_source *source, struct p2p_policy **ret,
		    struct p2p_error *err)
{
	static const struct p2p_root installation = { .fd = -1 };
	AUTO(p2p_policy_freep) struct p2p_policy *policy = calloc(1, sizeof(*policy));
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct drop_ins found = {};

	if (!policy)
		return p2p_fail_memory(err);

	int r = find_drop_ins(&arena, &installation, source->data->policy_folder, &found, err);
	if (source->root)
		r = r ?: find_drop_ins(&arena, source->root, "/run/p2pd/policy.d", &found, err)
		      ?: find_drop_ins(&arena, source->root, "/etc/p2pd/policy.d", &found, err);
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), drop_in_compare);
	EACH(file, found) {
		const char *path = p2p_format(&arena, "%s/%s", file->folder, file->name);
		bool outranked = file > found.items && streq(file->name, file[-1].name);

		if (!outranked && !is_masked(file))
			r = r ?: add_file(policy, source, file->root, path, err);
	}
	EACH(path, source->files)
		r = r ?: add_file(policy, source, NULL, *path, err);
	if (arena.failed)
		return p2p_fail_memory(err);
	if (r == 0)
		*ret = STEAL(policy);
	return r;
}
