/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "report/report.h"

/*
 * A member's key is its name in the struct, unless given. OWNER is defined afresh for each table.
 */
// clang-format off
#define MEMBER_AS(key, name, member_type, ...) \
	{ key, P2P_MEMBER_##member_type, offsetof(OWNER, name), __VA_ARGS__ }
#define MEMBER(name, member_type, ...) MEMBER_AS(#name, name, member_type, __VA_ARGS__)
// clang-format on

#define OWNER struct p2p_report_link
static const struct p2p_member link_members[] = {
	MEMBER(generation, OPTIONAL_NUMBER, .property = "LinkGeneration"),
	MEMBER(width, OPTIONAL_NUMBER, .property = "LinkWidth"),
	MEMBER(max_generation, OPTIONAL_NUMBER, .property = "LinkMaxGeneration"),
	MEMBER(max_width, OPTIONAL_NUMBER, .property = "LinkMaxWidth"),
	{},
};
static const struct p2p_layout link_layout = { sizeof(OWNER), link_members };
#undef OWNER

#define OWNER struct p2p_report_bar
static const struct p2p_member bar_members[] = {
	MEMBER(index, OPTIONAL_NUMBER, .property = "BarIndex"),
	MEMBER(bytes, OPTIONAL_NUMBER, .property = "BarBytes"),
	MEMBER(max_bytes, OPTIONAL_NUMBER, .property = "BarMaxBytes"),
	{},
};
static const struct p2p_layout bar_layout = { sizeof(OWNER), bar_members };
#undef OWNER

#define OWNER struct p2p_report_port
static const struct p2p_member port_members[] = {
	MEMBER(address, STRING, .property = "Address"),
	MEMBER(id, OPTIONAL_STRING, .property = "Id"),
	MEMBER(type, WORD, .words = p2p_type_names, .property = "Type"),
	MEMBER(acs_control, OPTIONAL_NUMBER, .property = "AcsControl"),
	MEMBER(redirects, OPTIONAL_BOOL, .property = "Redirects"),
	MEMBER(rule, OPTIONAL_STRING, .property = "Rule"),
	MEMBER(held, OPTIONAL_WORD, .words = p2p_hold_names, .property = "Held"),
	MEMBER(repairs, NUMBER, .property = "Repairs"),
	{},
};
const struct p2p_layout p2p_port_layout = { sizeof(OWNER), port_members };
#undef OWNER

#define OWNER struct p2p_report_peer
static const struct p2p_member peer_members[] = {
	MEMBER(address, STRING, .property = "Address"),
	MEMBER(id, OPTIONAL_STRING, .property = "Id"),
	MEMBER(label, STRING, .property = "Label"),
	MEMBER(name, OPTIONAL_STRING, .property = "Name"),
	MEMBER(class, OPTIONAL_WORD, .words = p2p_class_names, .property = "Class"),
	MEMBER(driver, OPTIONAL_STRING, .property = "Driver"),
	MEMBER(vfio, BOOL, .property = "Vfio"),
	MEMBER(numa_node, OPTIONAL_NUMBER, .property = "NumaNode"),
	MEMBER(iommu, OPTIONAL_WORD, .words = p2p_iommu_names, .property = "Iommu"),
	MEMBER(bar, OBJECT, .layout = &bar_layout),
	MEMBER(link, OBJECT, .layout = &link_layout),
	{},
};
const struct p2p_layout p2p_peer_layout = { sizeof(OWNER), peer_members };
#undef OWNER

#define OWNER struct p2p_report_tested
static const struct p2p_member tested_members[] = {
	MEMBER(result, WORD, .words = p2p_result_names),
	MEMBER(mb_per_s, OPTIONAL_NUMBER),
	{},
};
static const struct p2p_layout tested_layout = { sizeof(OWNER), tested_members };
#undef OWNER

#define OWNER struct p2p_report_pair
static const struct p2p_member pair_members[] = {
	MEMBER(a, STRING),
	MEMBER(b, STRING),
	MEMBER(relation, OPTIONAL_WORD, .words = p2p_relation_names),
	MEMBER(route, WORD, .words = p2p_route_names),
	MEMBER(turn, OPTIONAL_STRING),
	MEMBER(blockers, STRINGS),
	MEMBER(ceiling_mb_per_s, OPTIONAL_NUMBER),
	MEMBER(transport, WORD, .words = p2p_transport_names),
	MEMBER(verdict, WORD, .words = p2p_verdict_names, .fallback = P2P_VERDICT_UNKNOWN),
	MEMBER(reason, STRING),
	MEMBER(environment, OPTIONAL_STRING),
	MEMBER(folded, STRINGS),
	MEMBER(tested, OBJECT, .layout = &tested_layout),
	{},
};
const struct p2p_layout p2p_pair_layout = { sizeof(OWNER), pair_members };

static const struct p2p_member nic_members[] = {
	MEMBER_AS("gpu", a, STRING),
	MEMBER_AS("nic", b, STRING),
	MEMBER_AS("name", nic_name, OPTIONAL_STRING),
	MEMBER(relation, OPTIONAL_WORD, .words = p2p_relation_names),
	MEMBER(route, WORD, .words = p2p_route_names),
	MEMBER(turn, OPTIONAL_STRING),
	MEMBER(blockers, STRINGS),
	MEMBER(ceiling_mb_per_s, OPTIONAL_NUMBER),
	MEMBER(verdict, WORD, .words = p2p_verdict_names, .fallback = P2P_VERDICT_UNKNOWN),
	MEMBER(reason, STRING),
	MEMBER(environment, OPTIONAL_STRING),
	MEMBER(folded, STRINGS),
	{},
};
static const struct p2p_layout nic_layout = { sizeof(OWNER), nic_members };
#undef OWNER

#define OWNER struct p2p_report_finding
static const struct p2p_member finding_members[] = {
	MEMBER(check, WORD, .words = p2p_check_names),
	MEMBER(code, STRING),
	MEMBER(severity, WORD, .words = p2p_severity_names, .fallback = P2P_UNSURE),
	MEMBER(device, OPTIONAL_STRING),
	MEMBER(peer, OPTIONAL_STRING),
	MEMBER(summary, STRING),
	MEMBER(remedy, STRING),
	MEMBER(ignored, BOOL),
	MEMBER(step, OPTIONAL_NUMBER),
	{},
};
const struct p2p_layout p2p_finding_layout = { sizeof(OWNER), finding_members };
#undef OWNER

#define OWNER struct p2p_report_step
static const struct p2p_member step_members[] = {
	MEMBER_AS("do", what, STRING), MEMBER(command, OPTIONAL_STRING), MEMBER(automatic, BOOL),
	MEMBER(reboot, BOOL),          MEMBER(codes, STRINGS),           {},
};
const struct p2p_layout p2p_step_layout = { sizeof(OWNER), step_members };
#undef OWNER

#define OWNER struct p2p_report_hop
static const struct p2p_member hop_members[] = {
	MEMBER(address, STRING),
	MEMBER(id, OPTIONAL_STRING),
	MEMBER(parent, OPTIONAL_STRING),
	MEMBER(name, OPTIONAL_STRING),
	MEMBER(type, OPTIONAL_WORD, .words = p2p_type_names),
	MEMBER(in_card, BOOL),
	MEMBER(link, OBJECT, .layout = &link_layout),
	{},
};
const struct p2p_layout p2p_hop_layout = { sizeof(OWNER), hop_members };
#undef OWNER

#define OWNER struct p2p_report_change
static const struct p2p_member change_members[] = {
	MEMBER(address, STRING),
	MEMBER(action, WORD, .words = p2p_action_names),
	MEMBER(old, NUMBER),
	MEMBER(new, NUMBER),
	{},
};
static const struct p2p_layout change_layout = { sizeof(OWNER), change_members };
#undef OWNER

#define OWNER struct p2p_report_signal
static const struct p2p_member signal_members[] = {
	MEMBER(name, STRING),
	MEMBER(live, BOOL),
	MEMBER(error, OPTIONAL_STRING),
	{},
};
static const struct p2p_layout signal_layout = { sizeof(OWNER), signal_members };
#undef OWNER

#define OWNER struct p2p_report
static const struct p2p_member report_members[] = {
	MEMBER(schema, NUMBER),
	MEMBER(state, WORD, .words = p2p_state_names, .fallback = P2P_UNSURE, .property = "State"),
	MEMBER(mode, WORD, .words = p2p_mode_names, .property = "Mode"),
	MEMBER(summary, STRING, .property = "Summary"),
	MEMBER(repairs, NUMBER, .property = "Repairs"),
	MEMBER(time, STRING),
	MEMBER(boot_id, OPTIONAL_STRING),
	MEMBER(ports, LIST, .layout = &p2p_port_layout),
	MEMBER(peers, LIST, .layout = &p2p_peer_layout),
	MEMBER(pairs, LIST, .layout = &p2p_pair_layout, .property = "Pairs"),
	MEMBER(nics, LIST, .layout = &nic_layout, .property = "Nics"),
	MEMBER(findings, LIST, .layout = &p2p_finding_layout, .property = "Findings"),
	MEMBER(steps, LIST, .layout = &p2p_step_layout, .property = "Steps"),
	MEMBER(tree, LIST, .layout = &p2p_hop_layout),
	MEMBER(changes, LIST, .layout = &change_layout),
	MEMBER(paused, STRINGS, .property = "PausedDevices"),
	MEMBER(scope, STRINGS),
	MEMBER(signals, LIST, .layout = &signal_layout),
	{},
};
const struct p2p_layout p2p_report_layout = { sizeof(OWNER), report_members };
#undef OWNER

json_object *p2p_report_to_json(const struct p2p_report *report)
{
	bool failed = false;
	struct p2p_json root = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *document = root.node;

	p2p_layout_write(root, &p2p_report_layout, report);
	return failed ? NULL : STEAL(document);
}

char *p2p_report_to_text(const struct p2p_report *report)
{
	AUTO(freep) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;

	bool failed = !p2p_layout_print(out, &p2p_report_layout, report) || ferror(out);
	return fclose(out) != 0 || failed ? NULL : STEAL(text);
}

int p2p_report_parse(struct p2p_arena *arena, const char *text, struct p2p_report *ret,
		     struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = NULL;
	struct p2p_report report = {};

	int r = p2p_json_parse(text, &document, err);
	if (r < 0)
		return r;

	if (p2p_get_number(document, "schema") != P2P_REPORT_SCHEMA)
		return p2p_fail(err, -EPROTO, "not a report of version %d", P2P_REPORT_SCHEMA);
	r = p2p_layout_read(arena, document, &p2p_report_layout, &report, err);
	if (r < 0)
		return r;
	if (arena->failed)
		return p2p_fail_memory(err);
	*ret = report;
	return 0;
}

const struct p2p_report_peer *p2p_report_find_peer(const struct p2p_report *report,
						   const char *address)
{
	EACH(peer, report->peers)
		if (streq(peer->address, address))
			return peer;
	return NULL;
}

const struct p2p_report_hop *p2p_report_find_hop(const struct p2p_report *report,
						 const char *address)
{
	EACH(hop, report->tree)
		if (streq(hop->address, address))
			return hop;
	return NULL;
}

const struct p2p_report_pair *p2p_report_find_pair(struct p2p_report_pairs pairs, const char *a,
						   const char *b)
{
	EACH(pair, pairs)
		if ((streq(pair->a, a) && streq(pair->b, b)) ||
		    (streq(pair->a, b) && streq(pair->b, a)))
			return pair;
	return NULL;
}

bool p2p_finding_doubts_isolation(const struct p2p_report_finding *finding)
{
	static const char *const codes[] = { "acs.not-restored", "acs.not-isolated",
					     "acs.unreadable", "inventory.incomplete", NULL };

	return p2p_word_index(codes, finding->code) >= 0;
}

static bool obstructs(const struct p2p_report_finding *finding, enum p2p_intent intent)
{
	static const char *const unmet[] = { "acs.redirects",   "acs.differs",  "acs.stuck",
					     "acs.unsupported", "acs.lockdown", NULL };

	if (p2p_finding_doubts_isolation(finding))
		return true;
	/* Without the originals, it is not known which ports p2pd has opened. */
	if (intent == P2P_INTENT_PRUNE)
		return streq(finding->code, "acs.originals-lost");
	/* A pause that is not saved ends with the daemon. */
	if (intent == P2P_INTENT_RESTORE)
		return streq(finding->code, "acs.unsaved");
	return (finding->severity == P2P_FAIL || finding->ignored) &&
	       p2p_word_index(unmet, finding->code) >= 0;
}

bool p2p_report_scope_has(const struct p2p_report *report, const struct p2p_report_finding *finding)
{
	return !report->scope.count || !finding->device ||
	       p2p_strings_have(report->scope, finding->device);
}

const struct p2p_report_finding *p2p_request_obstacle(const struct p2p_report *report,
						      struct p2p_report_findings findings,
						      enum p2p_intent intent)
{
	EACH(finding, findings)
		if (obstructs(finding, intent) && p2p_report_scope_has(report, finding))
			return finding;
	return NULL;
}
