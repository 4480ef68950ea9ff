/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "config/policy-json.h"

static void add_flags(struct p2p_json to, const char *key, unsigned flags, const char *const *names)
{
	if (!flags)
		return;

	struct p2p_json list = p2p_json_array(to, key);
	for (unsigned i = 0; names[i]; i++)
		if (flags & 1U << i)
			p2p_json_string(list, NULL, names[i]);
}

static struct p2p_label id_label(const struct p2p_id_range *id)
{
	if (id->first == id->last)
		return p2p_label("%04x:%04x", id->vendor, id->first);
	if (id->last - id->first == 0xffff)
		return p2p_label("%04x:*", id->vendor);
	return p2p_label("%04x:%04x-%04x", id->vendor, id->first, id->last);
}

static struct p2p_json add_rule(struct p2p_json rules, const struct p2p_rule *rule)
{
	const struct p2p_match *match = &rule->match;
	struct p2p_json to = p2p_json_object(rules, NULL), list = {};

	p2p_json_string(to, "name", rule->name);

	struct p2p_json in = p2p_json_object(to, "match");
	if (match->families.count)
		p2p_json_strings(in, "switch", match->families);
	if (match->ids.count)
		list = p2p_json_array(in, "id");
	EACH(id, match->ids)
		p2p_json_string(list, NULL, id_label(id).text);
	if (match->addresses.count)
		list = p2p_json_array(in, "address");
	EACH(address, match->addresses)
		p2p_json_string(list, NULL, p2p_address_label(*address).text);
	add_flags(in, "port", match->ports, p2p_type_names);
	add_flags(in, "class", match->classes, p2p_class_names);
	add_flags(in, "leads-to", match->leads_to, p2p_class_names);
	return to;
}

static void add_acs_rule(struct p2p_json rules, const struct p2p_acs_rule *rule)
{
	struct p2p_json to = add_rule(rules, &rule->rule);

	if (rule->want != P2P_WANT_BITS) {
		p2p_json_string(to, "want", p2p_want_names[rule->want]);
		return;
	}
	to = p2p_json_object(to, "want");
	for (unsigned bit = 0; p2p_acs_bit_names[bit]; bit++)
		if (rule->mask & 1U << bit)
			p2p_json_bool(to, p2p_acs_bit_names[bit], rule->value & 1U << bit);
}

static void add_peer_rule(struct p2p_json rules, const struct p2p_peer_rule *rule)
{
	struct p2p_json to = add_rule(rules, &rule->rule);

	if (rule->counted)
		p2p_json_number(to, "count", rule->count);
	p2p_json_string(to, "bar",
			rule->bar == P2P_BAR_SIZE ? p2p_size_label(rule->bar_bytes).text
						  : p2p_bar_want_names[rule->bar]);
	if (rule->generation || rule->width)
		to = p2p_json_object(to, "link");
	if (rule->generation)
		p2p_json_number(to, "generation", rule->generation);
	if (rule->width)
		p2p_json_number(to, "width", rule->width);
}

static void add_ignore(struct p2p_json to, const struct p2p_ignore *ignore)
{
	if (ignore->check)
		p2p_json_string(to, "check", ignore->check);
	if (ignore->code)
		p2p_json_string(to, "code", ignore->code);
	if (ignore->by_device)
		p2p_json_string(to, "device", p2p_address_label(ignore->device).text);
}

static void add_prepare(struct p2p_json to, const struct p2p_policy *policy)
{
	if (!policy->prepare[P2P_PREPARE_PASSTHROUGH] && !policy->prepare[P2P_PREPARE_BARS])
		return;
	to = p2p_json_object(to, "prepare");
	for (size_t task = 0; task < P2P_PREPARE_TASKS; task++)
		if (policy->prepare[task] != P2P_UNKNOWN)
			p2p_json_bool(to, p2p_prepare_task_names[task],
				      policy->prepare[task] == P2P_YES);
}

void p2p_policy_write(struct p2p_json to, const struct p2p_policy *policy)
{
	p2p_json_number(to, "version", 1);

	struct p2p_json list = p2p_json_array(to, "acs");
	EACH(rule, policy->acs)
		add_acs_rule(list, rule);
	list = p2p_json_array(to, "peers");
	EACH(rule, policy->peers)
		add_peer_rule(list, rule);
	p2p_json_string(to, "iommu", p2p_iommu_want_names[policy->iommu]);
	p2p_json_string(to, "vfio", policy->ignore_vfio ? "ignore" : "protect");
	add_prepare(to, policy);
	p2p_json_strings(to, "cmdline", policy->cmdline);
	list = p2p_json_array(to, "ignore");
	EACH(ignore, policy->ignore)
		add_ignore(p2p_json_object(list, NULL), ignore);
}
