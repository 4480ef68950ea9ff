/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "compare/fleet.h"
#include "import/file.h"

/* NULL if out of memory. */
static struct p2p_group *group_for(struct p2p_fleet *fleet, const struct p2p_inspection *in)
{
	struct p2p_kind kind = p2p_kind_of(in->arena, in);

	EACH(group, fleet->groups)
		if (!fleet->by_kind || p2p_kinds_agree(group->kind, kind))
			return group;
	return P2P_PUSH(fleet->arena, fleet->groups);
}

void p2p_fleet_add(struct p2p_fleet *fleet, const char *file, const struct p2p_diagnosis *diagnosis)
{
	struct p2p_group *group = group_for(fleet, &diagnosis->inspection);

	if (!group)
		return;

	struct p2p_traits traits = p2p_traits_make(fleet->arena, &diagnosis->inspection,
						   &diagnosis->results, group->machines.items);
	P2P_APPEND(fleet->arena, group->machines, traits);
	P2P_APPEND(fleet->arena, group->files, p2p_import(fleet->arena, file));

	/* If the first machine lacks a fact or its GPUs, the group must not match every kind. */
	group->kind.board = group->kind.board ?: traits.kind.board;
	group->kind.host_bridge = group->kind.host_bridge ?: traits.kind.host_bridge;
	if (traits.kind.gpus.count > group->kind.gpus.count)
		group->kind.gpus = traits.kind.gpus;
}

static bool lacks_registers(const struct p2p_inspection *in)
{
	EACH(planned, in->plan.ports) {
		const struct p2p_function *port = planned->port->fn;

		if (in->peers.on_path[planned->port->index] && port->regs.acs == P2P_UNKNOWN &&
		    !port->regs.gone)
			return true;
	}
	return false;
}

int p2p_fleet_add_file(struct p2p_fleet *fleet, struct p2p_engine *engine, const char *path,
		       struct p2p_error *err)
{
	AUTO(p2p_facts_freep) struct p2p_facts *facts = NULL;
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_diagnosis diagnosis;

	int r = p2p_file_read(path, &engine->data, &facts, err);
	if (r < 0)
		return r;
	/* With no device in it, the file would seem to match any machine. */
	if (facts->lacks_lspci || (facts->incomplete && !facts->functions.count))
		return p2p_fail(err, -EINVAL, "%s: %s, so it is left out", path, facts->incomplete);
	r = p2p_engine_diagnose_file(engine, &arena, facts, &diagnosis, err);
	if (r < 0)
		return r;

	p2p_fleet_add(fleet, path, &diagnosis);
	if (lacks_registers(&diagnosis.inspection))
		P2P_APPEND(
			fleet->arena, fleet->warnings,
			p2p_format(
				fleet->arena,
				"%s lacks registers, as if made without root; ACS, links and verdicts may differ unseen",
				path));
	if (facts->incomplete)
		return p2p_fail(err, -EINVAL, "%s: %s; only the devices in it are compared", path,
				facts->incomplete);
	return 0;
}

bool p2p_fleet_compare(struct p2p_fleet *fleet)
{
	bool differs = false;

	EACH(group, fleet->groups) {
		group->differences =
			p2p_compare(fleet->arena, group->machines.items, group->machines.count);
		differs |= group->differences.count > 0;
	}
	return differs;
}

json_object *p2p_fleet_to_json(const struct p2p_fleet *fleet)
{
	bool failed = false;
	struct p2p_json root = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *document = root.node;

	p2p_json_number(root, "schema", P2P_REPORT_SCHEMA);

	struct p2p_json list = p2p_json_array(root, "differences");
	EACH(group, fleet->groups)
		EACH(difference, group->differences) {
			const struct p2p_trait *found = &difference->found;
			struct p2p_json to = p2p_json_object(list, NULL);

			p2p_json_string(to, "file", group->files.items[difference->machine]);
			p2p_json_string(to, "device", found->subject->device);
			p2p_json_string(to, "peer", found->subject->peer);
			p2p_json_string(to, "what", p2p_aspects[found->aspect].name);
			p2p_json_string(to, "value", found->value);
			p2p_json_string(to, "expected", difference->expected.value);
		}
	return failed ? NULL : STEAL(document);
}
