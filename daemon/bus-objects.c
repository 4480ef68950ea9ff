/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The objects on the bus. Their properties are the report's members under other spellings. */

#include <ctype.h>
#include <stdio.h>

#include "daemon.h"
#include "report/report.h"

#define CHANGES SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE

struct kind {
	const char *prefix, *interface, *list;
	const sd_bus_vtable *vtable;
};

/* AcsControl is acs_control, and BarMaxBytes is max_bytes within bar. */
static json_object *member_of(json_object *object, const char *property)
{
	char key[64], *out = key;

	for (const char *at = property; *at; at++) {
		if (isupper((uint8_t)*at) && at > property)
			*out++ = '_';
		*out++ = (char)tolower((uint8_t)*at);
	}
	*out = '\0';

	char *split = strchr(key, '_');
	if (!split || json_object_object_get_ex(object, key, NULL))
		return p2p_get(object, key);
	*split = '\0';
	return p2p_get(p2p_get(object, key), split + 1);
}

static int get_string(sd_bus *bus, const char *path, const char *interface, const char *property,
		      sd_bus_message *reply, void *object, sd_bus_error *error)
{
	return sd_bus_message_append(reply, "s",
				     json_object_get_string(member_of(object, property)) ?: "");
}

/* D-Bus has no null: a number that is unknown is -1. */
static int get_number(sd_bus *bus, const char *path, const char *interface, const char *property,
		      sd_bus_message *reply, void *object, sd_bus_error *error)
{
	json_object *value = member_of(object, property);

	return sd_bus_message_append(reply, "x",
				     value ? json_object_get_int64(value) : (int64_t)-1);
}

static int get_count(sd_bus *bus, const char *path, const char *interface, const char *property,
		     sd_bus_message *reply, void *object, sd_bus_error *error)
{
	return sd_bus_message_append(reply, "t",
				     json_object_get_uint64(member_of(object, property)));
}

static int get_bool(sd_bus *bus, const char *path, const char *interface, const char *property,
		    sd_bus_message *reply, void *object, sd_bus_error *error)
{
	return sd_bus_message_append(reply, "b",
				     json_object_get_boolean(member_of(object, property)));
}

static int get_version(sd_bus *bus, const char *path, const char *interface, const char *property,
		       sd_bus_message *reply, void *object, sd_bus_error *error)
{
	return sd_bus_message_append(reply, "s", VERSION_STRING);
}

/* sd-bus poisons a message on its first failure, so testing the last call tests them all. */
static void append_entry(sd_bus_message *reply, const char *key, json_object *value)
{
	if (json_object_is_type(value, json_type_string)) {
		sd_bus_message_append(reply, "{sv}", key, "s", json_object_get_string(value));
	} else if (json_object_is_type(value, json_type_boolean)) {
		sd_bus_message_append(reply, "{sv}", key, "b", json_object_get_boolean(value));
	} else if (json_object_is_type(value, json_type_int)) {
		sd_bus_message_append(reply, "{sv}", key, "t", json_object_get_uint64(value));
	} else if (json_object_is_type(value, json_type_array)) {
		sd_bus_message_open_container(reply, 'e', "sv");
		sd_bus_message_append(reply, "s", key);
		sd_bus_message_open_container(reply, 'v', "as");
		sd_bus_message_open_container(reply, 'a', "s");
		EACH_JSON(item, value)
			sd_bus_message_append(reply, "s", json_object_get_string(item));
		for (int level = 0; level < 3; level++)
			sd_bus_message_close_container(reply);
	}
}

/* In a dictionary, what is unknown is left out. */
static int get_list(sd_bus *bus, const char *path, const char *interface, const char *property,
		    sd_bus_message *reply, void *object, sd_bus_error *error)
{
	sd_bus_message_open_container(reply, 'a', "a{sv}");
	EACH_JSON(item, member_of(object, property)) {
		json_object_iter member;

		sd_bus_message_open_container(reply, 'a', "{sv}");
		json_object_object_foreachC(item, member)
			append_entry(reply, member.key, member.val);
		sd_bus_message_close_container(reply);
	}
	return sd_bus_message_close_container(reply);
}

/* An object's user data is its part of the report, so the daemon comes by way of the slot. */
static struct daemon *daemon_of(sd_bus_message *call)
{
	return sd_bus_slot_get_userdata(sd_bus_get_current_slot(sd_bus_message_get_bus(call)));
}

static int call_report(sd_bus_message *call, void *object, sd_bus_error *error)
{
	return sd_bus_reply_method_return(call, "s", daemon_of(call)->report);
}

