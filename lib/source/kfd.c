/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The topology that amdgpu's compute driver (KFD) publishes: one node per GPU, and their links. */

#include "source/kfd.h"
#include "source/attributes.h"

#define LINK_XGMI 11
#define LINK_NO_ATOMICS (1 << 2 | 1 << 3) /* of 32 and of 64 bits */
#define PROCESSES "/sys/class/kfd/kfd/proc"
#define NODES "/sys/class/kfd/kfd/topology/nodes"

struct node {
	const char *name;
	struct p2p_function *fn;
};

struct reader {
	const struct p2p_root *root;
	struct p2p_facts *facts;
	struct p2p_arena scratch;
	LIST(struct node) nodes;
};

/* The members of a node's or a link's properties file that are used here. */
struct properties {
	uint64_t domain, location_id, simd_count, node_to, type, flags;
};

/* Each line is "name value". False if a device filter hides the file. */
static bool read_properties(struct reader *r, const char *folder, struct properties *ret)
{
	struct properties found = {};
	const struct {
		const char *name;
		uint64_t *value;
	} keys[] = {
		{ "domain", &found.domain },   { "location_id", &found.location_id },
		{ "node_to", &found.node_to }, { "type", &found.type },
		{ "flags", &found.flags },     { "simd_count", &found.simd_count },
	};
	char text[4096];
	char *rest = p2p_root_read(r->root, p2p_format(&r->scratch, "%s/properties", folder), text,
				   sizeof(text));

	if (!rest || !rest[0])
		return false;
	while (rest) {
		char *value = strsep(&rest, "\n");
		const char *name = strsep(&value, " ");

		for (size_t i = 0; value && i < ELEMENTS(keys); i++)
			if (streq(name, keys[i].name))
				p2p_parse_count(value, UINT32_MAX, keys[i].value);
	}
	*ret = found;
	return true;
}

static void add_xgmi_link(struct p2p_facts *facts, struct p2p_function *from,
			  const struct p2p_function *to)
{
	if (from != to && !p2p_addresses_have(from->fabric_links, to->address))
		P2P_APPEND(&facts->arena, from->fabric_links, to->address);
}

static void read_links(struct reader *r, const struct node *from, const char *kind)
{
	const char *folder = p2p_format(&r->scratch, NODES "/%s/%s", from->name, kind);
	struct p2p_strings names = {};

	p2p_root_list(r->root, folder, &r->scratch, &names);
	EACH(name, names) {
		struct properties link;

		if (!read_properties(r, p2p_format(&r->scratch, "%s/%s", folder, *name), &link)) {
			from->fn->kfd_node = false;
			continue;
		}
		/* An io_link's flags are about this GPU. A p2p_link's may be about its peer. */
		if (streq(kind, "io_links") && (link.flags & LINK_NO_ATOMICS))
			from->fn->kfd_no_atomics = true;
		EACH(to, r->nodes) {
			if (strtoull(to->name, NULL, 10) != link.node_to)
				continue;
			P2P_APPEND(&r->facts->arena, from->fn->kfd_links, to->fn->address);
			if (link.type == LINK_XGMI)
				add_xgmi_link(r->facts, from->fn, to->fn);
		}
	}
}

static bool is_gpu(struct properties node)
{
	return node.simd_count || node.location_id;
}

/* A partition of a GPU has its number in place of the function's. */
static p2p_address address_of(struct properties node)
{
	return node.domain << 16 | (node.location_id & 0xffff);
}

static bool node_is_in_use(struct reader *r, const char *folder, struct p2p_strings processes)
{
	const char *id = p2p_root_read_text(r->root, &r->scratch,
					    p2p_format(&r->scratch, "%s/gpu_id", folder));

	EACH(pid, processes) {
		const char *path = p2p_format(&r->scratch, PROCESSES "/%s/vram_%s", *pid, id ?: "");

		if (!streq(p2p_root_read_text(r->root, &r->scratch, path) ?: "0", "0"))
			return true;
	}
	return false;
}

bool p2p_kfd_is_in_use(const struct p2p_root *root, p2p_address gpu)
{
	struct reader r = { .root = root };
	struct p2p_strings processes = {}, names = {};
	bool in_use = false;

	p2p_root_list(root, PROCESSES, &r.scratch, &processes);
	if (processes.count)
		p2p_root_list(root, NODES, &r.scratch, &names);
	EACH(name, names) {
		const char *folder = p2p_format(&r.scratch, NODES "/%s", *name);
		struct properties node;

		if (read_properties(&r, folder, &node) && address_of(node) >> 3 == gpu >> 3)
			in_use |= node_is_in_use(&r, folder, processes);
	}
	p2p_arena_done(&r.scratch);
	return in_use;
}

static int compare_numerically(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_number(struct p2p_facts *facts, p2p_address address, uint32_t number)
{
	struct p2p_function *fn = p2p_facts_edit(facts, address);

	if (!fn || !streq(fn->driver, "amdgpu"))
		fn = p2p_facts_edit(facts, address & ~(p2p_address)7);
	if (fn)
		P2P_APPEND(&facts->arena, fn->kfd_numbers, (struct p2p_kfd_number){ number });
}

/* ROCm numbers the GPUs in the order of their nodes, and skips those that it may not read. */
void p2p_kfd_read(const struct p2p_root *root, struct p2p_facts *facts)
{
	struct reader r = { .root = root, .facts = facts };
	struct p2p_strings names = {};
	size_t nodes_read = 0;
	uint32_t gpus = 0;

	p2p_root_list(root, NODES, &r.scratch, &names);
	if (names.count)
		qsort(names.items, names.count, sizeof(*names.items), compare_numerically);
	EACH(name, names) {
		struct properties node;

		if (!read_properties(&r, p2p_format(&r.scratch, NODES "/%s", *name), &node))
			continue;
		nodes_read++;
		if (!is_gpu(node))
			continue;
		add_number(facts, address_of(node), gpus++);

		struct p2p_function *fn = p2p_facts_edit(facts, address_of(node));
		if (!fn)
			continue;
		fn->kfd_node = true;
		P2P_APPEND(&r.scratch, r.nodes, (struct node){ *name, fn });
	}
	if (nodes_read && nodes_read == names.count)
		EACH(fn, facts->functions)
			(*fn)->kfd_left_out = streq((*fn)->driver, "amdgpu") && !(*fn)->kfd_node;
	EACH(node, r.nodes) {
		read_links(&r, node, "p2p_links");
		read_links(&r, node, "io_links"); /* XGMI peers are only here */
	}
	facts->arena.failed |= r.scratch.failed;
	p2p_arena_done(&r.scratch);
}

/* A hive's ID could identify the machine, so the facts keep only which GPUs share one. */
void p2p_xgmi_read_hives(const struct p2p_root *root, struct p2p_facts *facts)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	LIST(struct node) members = {};

	EACH(fn, facts->functions) {
		if (!streq((*fn)->driver, "amdgpu"))
			continue;

		const char *path =
			p2p_format(&scratch, P2P_SYSFS_DEVICES "/%s/xgmi_hive_info/xgmi_hive_id",
				   (*fn)->label);
		const char *hive = p2p_root_read_text(root, &scratch, path);
		if (hive && hive[0] && !streq(hive, "0"))
			P2P_APPEND(&scratch, members, (struct node){ hive, *fn });
	}
	EACH(from, members)
		EACH(to, members)
			if (streq(from->name, to->name))
				add_xgmi_link(facts, from->fn, to->fn);
	facts->arena.failed |= scratch.failed;
}
