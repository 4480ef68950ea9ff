/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "bus-objects.h"
#include "bus-properties.h"
#include "requests.h"

/* The system bus disconnects whoever sends it a message of more than 32 MiB. */
#define MOST_REPORT_BYTES (31 * MIB)

#define PORT_PREFIX P2P_BUS_PATH "/port"
#define PEER_PREFIX P2P_BUS_PATH "/peer"

/* One interface. It is the user data of its slot on the bus. */
struct interface {
	struct manager *manager;
	const char *name;
	const char *path; /* the manager's, or the prefix of the devices' */
	struct properties properties;
	const sd_bus_vtable *vtable;

	/* The object at this index in a report, with its address; NULL past the last. */
	const void *(*device_at)(const struct p2p_report *report, size_t index,
				 const char **ret_address);
};

struct bus_objects {
	struct interface manager;
	struct interface devices[2];
};

static const struct p2p_report *latest_report(const struct interface *interface)
{
	return &interface->manager->pass->diagnosis.report;
}

/* Handlers are given the object, which is part of the report, so the rest comes from the slot. */
static const struct interface *current_interface(sd_bus *connection)
{
	return sd_bus_slot_get_userdata(sd_bus_get_current_slot(connection));
}

static struct manager *manager_of(sd_bus_message *call)
{
	return current_interface(sd_bus_message_get_bus(call))->manager;
}

static int get_property(sd_bus *connection, const char *path, const char *interface,
			const char *name, sd_bus_message *reply, void *object, sd_bus_error *error)
{
	EACH(property, current_interface(connection)->properties)
		if (streq(property->member->property, name))
			return property_append(reply, property, object);
	return -ENOENT;
}

static int get_version(sd_bus *connection, const char *path, const char *interface,
		       const char *name, sd_bus_message *reply, void *object, sd_bus_error *error)
{
	return sd_bus_message_append(reply, "s", VERSION_STRING);
}

static int call_report(sd_bus_message *call, void *object, sd_bus_error *error)
{
	const struct manager *manager = manager_of(call);

	if (manager->report_bytes > MOST_REPORT_BYTES)
		return sd_bus_error_set(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
					"The report is too large for the bus. Read " P2P_RUN
					"/status.json.");
	return sd_bus_reply_method_return(call, "s", manager->report_json);
}

static int pass_and_reply(sd_bus_message *call, enum p2p_intent intent, sd_bus_error *error)
{
	struct manager *manager = manager_of(call);

	int r = request_pass(manager, intent, call, error);
	if (r < 0)
		return r;

	const struct p2p_report *report = &manager->pass->diagnosis.report;
	const struct p2p_report_finding *obstacle =
		p2p_request_obstacle(report, report->findings, intent);
	if (obstacle)
		return sd_bus_error_setf(error, P2P_BUS_ERROR_FAILED, "%s: %s. %s",
					 obstacle->device ?: "", obstacle->summary,
					 obstacle->remedy);
	return sd_bus_reply_method_return(call, NULL);
}

static int call_apply(sd_bus_message *call, void *object, sd_bus_error *error)
{
	return pass_and_reply(call, P2P_INTENT_APPLY, error);
}

static int call_restore(sd_bus_message *call, void *object, sd_bus_error *error)
{
	return pass_and_reply(call, P2P_INTENT_RESTORE, error);
}

static int call_reload(sd_bus_message *call, void *object, sd_bus_error *error)
{
	int r = request_reload(manager_of(call), error);

	return r < 0 ? r : sd_bus_reply_method_return(call, NULL);
}