static int reply_after_pass(sd_bus_message *call, enum p2p_intent intent, sd_bus_error *error)
{
	struct daemon *d = daemon_of(call);
	int r = daemon_pass(d, TRIGGER_REQUEST, intent);

	if (r < 0)
		return r;

	json_object *obstacle = p2p_report_obstacle(p2p_get(d->pass->report, "findings"),
						    intent == P2P_INTENT_RESTORE);
	if (obstacle)
		return sd_bus_error_setf(error, P2P_BUS_ERROR_FAILED, "%s: %s. %s",
					 p2p_get_string(obstacle, "device"),
					 p2p_get_string(obstacle, "summary"),
					 p2p_get_string(obstacle, "remedy"));
	return sd_bus_reply_method_return(call, NULL);
}

static int call_apply(sd_bus_message *call, void *object, sd_bus_error *error)
{
	const struct p2p_engine *engine = daemon_of(call)->engine;

	if (engine->frozen)
		return sd_bus_error_set(error, P2P_BUS_ERROR_POLICY, engine->config_error.text);
	if (engine->settings.audit)
		return sd_bus_error_set(error, P2P_BUS_ERROR_AUDIT, P2P_AUDIT_REFUSAL);
	return reply_after_pass(call, P2P_INTENT_APPLY, error);
}

static int call_restore(sd_bus_message *call, void *object, sd_bus_error *error)
{
	return reply_after_pass(call, P2P_INTENT_RESTORE, error);
}

static int call_reload(sd_bus_message *call, void *object, sd_bus_error *error)
{
	struct daemon *d = daemon_of(call);
	int r = daemon_reload(d);

	if (r == 0 && d->engine->config_error.code)
		return sd_bus_error_set(error, P2P_BUS_ERROR_POLICY, d->engine->config_error.text);
	return r ?: sd_bus_reply_method_return(call, NULL);
}

