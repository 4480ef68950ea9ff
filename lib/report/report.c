/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "report/report.h"

/* A field's key is its member's name, unless given. OWNER is defined afresh for each table. */
#define FIELD(name, ...) P2P_FIELD(#name, OWNER, name, __VA_ARGS__)
#define OPTIONAL(name, ...) FIELD(name, .optional = true, __VA_ARGS__)
#define WORD(name, ...) P2P_WORD_FIELD(#name, OWNER, name, __VA_ARGS__)
#define OBJECT(name, fields) P2P_OBJECT_FIELD(#name, OWNER, name, fields)
#define ARRAY(name, ...) P2P_LIST_FIELD(#name, OWNER, name, __VA_ARGS__)

#define OWNER struct p2p_report_link
static const struct p2p_field link_fields[] = {
	OPTIONAL(generation, .property = "LinkGeneration"),
	OPTIONAL(width, .property = "LinkWidth"),
	OPTIONAL(max_generation, .property = "LinkMaxGeneration"),
	OPTIONAL(max_width, .property = "LinkMaxWidth"),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_bar
static const struct p2p_field bar_fields[] = {
	OPTIONAL(index, .property = "BarIndex"),
	OPTIONAL(bytes, .property = "BarBytes"),
	OPTIONAL(max_bytes, .property = "BarMaxBytes"),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_port
const struct p2p_field p2p_port_fields[] = {
	FIELD(address, .property = "Address"),
	OPTIONAL(id, .property = "Id"),
	WORD(type, p2p_type_names, .property = "Type"),
	OPTIONAL(acs_control, .property = "AcsControl"),
	P2P_TYPED_FIELD("redirects", P2P_FIELD_TRISTATE, OWNER, redirects, .property = "Redirects"),
	OPTIONAL(rule, .property = "Rule"),
	WORD(held, p2p_hold_names, .optional = true, .property = "Held"),
	FIELD(repairs, .property = "Repairs"),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_peer
const struct p2p_field p2p_peer_fields[] = {
	FIELD(address, .property = "Address"),
	OPTIONAL(id, .property = "Id"),
	FIELD(label, .property = "Label"),
	OPTIONAL(name, .property = "Name"),
	WORD(class, p2p_class_names, .optional = true, .property = "Class"),
	OPTIONAL(driver, .property = "Driver"),
	FIELD(vfio, .property = "Vfio"),
	OPTIONAL(numa_node, .property = "NumaNode"),
	OPTIONAL(device_number),
	WORD(iommu, p2p_iommu_names, .optional = true, .property = "Iommu"),
	OBJECT(bar, bar_fields),
	OBJECT(link, link_fields),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_tested
static const struct p2p_field tested_fields[] = {
	WORD(result, p2p_result_names),
	OPTIONAL(mb_per_s),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_pair
const struct p2p_field p2p_pair_fields[] = {
	FIELD(a),
	FIELD(b),
	WORD(relation, p2p_relation_names, .optional = true),
	WORD(route, p2p_route_names),
	OPTIONAL(turn),
	FIELD(blockers),
	OPTIONAL(ceiling_mb_per_s),
	WORD(transport, p2p_transport_names),
	WORD(verdict, p2p_verdict_names, .fallback = P2P_VERDICT_UNKNOWN),
	FIELD(reason),
	OPTIONAL(environment),
	FIELD(folded),
	OBJECT(tested, tested_fields),
	OPTIONAL(hazard),
	{},
};

static const struct p2p_field nic_fields[] = {
	P2P_FIELD("gpu", OWNER, a),
	P2P_FIELD("nic", OWNER, b),
	P2P_FIELD("name", OWNER, nic_name, .optional = true),
	WORD(relation, p2p_relation_names, .optional = true),
	WORD(route, p2p_route_names),
	OPTIONAL(turn),
	FIELD(blockers),
	OPTIONAL(ceiling_mb_per_s),
	WORD(verdict, p2p_verdict_names, .fallback = P2P_VERDICT_UNKNOWN),
	FIELD(reason),
	OPTIONAL(environment),
	FIELD(folded),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_collective
static const struct p2p_field collective_fields[] = {
	FIELD(gpus),
	OPTIONAL(library),
	OPTIONAL(version),
	WORD(result, p2p_result_names),
	WORD(transport, p2p_job_transport_names, .optional = true),
	OPTIONAL(bus_mb_per_s),
	FIELD(settings),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_connection
static const struct p2p_field connection_fields[] = {
	OPTIONAL(host), FIELD(a), FIELD(b), WORD(transport, p2p_job_transport_names), {},
};
#undef OWNER

#define OWNER struct p2p_report_job
static const struct p2p_field job_fields[] = {
	OPTIONAL(library),
	OPTIONAL(version),
	WORD(transport, p2p_job_transport_names, .optional = true),
	ARRAY(connections, connection_fields),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_finding
const struct p2p_field p2p_finding_fields[] = {
	WORD(check, p2p_check_names),
	FIELD(code),
	WORD(severity, p2p_severity_names, .fallback = P2P_UNSURE),
	OPTIONAL(device),
	OPTIONAL(peer),
	FIELD(summary),
	FIELD(remedy),
	FIELD(ignored),
	OPTIONAL(step),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_step
const struct p2p_field p2p_step_fields[] = {
	P2P_FIELD("do", OWNER, what),
	OPTIONAL(command),
	FIELD(automatic),
	FIELD(reboot),
	FIELD(codes),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_hop
const struct p2p_field p2p_hop_fields[] = {
	FIELD(address),
	OPTIONAL(id),
	OPTIONAL(parent),
	OPTIONAL(name),
	WORD(type, p2p_type_names, .optional = true),
	FIELD(in_card),
	OBJECT(link, link_fields),
	{},
};
#undef OWNER

#define OWNER struct p2p_report_change
static const struct p2p_field change_fields[] = {
	FIELD(address), WORD(action, p2p_action_names), FIELD(old), FIELD(new), {},
};
#undef OWNER

#define OWNER struct p2p_report_trigger
static const struct p2p_field trigger_fields[] = {
	FIELD(name),
	FIELD(live),
	OPTIONAL(error),
	{},
};
#undef OWNER

#define OWNER struct p2p_report
const struct p2p_field p2p_report_fields[] = {
	FIELD(schema),
	WORD(state, p2p_state_names, .fallback = P2P_UNSURE, .property = "State"),
	WORD(mode, p2p_mode_names, .property = "Mode"),
	FIELD(summary, .property = "Summary"),
	FIELD(repairs, .property = "Repairs"),
	FIELD(time),
	OPTIONAL(boot_id),
	ARRAY(ports, p2p_port_fields),
	ARRAY(peers, p2p_peer_fields),
	ARRAY(pairs, p2p_pair_fields, .property = "Pairs"),
	ARRAY(nics, nic_fields, .property = "Nics"),
	OBJECT(collective, collective_fields),
	OBJECT(job, job_fields),
	ARRAY(findings, p2p_finding_fields, .property = "Findings"),
	ARRAY(steps, p2p_step_fields, .property = "Steps"),
	ARRAY(tree, p2p_hop_fields),
	ARRAY(changes, change_fields),
	FIELD(paused, .property = "PausedDevices"),
	FIELD(scope),
	P2P_LIST_FIELD("signals", OWNER, triggers, trigger_fields),
	{},
};
#undef OWNER

json_object *p2p_report_to_json(const struct p2p_report *report)
{
	bool failed = false;
	struct p2p_json root = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *document = root.node;

	p2p_fields_write_all(root, p2p_report_fields, report);
	return failed ? NULL : STEAL(document);
}

char *p2p_report_to_text(const struct p2p_report *report)
{
	AUTO(freep) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;

	bool failed = !p2p_fields_print(out, p2p_report_fields, report) || ferror(out);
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
	p2p_fields_read_leniently(document, p2p_report_fields, &report, arena);
	if (arena->failed)
		return p2p_fail_memory(err);
	*ret = report;
	return 0;
}

/* For a peer or a hop, which both start with their address. Only a higher domain is longer. */
static int compare_address(const void *address, const void *item)
{
	const char *other = *(const char *const *)item ?: "";

	return COMPARE(strlen(address), strlen(other)) ?: strcmp(address, other);
}

const struct p2p_report_peer *p2p_report_find_peer(const struct p2p_report *report,
						   const char *address)
{
	if (!address || !report->peers.count)
		return NULL;
	return bsearch(address, report->peers.items, report->peers.count,
		       sizeof(*report->peers.items), compare_address);
}

const struct p2p_report_hop *p2p_report_find_hop(const struct p2p_report *report,
						 const char *address)
{
	if (!address || !report->tree.count)
		return NULL;
	return bsearch(address, report->tree.items, report->tree.count, sizeof(*report->tree.items),
		       compare_address);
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

static bool obstructs(const struct p2p_report_finding *finding, enum p2p_intent intent)
{
	const struct p2p_finding_kind *kind = p2p_finding_kind_of(finding->code);

	if (kind->doubts_isolation)
		return true;
	/* Without the originals, it is not known which ports p2pd has opened. */
	if (intent == P2P_INTENT_PRUNE)
		return kind == KIND(ACS_ORIGINALS_LOST);
	/* A pause that is not saved ends with the daemon. */
	if (intent == P2P_INTENT_RESTORE)
		return kind == KIND(ACS_UNSAVED);
	return kind->unmet_rule && (finding->severity == P2P_FAIL || finding->ignored);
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
