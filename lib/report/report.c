/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <time.h>

#include "check/codes.h"
#include "pci/link.h"
#include "report/report.h"

static void add_identity(struct p2p_json to, const struct p2p_device *dev)
{
	p2p_json_string(to, "address", dev->label);
	p2p_json_string(to, "id", dev->device && !dev->id_guessed ? p2p_device_id(dev).text : NULL);
}

/* The first word of each list of names is "unknown" or "none". */
static void add_word(struct p2p_json to, const char *key, const char *const *names, unsigned index)
{
	p2p_json_string(to, key, index ? names[index] : NULL);
}

static void add_port(struct p2p_json to, const struct p2p_step *step, bool with_history)
{
	const struct p2p_device *port = step->port;

	add_identity(to, port);
	p2p_json_string(to, "type", p2p_type_names[port->type]);
	p2p_json_known(to, "acs_control", port->regs.acs == P2P_YES, port->regs.acs_control);
	if (port->regs.acs == P2P_YES)
		p2p_json_bool(to, "redirects", p2p_device_redirects(port));
	else
		p2p_json_null(to, "redirects");
	p2p_json_string(to, "rule", step->rule ? step->rule->rule.name : NULL);
	add_word(to, "held", p2p_hold_names, step->hold);
	p2p_json_number(to, "repairs", with_history ? step->record->repairs : 0);
}

static void add_link(struct p2p_json to, const struct p2p_device *dev)
{
	struct p2p_link link;

	if (!p2p_link_above(dev, &link)) {
		p2p_json_null(to, "link");
		return;
	}
	to = p2p_json_object(to, "link");
	p2p_json_known(to, "generation", link.speed, link.speed);
	p2p_json_known(to, "width", link.width, link.width);
	p2p_json_known(to, "max_generation", link.max_speed, link.max_speed);
	p2p_json_known(to, "max_width", link.max_width, link.max_width);
}

static void add_peer(struct p2p_json to, const struct p2p_peer *peer)
{
	const struct p2p_device *dev = peer->dev;

	add_identity(to, dev);
	p2p_json_string(to, "label", peer->label);
	p2p_json_string(to, "name", dev->name);
	add_word(to, "class", p2p_class_names, dev->class);
	p2p_json_string(to, "driver", dev->driver);
	p2p_json_bool(to, "vfio", p2p_device_is_guest(dev));
	p2p_json_known(to, "numa_node", dev->numa, dev->numa - 1);
	add_word(to, "iommu", p2p_iommu_names, dev->iommu);

	struct p2p_json bar = p2p_json_object(to, "bar");
	p2p_json_number(bar, "index", peer->aperture.index);
	p2p_json_known(bar, "bytes", peer->aperture.bytes, peer->aperture.bytes);
	p2p_json_known(bar, "max_bytes", peer->aperture.max_bytes, peer->aperture.max_bytes);
	add_link(to, dev->card);
}

static void add_pair(struct p2p_json to, const struct p2p_pair *pair)
{
	p2p_json_string(to, "a", pair->a->label);
	p2p_json_string(to, "b", pair->b->label);
	add_word(to, "relation", p2p_relation_names, pair->relation);
	p2p_json_string(to, "route", p2p_route_names[pair->route]);
	p2p_json_string(to, "turn", pair->turn ? pair->turn->label : NULL);

	struct p2p_json blockers = p2p_json_array(to, "blockers");
	EACH(blocker, pair->blockers)
		p2p_json_string(blockers, NULL, (*blocker)->label);
	p2p_json_known(to, "ceiling_mb_per_s", pair->ceiling, pair->ceiling);
}

static void add_hop(struct p2p_json to, const struct p2p_device *dev)
{
	add_identity(to, dev);
	p2p_json_string(to, "parent", dev->parent ? dev->parent->label : NULL);
	p2p_json_string(to, "name", dev->name);
	add_word(to, "type", p2p_type_names, dev->type);
	p2p_json_bool(to, "in_card", dev->in_card);
	add_link(to, dev);
}

