/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/facts.h"

const char *const p2p_iommu_names[] = { "unknown", "passthrough", "translated", "off", NULL };
const char *const p2p_power_names[] = { "unknown", "auto", "on", NULL };

struct p2p_facts *p2p_facts_new(struct p2p_source source)
{
	struct p2p_facts *facts = calloc(1, sizeof(*facts));

	if (facts)
		facts->source = source;
	return facts;
}

void p2p_facts_free(struct p2p_facts *facts)
{
	if (!facts)
		return;
	p2p_arena_done(&facts->arena);
	free(facts);
}

struct p2p_function *p2p_facts_add(struct p2p_facts *facts, p2p_address address)
{
	struct p2p_function *fn = p2p_alloc(&facts->arena, 1, sizeof(*fn));

	if (!fn)
		return NULL;
	fn->address = address;
	memccpy(fn->label, p2p_address_label(address).text, '\0', sizeof(fn->label) - 1);

	struct p2p_function **slot = P2P_PUSH(&facts->arena, facts->functions);
	if (!slot)
		return NULL;
	*slot = fn;
	return fn;
}

static int function_compare(const void *a, const void *b)
{
	const struct p2p_function *const *x = a, *const *y = b;

	return COMPARE((*x)->address, (*y)->address);
}

void p2p_facts_sort(struct p2p_facts *facts)
{
	if (facts->functions.count)
		qsort(facts->functions.items, facts->functions.count, sizeof(struct p2p_function *),
		      function_compare);
}

size_t p2p_facts_position(const struct p2p_facts *facts, p2p_address address)
{
	size_t low = 0, high = facts->functions.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (facts->functions.items[middle]->address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct p2p_function *p2p_facts_find(const struct p2p_facts *facts, p2p_address address)
{
	size_t index = p2p_facts_position(facts, address);

	if (index == facts->functions.count || facts->functions.items[index]->address != address)
		return NULL;
	return facts->functions.items[index];
}

struct p2p_function *p2p_facts_edit(struct p2p_facts *facts, p2p_address address)
{
	return (struct p2p_function *)p2p_facts_find(facts, address);
}

struct p2p_facts *p2p_facts_fork(const struct p2p_facts *earlier)
{
	AUTO(p2p_facts_freep) struct p2p_facts *fork = p2p_facts_new(earlier->source);

	if (!fork)
		return NULL;
	fork->incomplete = earlier->incomplete;
	fork->host = earlier->host;
	fork->fixed = earlier->fixed;
	EACH(fn, earlier->functions)
		P2P_APPEND(&fork->arena, fork->functions, *fn);
	EACH(logged, earlier->log)
		P2P_APPEND(&fork->arena, fork->log, *logged);
	return fork->arena.failed ? NULL : STEAL(fork);
}

struct p2p_function *p2p_facts_amend(struct p2p_facts *fork, p2p_address address)
{
	const struct p2p_function *shared = p2p_facts_find(fork, address);

	if (!shared)
		return NULL;

	struct p2p_function *copy = p2p_alloc(&fork->arena, 1, sizeof(*copy));
	if (!copy)
		return NULL;
	*copy = *shared;
	fork->functions.items[p2p_facts_position(fork, address)] = copy;
	return copy;
}

struct p2p_logged *p2p_facts_edit_log(struct p2p_facts *facts, p2p_address address)
{
	EACH(logged, facts->log)
		if (logged->address == address)
			return logged;

	struct p2p_logged *added = P2P_PUSH(&facts->arena, facts->log);
	if (added)
		added->address = address;
	return added;
}

struct p2p_logged p2p_facts_logged(const struct p2p_facts *facts, p2p_address address)
{
	EACH(logged, facts->log)
		if (logged->address == address)
			return *logged;
	return (struct p2p_logged){};
}

/*
 * Variant drivers are spelled mlx5_vfio_pci and the like. pci-stub parks a device; pciback is
 * Xen's.
 */
static bool driver_is_for_guests(const char *driver)
{
	return driver &&
	       (strstr(driver, "vfio") || streq(driver, "pci-stub") || strstr(driver, "pciback"));
}

bool p2p_function_is_guest(const struct p2p_function *fn)
{
	return fn->vfio_device || fn->mediated || fn->reserved_at_boot ||
	       driver_is_for_guests(fn->driver) || driver_is_for_guests(fn->driver_override);
}

enum p2p_nvml_status p2p_nvml_status_between(const struct p2p_function *a,
					     const struct p2p_function *b)
{
	/* A GPU that was bound again has no answers, which voids its peers' too. */
	if (!b->nvml.count)
		return P2P_NVML_UNKNOWN;
	EACH(answer, a->nvml)
		if (streq(answer->peer, b->label))
			return answer->status;
	return P2P_NVML_UNKNOWN;
}

struct p2p_label p2p_function_id(const struct p2p_function *fn)
{
	return p2p_label("%04x:%04x", fn->vendor, fn->device);
}