/* A method without SD_BUS_VTABLE_UNPRIVILEGED is root's, here as in the bus policy. */
static const sd_bus_vtable manager_members[] = {
	SD_BUS_PROPERTY("Version", "s", get_version, 0, SD_BUS_VTABLE_PROPERTY_CONST),
	SD_BUS_METHOD_WITH_NAMES("Report", "", "", "s", SD_BUS_PARAM(report), call_report,
				 SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD("Apply", "", "", call_apply, 0),
	SD_BUS_METHOD("Restore", "", "", call_restore, 0),
	SD_BUS_METHOD_WITH_NAMES("ApplyDevices", "as", SD_BUS_PARAM(devices), "", "", call_apply,
				 0),
	SD_BUS_METHOD_WITH_NAMES("RestoreDevices", "as", SD_BUS_PARAM(devices), "", "",
				 call_restore, 0),
	SD_BUS_METHOD("Reload", "", "", call_reload, 0),
	SD_BUS_SIGNAL_WITH_NAMES("Drift", "sqqs",
				 SD_BUS_PARAM(address) SD_BUS_PARAM(found) SD_BUS_PARAM(wanted)
					 SD_BUS_PARAM(trigger),
				 0),
};

/* Gives the interface the fields' properties, and these other members. */
static void describe(struct interface *interface, const struct p2p_field *fields,
		     const sd_bus_vtable *others, size_t other_count)
{
	struct p2p_arena *arena = &interface->manager->arena;

	interface->properties = properties_of(arena, fields);

	sd_bus_vtable *next =
		p2p_alloc(arena, interface->properties.count + other_count + 2, sizeof(*next));
	if (!next)
		return;
	interface->vtable = next;
	*next++ = (sd_bus_vtable)SD_BUS_VTABLE_START(0);
	EACH(property, interface->properties) {
		const char *name = property->member->property;
		/* The address is part of an object's path. */
		uint64_t flags = streq(name, "Address") ? SD_BUS_VTABLE_PROPERTY_CONST
							: SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE;

		*next++ = (sd_bus_vtable)SD_BUS_PROPERTY(name, property_signature(property),
							 get_property, 0, flags);
	}
	for (size_t i = 0; i < other_count; i++)
		*next++ = others[i];
	*next = (sd_bus_vtable)SD_BUS_VTABLE_END;
}

static const void *port_at(const struct p2p_report *report, size_t index, const char **ret_address)
{
	if (index >= report->ports.count)
		return NULL;
	*ret_address = report->ports.items[index].address;
	return &report->ports.items[index];
}

static const void *peer_at(const struct p2p_report *report, size_t index, const char **ret_address)
{
	if (index >= report->peers.count)
		return NULL;
	*ret_address = report->peers.items[index].address;
	return &report->peers.items[index];
}

struct bus_objects *bus_objects_new(struct manager *manager)
{
	struct bus_objects *objects = p2p_alloc(&manager->arena, 1, sizeof(*objects));

	if (!objects)
		return NULL;
	*objects = (struct bus_objects){
		.manager = { manager, P2P_BUS_MANAGER, P2P_BUS_PATH },
		.devices[0] = { manager, "io.p2pd1.Port", PORT_PREFIX, .device_at = port_at },
		.devices[1] = { manager, "io.p2pd1.Peer", PEER_PREFIX, .device_at = peer_at },
	};
	describe(&objects->manager, p2p_report_fields, manager_members, ELEMENTS(manager_members));
	describe(&objects->devices[0], p2p_port_fields, NULL, 0);
	describe(&objects->devices[1], p2p_peer_fields, NULL, 0);
	return manager->arena.failed ? NULL : objects;
}

/* /io/p2pd1/port/0000_02_00_0 */
static struct p2p_label path_of(const struct interface *interface, const char *address)
{
	struct p2p_label path = p2p_label("%s/%s", interface->path, address);

	for (char *at = path.text; (at = strpbrk(at, ":."));)
		*at = '_';
	return path;
}

static const void *find_by_address(const struct interface *interface,
				   const struct p2p_report *report, const char *wanted)
{
	const char *address;
	const void *object;

	for (size_t i = 0; (object = interface->device_at(report, i, &address)); i++)
		if (streq(address, wanted))
			return object;
	return NULL;
}

static int find_manager(sd_bus *connection, const char *path, const char *name, void *userdata,
			void **ret_object, sd_bus_error *error)
{
	*ret_object = (void *)latest_report(userdata);
	return streq(path, P2P_BUS_PATH);
}

static int find_device(sd_bus *connection, const char *path, const char *name, void *userdata,
		       void **ret_object, sd_bus_error *error)
{
	const struct interface *interface = userdata;
	const char *address;
	const void *object;

	for (size_t i = 0; (object = interface->device_at(latest_report(interface), i, &address));
	     i++)
		if (streq(path, path_of(interface, address).text)) {
			*ret_object = (void *)object;
			return 1;
		}
	return 0;
}

static int list_devices(sd_bus *connection, const char *prefix, void *userdata, char ***ret_paths,
			sd_bus_error *error)
{
	const struct bus_objects *objects = userdata;
	const struct p2p_report *report = latest_report(&objects->manager);
	char **paths = calloc(report->ports.count + report->peers.count + 1, sizeof(*paths));
	const char *address;
	size_t count = 0;

	if (!paths)
		return -ENOMEM;
	for (size_t kind = 0; kind < ELEMENTS(objects->devices); kind++) {
		const struct interface *interface = &objects->devices[kind];

		for (size_t i = 0; interface->device_at(report, i, &address); i++) {
			paths[count] = strdup(path_of(interface, address).text);
			if (paths[count])
				count++;
		}
	}
	*ret_paths = paths;
	return 0;
}

static int attach(sd_bus *connection, struct interface *interface, sd_bus_object_find_t find)
{
	return sd_bus_add_fallback_vtable(connection, NULL, interface->path, interface->name,
					  interface->vtable, find, interface);
}

int bus_objects_attach(struct bus_objects *objects, sd_bus *connection)
{
	int r = attach(connection, &objects->manager, find_manager);
	if (r < 0)
		return r;
	for (size_t kind = 0; kind < ELEMENTS(objects->devices); kind++) {
		r = attach(connection, &objects->devices[kind], find_device);
		if (r < 0)
			return r;
	}
	r = sd_bus_add_node_enumerator(connection, NULL, P2P_BUS_PATH, list_devices, objects);
	if (r < 0)
		return r;
	return sd_bus_add_object_manager(connection, NULL, P2P_BUS_PATH);
}

static void announce_properties(sd_bus *connection, const struct interface *interface,
				const char *path, const void *old, const void *new)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_strings changed = {};

	EACH(property, interface->properties)
		if (!property_equal(property, old, new))
			P2P_APPEND(&scratch, changed, property->member->property);
	if (!changed.count)
		return;
	P2P_APPEND(&scratch, changed, NULL);
	if (!scratch.failed)
		sd_bus_emit_properties_changed_strv(connection, path, interface->name,
						    (char **)changed.items);
}