/* A method without SD_BUS_VTABLE_UNPRIVILEGED is root's, here as in the bus policy. */
static const sd_bus_vtable manager_vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_PROPERTY("State", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Summary", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Mode", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Repairs", "t", get_count, 0, CHANGES),
	SD_BUS_PROPERTY("Findings", "aa{sv}", get_list, 0, CHANGES),
	SD_BUS_PROPERTY("Pairs", "aa{sv}", get_list, 0, CHANGES),
	SD_BUS_PROPERTY("Version", "s", get_version, 0, SD_BUS_VTABLE_PROPERTY_CONST),
	SD_BUS_METHOD_WITH_NAMES("Report", "", "", "s", SD_BUS_PARAM(report), call_report,
				 SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD("Apply", "", "", call_apply, 0),
	SD_BUS_METHOD("Restore", "", "", call_restore, 0),
	SD_BUS_METHOD("Reload", "", "", call_reload, 0),
	SD_BUS_SIGNAL_WITH_NAMES("Drift", "sqqs",
				 SD_BUS_PARAM(address) SD_BUS_PARAM(found) SD_BUS_PARAM(wanted)
					 SD_BUS_PARAM(trigger),
				 0),
	SD_BUS_VTABLE_END,
};

static const sd_bus_vtable port_vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_PROPERTY("Address", "s", get_string, 0, SD_BUS_VTABLE_PROPERTY_CONST),
	SD_BUS_PROPERTY("Id", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Type", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("AcsControl", "x", get_number, 0, CHANGES),
	SD_BUS_PROPERTY("Redirects", "b", get_bool, 0, CHANGES),
	SD_BUS_PROPERTY("Rule", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Held", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Repairs", "t", get_count, 0, CHANGES),
	SD_BUS_VTABLE_END,
};

static const sd_bus_vtable peer_vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_PROPERTY("Address", "s", get_string, 0, SD_BUS_VTABLE_PROPERTY_CONST),
	SD_BUS_PROPERTY("Id", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Label", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Name", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Class", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Driver", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("Vfio", "b", get_bool, 0, CHANGES),
	SD_BUS_PROPERTY("NumaNode", "x", get_number, 0, CHANGES),
	SD_BUS_PROPERTY("Iommu", "s", get_string, 0, CHANGES),
	SD_BUS_PROPERTY("BarIndex", "x", get_number, 0, CHANGES),
	SD_BUS_PROPERTY("BarBytes", "x", get_number, 0, CHANGES),
	SD_BUS_PROPERTY("BarMaxBytes", "x", get_number, 0, CHANGES),
	SD_BUS_PROPERTY("LinkGeneration", "x", get_number, 0, CHANGES),
	SD_BUS_PROPERTY("LinkWidth", "x", get_number, 0, CHANGES),
	SD_BUS_PROPERTY("LinkMaxGeneration", "x", get_number, 0, CHANGES),
	SD_BUS_PROPERTY("LinkMaxWidth", "x", get_number, 0, CHANGES),
	SD_BUS_VTABLE_END,
};

static const struct kind kinds[] = {
	{ P2P_BUS_PATH "/port", "io.p2pd1.Port", "ports", port_vtable },
	{ P2P_BUS_PATH "/peer", "io.p2pd1.Peer", "peers", peer_vtable },
};

/* /io/p2pd1/port/0000_02_00_0 */
static struct p2p_label path_of(const struct kind *kind, json_object *item)
{
	struct p2p_label path = p2p_label("%s/%s", kind->prefix, p2p_get_string(item, "address"));

	for (char *at = path.text; (at = strpbrk(at, ":."));)
		*at = '_';
	return path;
}

static int find_object(sd_bus *bus, const char *path, const char *interface, void *userdata,
		       void **ret_object, sd_bus_error *error)
{
	json_object *report = ((struct daemon *)userdata)->pass->report;

	if (streq(interface, P2P_BUS_MANAGER)) {
		*ret_object = report;
		return streq(path, P2P_BUS_PATH);
	}

	const struct kind *kind = &kinds[!streq(interface, kinds[0].interface)];
	EACH_JSON(item, p2p_get(report, kind->list))
		if (streq(path, path_of(kind, item).text)) {
			*ret_object = item;
			return 1;
		}
	return 0;
}

static int list_objects(sd_bus *bus, const char *prefix, void *userdata, char ***ret_paths,
			sd_bus_error *error)
{
	json_object *report = ((struct daemon *)userdata)->pass->report;
	size_t count = 0, most = p2p_get_length(p2p_get(report, "ports")) +
				 p2p_get_length(p2p_get(report, "peers"));
	char **paths = calloc(most + 1, sizeof(*paths));

	if (!paths)
		return -ENOMEM;
	for (size_t i = 0; i < ELEMENTS(kinds); i++)
		EACH_JSON(item, p2p_get(report, kinds[i].list))
			count += (paths[count] = strdup(path_of(&kinds[i], item).text)) != NULL;
	*ret_paths = paths;
	return 0;
}

int bus_add_objects(struct daemon *d)
{
	int r = sd_bus_add_fallback_vtable(d->bus, NULL, P2P_BUS_PATH, P2P_BUS_MANAGER,
					   manager_vtable, find_object, d);

	for (size_t i = 0; r >= 0 && i < ELEMENTS(kinds); i++)
		r = sd_bus_add_fallback_vtable(d->bus, NULL, kinds[i].prefix, kinds[i].interface,
					       kinds[i].vtable, find_object, d);
	if (r >= 0)
		r = sd_bus_add_node_enumerator(d->bus, NULL, P2P_BUS_PATH, list_objects, d);
	return r < 0 ? r : sd_bus_add_object_manager(d->bus, NULL, P2P_BUS_PATH);
}

static void announce_changes(sd_bus *bus, const char *path, const char *interface,
			     const sd_bus_vtable *vtable, json_object *old, json_object *new)
{
	char *changed[ELEMENTS(peer_vtable)] = {};
	size_t count = 0;

	for (; vtable->type != _SD_BUS_VTABLE_END; vtable++)
		if (vtable->type == _SD_BUS_VTABLE_PROPERTY && vtable->flags & CHANGES &&
		    !json_object_equal(member_of(old, vtable->x.property.member),
				       member_of(new, vtable->x.property.member)))
			changed[count++] = (char *)vtable->x.property.member;
	if (count)
		sd_bus_emit_properties_changed_strv(bus, path, interface, changed);
}

static void announce_kind(sd_bus *bus, const struct kind *kind, json_object *old_list,
			  json_object *new_list)
{
	EACH_JSON(old, old_list)
		if (!p2p_get_where(new_list, "address", p2p_get_string(old, "address")))
			sd_bus_emit_interfaces_removed(bus, path_of(kind, old).text,
						       kind->interface, NULL);
	EACH_JSON(new, new_list) {
		json_object *old =
			p2p_get_where(old_list, "address", p2p_get_string(new, "address"));

		if (old)
			announce_changes(bus, path_of(kind, new).text, kind->interface,
					 kind->vtable, old, new);
		else
			sd_bus_emit_object_added(bus, path_of(kind, new).text);
	}
}

void bus_announce(struct daemon *d, json_object *old_report, enum trigger trigger)
{
	json_object *report = d->pass->report;

	if (!d->has_name || bus_is_congested(d->bus))
		return;
	EACH(step, d->pass->inspection.plan)
		if (step->repair)
			sd_bus_emit_signal(d->bus, P2P_BUS_PATH, P2P_BUS_MANAGER, "Drift", "sqqs",
					   step->port->label, step->found, step->result,
					   trigger_names[trigger]);
	for (size_t i = 0; i < ELEMENTS(kinds); i++)
		announce_kind(d->bus, &kinds[i], p2p_get(old_report, kinds[i].list),
			      p2p_get(report, kinds[i].list));
	announce_changes(d->bus, P2P_BUS_PATH, P2P_BUS_MANAGER, manager_vtable, old_report, report);
}
