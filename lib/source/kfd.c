/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The topology that amdgpu's compute driver publishes: a node a GPU, with links between nodes. */

#include "source/host.h"

#define NODES "/sys/class/kfd/kfd/topology/nodes"

struct node {
	const char *name;
	struct p2p_device *dev;
};

struct reader {
	const struct p2p_root *root;
	struct p2p_snapshot *snap;
	struct p2p_arena scratch;
	LIST(struct node) nodes;
};

/* Files there have a "name value" a line. */
static bool read_property(struct reader *r, const char *folder, const char *name, uint64_t *ret)
{
	char text[4096];
	char *rest = p2p_root_read(r->root, p2p_format(&r->scratch, "%s/properties", folder), text,
				   sizeof(text));

	for (char *line; (line = strsep(&rest, "\n"));)
		if (streq(strsep(&line, " "), name))
			return line && p2p_parse_count(line, UINT32_MAX, ret);
	return false;
}

static void read_links(struct reader *r, const struct node *from, const char *kind)
{
	const char *folder = p2p_format(&r->scratch, NODES "/%s/%s", from->name, kind);
	struct p2p_strings links = {};
	uint64_t target;

	p2p_root_list(r->root, folder, &r->scratch, &links);
	EACH(link, links) {
		if (!read_property(r, p2p_format(&r->scratch, "%s/%s", folder, *link), "node_to",
				   &target)) {
			from->dev->kfd_node = false;
			continue;
		}
		EACH(to, r->nodes)
			if (strtoull(to->name, NULL, 10) == target)
				P2P_APPEND(&r->snap->arena, from->dev->kfd_links, to->dev->address);
	}
}

void p2p_kfd_read(const struct p2p_root *root, struct p2p_snapshot *snap)
{
	struct reader r = { .root = root, .snap = snap };
	struct p2p_strings names = {};

	p2p_root_list(root, NODES, &r.scratch, &names);
	EACH(name, names) {
		const char *folder = p2p_format(&r.scratch, NODES "/%s", *name);
		uint64_t domain = 0, location = 0;

		read_property(&r, folder, "domain", &domain);
		read_property(&r, folder, "location_id", &location);

		struct p2p_device *dev =
			p2p_snapshot_find(snap, domain << 16 | (location & 0xffff));
		if (!location || !dev) /* a processor */
			continue;
		dev->kfd_node = true;
		P2P_APPEND(&r.scratch, r.nodes, (struct node){ *name, dev });
	}
	EACH(node, r.nodes) {
		read_links(&r, node, "p2p_links");
		read_links(&r, node, "io_links"); /* XGMI peers are only here */
	}
	snap->arena.failed |= r.scratch.failed;
	p2p_arena_done(&r.scratch);
}