static void announce_devices(sd_bus *connection, const struct interface *interface,
			     const struct p2p_report *old_report)
{
	const struct p2p_report *report = latest_report(interface);
	const char *address;
	const void *new;

	for (size_t i = 0; interface->device_at(old_report, i, &address); i++)
		if (!find_by_address(interface, report, address))
			sd_bus_emit_interfaces_removed(connection, path_of(interface, address).text,
						       interface->name, NULL);
	for (size_t i = 0; (new = interface->device_at(report, i, &address)); i++) {
		const void *old = find_by_address(interface, old_report, address);

		if (old)
			announce_properties(connection, interface, path_of(interface, address).text,
					    old, new);
		else
			sd_bus_emit_object_added(connection, path_of(interface, address).text);
	}
}

void bus_announce_repairs(sd_bus *connection, struct p2p_outcomes outcomes, enum cause cause)
{
	EACH(outcome, outcomes)
		if (outcome->repair)
			sd_bus_emit_signal(connection, P2P_BUS_PATH, P2P_BUS_MANAGER, "Drift",
					   "sqqs", outcome->planned->port->label, outcome->found,
					   outcome->result, cause_name(cause));
}

void bus_objects_announce(const struct bus_objects *objects, sd_bus *connection,
			  const struct p2p_report *old)
{
	const struct interface *manager = &objects->manager;

	for (size_t kind = 0; kind < ELEMENTS(objects->devices); kind++)
		announce_devices(connection, &objects->devices[kind], old);
	announce_properties(connection, manager, P2P_BUS_PATH, old, latest_report(manager));
}
