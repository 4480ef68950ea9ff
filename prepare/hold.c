/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "hold.h"
#include "store/file.h"

static int replace(const struct p2p_root *root, const char *path, const char *text,
		   struct p2p_error *err)
{
	int r = p2p_file_replace(root, path, text, 0644);

	return r < 0 ? p2p_fail(err, r, "%s%s: %s", root->path, path, strerror(-r)) : 0;
}

int hold_begin(const struct p2p_root *root, const char *path, struct p2p_strings modules,
	       struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	const char *text =
		"# Written by p2pd-prepare: no driver may have a card while its BARs move.\n";

	/* `blacklist` misses a module that is asked for by name, and `install` one with a softdep.
	 */
	EACH(module, modules)
		text = p2p_format(&arena, "%sblacklist %s\ninstall %s true\n", text, *module,
				  *module);
	return arena.failed ? p2p_fail_memory(err) : replace(root, path, text, err);
}

int hold_end(const struct p2p_root *root, const char *path, struct p2p_error *err)
{
	return replace(root, path, NULL, err);
}
