/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "model/link.h"
#include "text/labels.h"

#define MAX_GROUPS 12

struct p2p_label link_label(const struct p2p_report_link *link)
{
	if (!link)
		return p2p_link_label(0, 0);
	return p2p_link_label((unsigned)MAX(link->generation, 0), (unsigned)MAX(link->width, 0));
}

struct p2p_label ceiling_label(const struct p2p_report_pair *pair)
{
	if (pair->ceiling_mb_per_s == P2P_NO_NUMBER)
		return p2p_label("unknown");
	return p2p_label("%.1f GB/s", (double)pair->ceiling_mb_per_s / 1000);
}

struct p2p_label bar_label(const struct p2p_report_peer *peer, const char *unknown)
{
	if (!peer->bar || peer->bar->bytes == P2P_NO_NUMBER)
		return p2p_label("%s", unknown);
	return p2p_size_label((uint64_t)peer->bar->bytes);
}

struct p2p_label acs_label(const struct p2p_report_port *port, const char *unknown)
{
	if (port->acs_control == P2P_NO_NUMBER)
		return p2p_label("%s", unknown);
	return p2p_label("%04" PRIx64, port->acs_control);
}

const char *relation_label(const struct p2p_report_pair *pair, const char *unknown)
{
	return pair->relation ? p2p_relation_names[pair->relation] : unknown;
}

const char *transport_label(enum p2p_transport transport)
{
	static const char *const labels[] = { [P2P_TRANSPORT_PCIE] = "PCIe",
					      [P2P_TRANSPORT_NVLINK] = "NVLink",
					      [P2P_TRANSPORT_XGMI] = "xGMI" };

	return labels[transport];
}

const char *device_label(const struct p2p_report *report, const char *address)
{
	const struct p2p_report_peer *peer = p2p_report_find_peer(report, address);

	if (peer)
		return peer->label;
	EACH(path, report->nics)
		if (path->nic_name && streq(path->b, address))
			return path->nic_name;
	return address;
}

const char *set_label(struct p2p_arena *arena, const struct p2p_report *report,
		      struct p2p_strings addresses)
{
	struct p2p_strings labels = {};

	EACH(address, addresses)
		P2P_APPEND(arena, labels, device_label(report, *address));
	return p2p_labels_abridge(arena, labels);
}

const char *group_label(struct p2p_arena *arena, const struct p2p_report *report,
			const struct p2p_group *group)
{
	struct p2p_strings sets = {};

	if (group->pairs.count == 1)
		return p2p_format(arena, "%s+%s", device_label(report, group->pairs.items[0]->a),
				  device_label(report, group->pairs.items[0]->b));
	EACH(set, group->sets)
		P2P_APPEND(arena, sets, set_label(arena, report, *set));
	return p2p_format(arena, "%s%s", sets.count > 1 ? "between " : "",
			  p2p_join_as_list(arena, sets));
}

const char *groups_label(struct p2p_arena *arena, const struct p2p_report *report,
			 struct p2p_groups groups)
{
	struct p2p_strings names = {};
	const char *separator = " ";
	size_t more = 0;

	EACH(group, groups) {
		if (group->pairs.count > 1)
			separator = "; ";
		if (names.count < MAX_GROUPS)
			P2P_APPEND(arena, names, group_label(arena, report, group));
		else
			more += group->pairs.count;
	}
	if (more)
		P2P_APPEND(arena, names,
			   p2p_format(arena, "and %zu more pair%s", more, plural(more)));
	return p2p_join(arena, names, separator);
}

bool device_is_called(const struct p2p_report *report, const char *address, const char *name)
{
	p2p_address number;

	if (p2p_address_parse(name, &number))
		return streq(p2p_address_label(number).text, address);
	EACH(path, report->nics)
		if (streq(path->b, address) && streq(path->nic_name, name))
			return true;
	return strcasecmp(name, device_label(report, address)) == 0;
}
