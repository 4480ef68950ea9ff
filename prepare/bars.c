/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "bars.h"
#include "hold.h"
#include "model/tree.h"
#include "rebar.h"

#define ALIGNMENT_PATH "/sys/bus/pci/resource_alignment"

/* A bridge's window is a multiple of this. */
#define WINDOW_UNIT MIB

/* One try at giving the cards their new sizes, or their old ones. */
struct attempt {
	struct machine *m;
	const struct p2p_resize *job;
	const char *alignment; /* the owner's */
	bool grows;
	struct p2p_error *err;
};

static uint64_t target_bytes(const struct attempt *a, const struct p2p_resize_endpoint *endpoint)
{
	return a->grows ? endpoint->new_bytes : endpoint->old_bytes;
}

const struct p2p_device *bars_find_endpoint(struct machine *m,
					    const struct p2p_resize_endpoint *endpoint)
{
	EACH(dev, m->now.snap->devices)
		if (dev->fn->vendor == endpoint->vendor && dev->fn->device == endpoint->device &&
		    streq(p2p_device_path(&m->arena, dev), endpoint->path))
			return dev;
	return NULL;
}

/* Fails unless a driver could use it. */
static int check_endpoint(struct machine *m, const struct p2p_resize_endpoint *endpoint,
			  struct p2p_error *err)
{
	const struct p2p_device *dev = bars_find_endpoint(m, endpoint);

	if (!dev)
		return p2p_fail(err, -ENODEV, "%s has not come back", endpoint->label);
	for (unsigned i = 0; i < P2P_BARS; i++) {
		const struct p2p_bar *bar = &dev->fn->bar[i];
		const struct p2p_bar_register *reg = &dev->fn->regs.bar[i];

		if (!(endpoint->bars & 1U << i))
			continue;
		if (bar->assigned != P2P_YES ||
		    (reg->bytes && (reg->bytes != bar->bytes || !reg->address)))
			return p2p_fail(err, -ENOSPC, "BAR %u of %s got no address", i, dev->label);
	}
	return 0;
}

static int read_back(const struct attempt *a)
{
	EACH(endpoint, a->job->endpoints) {
		int r = check_endpoint(a->m, endpoint, a->err);
		if (r < 0)
			return r;

		const struct p2p_device *dev = bars_find_endpoint(a->m, endpoint);
		if (dev && endpoint->changes &&
		    dev->fn->bar[endpoint->index].bytes != target_bytes(a, endpoint))
			return p2p_fail(a->err, -ENOSPC, "the kernel has not resized BAR %u of %s",
					endpoint->index, dev->label);
	}
	return 0;
}

/*
 * This is enough for a card that is alone below its root port, and works under lockdown. Where it
 * fails, it loses nothing, and still ends the firmware's console, whose memory is about to move.
 */
static int resize_in_place(const struct attempt *a)
{
	EACH(endpoint, a->job->endpoints) {
		const struct p2p_device *dev = bars_find_endpoint(a->m, endpoint);
		uint64_t bytes = target_bytes(a, endpoint);

		if (dev && bytes && (endpoint->changes || dev->fn->boot_vga))
			machine_write_function(a->m, dev->label,
					       p2p_label("resource%u_resize", endpoint->index).text,
					       p2p_label("%u", rebar_size_code(bytes)).text,
					       a->err);
	}

	int r = machine_look(a->m, a->err);
	return r < 0 ? r : read_back(a);
}

static int set_sizes(const struct attempt *a)
{
	const struct p2p_device *port = p2p_snapshot_find_label(a->m->now.snap, a->job->root_port);

	/* A new size spoils the BAR's address, which only enumerating makes good. */
	int r = port ? machine_check_driverless(a->m, port, a->err) : 0;
	if (r < 0)
		return r;
	EACH(endpoint, a->job->endpoints) {
		const struct p2p_device *dev = bars_find_endpoint(a->m, endpoint);
		uint64_t bytes = target_bytes(a, endpoint);

		if (!dev || !endpoint->changes || dev->fn->regs.bar[endpoint->index].bytes == bytes)
			continue;
		r = rebar_set_size(&a->m->engine->root, dev->fn, endpoint->index, bytes, a->err);
		if (r < 0)
			return r;
	}
	return 0;
}

static int rescan(const struct attempt *a, const char *alignment)
{
	int r = machine_write(a->m, ALIGNMENT_PATH, alignment, a->err);

	return r < 0 ? r : machine_rescan(a->m, a->job->root_port, a->err);
}

/* The kernel sizes a bridge's windows only while it has none, so the root port goes too. */
static int enumerate_root_port(const struct attempt *a, const char *alignment)
{
	const struct p2p_device *port = p2p_snapshot_find_label(a->m->now.snap, a->job->root_port);

	int r = port ? machine_remove(a->m, port, a->err) : 0;
	return r < 0 ? r : rescan(a, alignment);
}

/* The bridges keep the windows that they have, and get those that they lack. */
static int enumerate_endpoints(const struct attempt *a, const char *alignment)
{
	EACH(endpoint, a->job->endpoints) {
		const struct p2p_device *dev = bars_find_endpoint(a->m, endpoint);

		int r = dev ? machine_remove(a->m, dev, a->err) : 0;
		if (r < 0)
			return r;
	}
	return rescan(a, alignment);
}

static int resize_plainly(const struct attempt *a)
{
	int r = set_sizes(a);

	if (r == 0)
		r = enumerate_root_port(a, a->alignment);
	return r < 0 ? r : read_back(a);
}

