/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "machine.h"
#include "model/tree.h"
#include "source/attributes.h"

void machine_done(struct machine *m)
{
	p2p_facts_free(m->facts);
	p2p_arena_done(&m->arena);
	p2p_engine_free(m->engine);
}

int machine_look(struct machine *m, struct p2p_error *err)
{
	AUTO(p2p_facts_freep) struct p2p_facts *facts = NULL;

	int r = p2p_engine_read_everything(m->engine, &facts, err);
	if (r < 0)
		return r;
	r = p2p_engine_prepare_inputs(m->engine, &m->arena, facts, &m->now, err);
	if (r < 0)
		return r;
	p2p_facts_free(m->facts);
	m->facts = STEAL(facts);
	return 0;
}

int machine_write(struct machine *m, const char *path, const char *text, struct p2p_error *err)
{
	AUTO(closep) int fd = p2p_root_open(&m->engine->root, path, O_WRONLY | O_TRUNC);
	const char *line = p2p_format(&m->arena, "%s\n", text);

	if (m->arena.failed)
		return p2p_fail_memory(err);
	if (fd < 0)
		return p2p_fail(err, fd, "%s: %s", path, strerror(-fd));
	if (write(fd, line, strlen(line)) < 0)
		return p2p_fail(err, -errno, "%s: %m", path);
	return 0;
}

int machine_write_function(struct machine *m, const char *address, const char *file,
			   const char *text, struct p2p_error *err)
{
	return machine_write(m, p2p_format(&m->arena, P2P_SYSFS_DEVICES "/%s/%s", address, file),
			     text, err);
}

int machine_check_driverless(const struct machine *m, const struct p2p_device *dev,
			     struct p2p_error *err)
{
	EACH(below, m->now.snap->devices)
		if (below->fn->driver && !p2p_function_is_bridge(below->fn) &&
		    p2p_device_leads_to(dev, below))
			return p2p_fail(err, -EBUSY, "%s has got a driver meanwhile", below->label);
	return 0;
}

int machine_remove(struct machine *m, const struct p2p_device *dev, struct p2p_error *err)
{
	int r = machine_check_driverless(m, dev, err);

	return r < 0 ? r : machine_write_function(m, dev->label, "remove", "1", err);
}

int machine_rescan(struct machine *m, const char *address, struct p2p_error *err)
{
	int bus_length = (int)(strlen(address) - strlen(":00.0"));

	int r = machine_write(
		m, p2p_format(&m->arena, "/sys/class/pci_bus/%.*s/rescan", bus_length, address),
		"1", err);
	if (r < 0)
		return r;
	return machine_look(m, err);
}