static void add_finding(struct p2p_json to, const struct p2p_finding *finding)
{
	p2p_json_string(to, "check", p2p_check_names[finding->check]);
	p2p_json_string(to, "code", finding->code);
	p2p_json_string(to, "severity", p2p_severity_names[finding->severity]);
	p2p_json_string(to, "device", finding->device);
	p2p_json_string(to, "peer", finding->peer ? finding->peer->label : NULL);
	p2p_json_string(to, "summary", finding->summary);
	p2p_json_string(to, "remedy", finding->remedy);
	p2p_json_bool(to, "ignored", finding->ignored);
}

static void add_change(struct p2p_json changes, const struct p2p_step *step, bool foresee)
{
	uint16_t result = foresee ? p2p_step_target(step, step->found) : step->result;

	if (foresee ? result == step->found || step->hold == P2P_HOLD_LOCKDOWN : !step->written)
		return;

	struct p2p_json to = p2p_json_object(changes, NULL);
	p2p_json_string(to, "address", step->port->label);
	p2p_json_string(to, "action", p2p_action_names[step->action]);
	p2p_json_number(to, "old", step->found);
	p2p_json_number(to, "new", result);
}

static struct p2p_label time_label(void)
{
	struct p2p_label label = {};
	time_t now = time(NULL);
	struct tm utc;

	if (gmtime_r(&now, &utc))
		strftime(label.text, sizeof(label.text), "%Y-%m-%dT%H:%M:%SZ", &utc);
	return label;
}

json_object *p2p_report_make(struct p2p_inspection *in, enum p2p_severity state, bool foresee)
{
	struct p2p_json root = p2p_json_root(&in->arena->failed), list;
	AUTO(json_object_putp) json_object *report = root.node;

	p2p_json_number(root, "schema", P2P_REPORT_SCHEMA);
	p2p_json_string(root, "state", state == P2P_INFO ? "ok" : p2p_severity_names[state]);
	p2p_json_string(root, "mode", p2p_mode_names[in->given.mode]);
	p2p_json_string(root, "summary", p2p_report_summary(in));
	p2p_json_number(root, "repairs", in->given.watching ? in->state->repairs : 0);
	p2p_json_string(root, "time", time_label().text);
	p2p_json_string(root, "boot_id", in->given.snap->host.boot_id);

	list = p2p_json_array(root, "ports");
	EACH(step, in->plan)
		add_port(p2p_json_object(list, NULL), step, in->given.watching);
	list = p2p_json_array(root, "peers");
	EACH(peer, in->peers)
		add_peer(p2p_json_object(list, NULL), peer);
	list = p2p_json_array(root, "pairs");
	EACH(pair, in->pairs)
		add_pair(p2p_json_object(list, NULL), pair);
	list = p2p_json_array(root, "findings");
	EACH(finding, in->findings)
		add_finding(p2p_json_object(list, NULL), finding);
	list = p2p_json_array(root, "tree");
	EACH(dev, in->given.snap->devices)
		if ((*dev)->on_path)
			add_hop(p2p_json_object(list, NULL), *dev);
	list = p2p_json_array(root, "changes");
	EACH(step, in->plan)
		add_change(list, step, foresee);
	return in->arena->failed ? NULL : STEAL(report);
}

json_object *p2p_report_obstacle(json_object *findings, bool restoring)
{
	static const char *const always[] = { "acs.not-restored", "acs.not-isolated",
					      "acs.unreadable", "inventory.incomplete", NULL };
	static const char *const unmet[] = { "acs.redirects",   "acs.differs",  "acs.stuck",
					     "acs.unsupported", "acs.lockdown", NULL };

	EACH_JSON(finding, findings) {
		const char *code = p2p_get_string(finding, "code");
		bool fails = streq(p2p_get_string(finding, "severity"), "fail") ||
			     p2p_get_bool(finding, "ignored");

		if (p2p_word_index(always, code) >= 0)
			return finding;
		/* A pause that is not saved ends with the daemon. */
		if (restoring ? streq(code, "acs.unsaved")
			      : fails && p2p_word_index(unmet, code) >= 0)
			return finding;
	}
	return NULL;
}