static void add_padding(struct p2p_arena *arena, struct p2p_strings *entries,
			const struct p2p_resize_endpoint *endpoint, uint64_t bytes)
{
	const char *entry = p2p_format(arena, "%d@pci:%04x:%04x", __builtin_ctzll(bytes),
				       endpoint->vendor, endpoint->device);

	if (!p2p_strings_have(*entries, entry))
		P2P_APPEND(arena, *entries, entry);
}

/* Has each BAR of a GPU count as large as its aperture. */
static const char *pad_apertures(const struct attempt *a)
{
	struct p2p_strings entries = {};

	EACH(endpoint, a->job->endpoints)
		if (target_bytes(a, endpoint))
			add_padding(&a->m->arena, &entries, endpoint, target_bytes(a, endpoint));
	return p2p_join(&a->m->arena, entries, ";");
}

/* Has each BAR count as large as the largest that holds registers. NULL if those leave no gap. */
static const char *pad_registers(const struct attempt *a)
{
	struct p2p_strings entries = {};
	uint64_t largest = 0;

	EACH(endpoint, a->job->endpoints)
		largest = MAX(largest, endpoint->register_bytes);
	if (largest <= WINDOW_UNIT)
		return NULL;
	EACH(endpoint, a->job->endpoints)
		add_padding(&a->m->arena, &entries, endpoint, largest);
	return p2p_join(&a->m->arena, entries, ";");
}

/*
 * For a kernel that leaves no room for the gap between two cards; see model/kernel.h. Padded BARs
 * have no gaps, and their windows stay once the padding has gone. The padded apertures make the
 * prefetchable windows, and leave no room for the others, which the next pass makes.
 */
static int resize_with_padding(const struct attempt *a)
{
	const char *registers = pad_registers(a);

	int r = set_sizes(a);
	if (r == 0)
		r = enumerate_root_port(a, pad_apertures(a));
	if (r == 0 && registers)
		r = enumerate_endpoints(a, registers);
	if (r == 0)
		r = enumerate_endpoints(a, a->alignment);
	return r < 0 ? r : read_back(a);
}

static int resize_by_enumerating(const struct attempt *a)
{
	int r = resize_plainly(a);

	return r == -ENOSPC ? resize_with_padding(a) : r;
}

static int finish(struct machine *m, struct p2p_error *err)
{
	int r = hold_end(&m->engine->root, HOLD_FOR_RESIZE, err);

	return r < 0 ? r : work_save(&m->engine->root, NULL, err);
}

/* amdgpu hangs on a card that lacks a BAR. A name that no driver has keeps all of them off. */
static int block_unusable(struct machine *m, const struct p2p_resize *job,
			  struct p2p_strings *unusable, struct p2p_error *err)
{
	EACH(endpoint, job->endpoints) {
		const struct p2p_device *dev = bars_find_endpoint(m, endpoint);

		if (check_endpoint(m, endpoint, err) == 0)
			continue;
		P2P_APPEND(&m->arena, *unusable, endpoint->label);

		int r = dev ? machine_write_function(m, dev->label, "driver_override", "none", err)
			    : 0;
		if (r < 0)
			return r;
	}
	return 0;
}

int bars_roll_back(struct machine *m, const struct work *work, struct p2p_error *err)
{
	const struct attempt a = { m, work->resize, work->alignment ?: "", .err = err };
	struct p2p_strings unusable = {};

	/* Only what is read back afterwards counts, so failures here are not looked at. */
	if (machine_look(m, err) == 0 && m->facts->host.lockdown)
		resize_in_place(&a);
	else if (rescan(&a, a.alignment) == 0 && resize_by_enumerating(&a) < 0)
		rescan(&a, a.alignment);

	int r = machine_look(m, err);
	if (r == 0)
		r = block_unusable(m, a.job, &unusable, err);
	if (r == 0)
		r = finish(m, err);
	if (r < 0 || !unusable.count)
		return r;
	return p2p_fail(err, -ENOSPC,
			"a BAR is missing even at the old sizes, so no driver will bind to %s",
			p2p_join_as_list(&m->arena, unusable));
}

static int begin(struct machine *m, struct work *work, struct p2p_error *err)
{
	const struct p2p_root *root = &m->engine->root;
	struct p2p_strings modules = {};
	char text[4096];

	work->alignment = p2p_format(&m->arena, "%s",
				     p2p_root_read(root, ALIGNMENT_PATH, text, sizeof(text)) ?: "");
	p2p_resize_add_modules(&m->arena, work->resize, &modules);
	if (m->arena.failed)
		return p2p_fail_memory(err);

	int r = work_save(root, work, err);
	if (r < 0)
		return r;
	r = hold_begin(root, HOLD_FOR_RESIZE, modules, err);
	if (r < 0)
		work_save(root, NULL, &(struct p2p_error){});
	return r;
}

int bars_grow(struct machine *m, const struct p2p_resize *job, struct p2p_error *err)
{
	struct work work = { .resize = job };
	struct p2p_error cause, rest;

	int r = begin(m, &work, err);
	if (r < 0)
		return r;

	const struct attempt a = { m, job, work.alignment, .grows = true, &cause };
	r = resize_in_place(&a);
	if (r < 0 && !m->facts->host.lockdown)
		r = resize_by_enumerating(&a);
	if (r == 0)
		return finish(m, err);
	if (bars_roll_back(m, &work, &rest) < 0)
		return p2p_fail(err, r, "%s; %s", cause.text, rest.text);
	return p2p_fail(err, r, "%s; the cards are usable, and were set back to their old sizes",
			cause.text);
}
