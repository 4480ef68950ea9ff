/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "compare/traits.h"
#include "check/advisory.h"
#include "cmdline/scrub.h"
#include "model/link.h"

const struct p2p_aspect_names p2p_aspects[] = {
	[P2P_ASPECT_BIOS] = { "firmware.version", "BIOS", "" },
	[P2P_ASPECT_ABOVE_4G] = { "firmware.above-4g", "Above 4G Decoding", "" },
	[P2P_ASPECT_KERNEL] = { "kernel.version", "kernel", "" },
	[P2P_ASPECT_CMDLINE] = { "kernel.cmdline", "kernel command line", "" },
	[P2P_ASPECT_LOCKDOWN] = { "kernel.lockdown", "lockdown", "" },
	[P2P_ASPECT_NVIDIA] = { "nvidia.version", "NVIDIA driver", "" },
	[P2P_ASPECT_NVIDIA_OPEN] = { "nvidia.open", "NVIDIA's open module", "" },
	[P2P_ASPECT_AMDGPU] = { "amdgpu.version", "amdgpu driver", "" },
	[P2P_ASPECT_AMDGPU_P2P] = { "amdgpu.p2p", "amdgpu's P2P", "" },
	[P2P_ASPECT_PEER] = { "peer", NULL, "" },
	[P2P_ASPECT_NIC] = { "nic", NULL, "" },
	[P2P_ASPECT_ID] = { "id", "ID", "" },
	[P2P_ASPECT_DRIVER] = { "driver", "driver", "" },
	[P2P_ASPECT_IOMMU] = { "iommu", "IOMMU", "" },
	[P2P_ASPECT_BAR] = { "bar", "BAR", "" },
	[P2P_ASPECT_WIDTH] = { "link.width", "link", "x" },
	[P2P_ASPECT_SPEED] = { "link.generation", "link", "Gen" },
	[P2P_ASPECT_MAX_SPEED] = { "link.max-generation", "top link speed", "Gen" },
	[P2P_ASPECT_NVLINKS] = { "nvlinks", "count of NVLinks", "" },
	[P2P_ASPECT_ACS] = { "acs", "ACS control", "" },
	[P2P_ASPECT_VERDICT] = { "verdict", NULL, "" },
};

struct maker {
	struct p2p_arena *arena;
	const struct p2p_inspection *in;
	struct p2p_traits traits;
	struct p2p_addresses renumbered; /* what to call each of the root buses; or none */
	struct p2p_subject **subjects;   /* by device index */
};

#define COPY(m, ...) p2p_format((m)->arena, __VA_ARGS__)

struct p2p_kind p2p_kind_of(struct p2p_arena *arena, const struct p2p_inspection *in)
{
	struct p2p_kind kind = {
		.board = in->host->board ? p2p_format(arena, "%s", in->host->board) : NULL,
		.host_bridge = p2p_device_known_id(arena, p2p_snapshot_find(in->snap, 0)),
	};

	EACH(peer, in->peers.all) {
		const char *id = p2p_device_known_id(arena, peer->dev);

		if (id && peer->dev->class == P2P_CLASS_GPU && !p2p_strings_have(kind.gpus, id))
			P2P_APPEND(arena, kind.gpus, id);
	}
	return kind;
}

static bool has_all(struct p2p_strings these, struct p2p_strings those)
{
	EACH(text, those)
		if (!p2p_strings_have(these, *text))
			return false;
	return true;
}

static bool may_be_equal(const char *a, const char *b)
{
	return !a || !b || streq(a, b);
}

/* A machine that has lost GPUs is still of its kind. */
bool p2p_kinds_agree(struct p2p_kind a, struct p2p_kind b)
{
	return may_be_equal(a.board, b.board) && may_be_equal(a.host_bridge, b.host_bridge) &&
	       (has_all(a.gpus, b.gpus) || has_all(b.gpus, a.gpus));
}

/* A bus number that the two machines have in different positions means lost buses instead. */
static bool is_renumbering(struct p2p_addresses ours, struct p2p_addresses theirs)
{
	for (size_t i = 0; i < ours.count; i++)
		for (size_t j = 0; j < theirs.count; j++)
			if (i != j && ours.items[i] == theirs.items[j])
				return false;
	return ours.count == theirs.count;
}

static void find_root_buses(struct maker *m, const struct p2p_traits *like)
{
	struct p2p_addresses *buses = &m->traits.root_buses;

	EACH(dev, m->in->snap->devices)
		if (!dev->parent &&
		    (!buses->count || buses->items[buses->count - 1] != p2p_device_root_bus(dev)))
			P2P_APPEND(m->arena, *buses, p2p_device_root_bus(dev));
	if (like && is_renumbering(*buses, like->root_buses))
		m->renumbered = like->root_buses;
}

static const char *place_of(const struct maker *m, const struct p2p_device *dev)
{
	const struct p2p_device *top = p2p_device_top(dev);
	p2p_address bus = p2p_device_root_bus(dev), named = bus;

	for (size_t i = 0; i < MIN(m->renumbered.count, m->traits.root_buses.count); i++)
		if (m->traits.root_buses.items[i] == bus)
			named = m->renumbered.items[i];
	return COPY(m, "%s%s", p2p_address_label(named | (top->address & 0xff)).text,
		    p2p_device_path(m->in->arena, dev) + strlen(top->label));
}

/* NULL if its place is not known, so that it cannot be matched. */
static struct p2p_subject *subject_of(struct maker *m, const struct p2p_device *dev)
{
	struct p2p_subject **subject = &m->subjects[dev->index];
	bool may_lack_bridges = !dev->parent && P2P_BUS(dev->address) &&
				m->in->snap->facts->incomplete && dev->class == P2P_CLASS_GPU;

	if (*subject || !p2p_device_is_placed(dev) || may_lack_bridges)
		return *subject;

	const char *address = COPY(m, "%s", dev->label);
	*subject = p2p_alloc(m->arena, 1, sizeof(**subject));
	if (*subject)
		**subject = (struct p2p_subject){ place_of(m, dev), .name = address,
						  .device = address };
	return *subject;
}

/* `value` must outlive the traits. NULL adds nothing. */
static void add(struct maker *m, const struct p2p_subject *subject, enum p2p_aspect aspect,
		const char *value, unsigned merit)
{
	if (subject && value)
		P2P_APPEND(m->in->arena, m->traits,
			   (struct p2p_trait){ aspect, merit, subject, value });
}

static void add_text(struct maker *m, const struct p2p_subject *subject, enum p2p_aspect aspect,
		     const char *text)
{
	if (text)
		add(m, subject, aspect, COPY(m, "%s", text), 0);
}

static void add_number(struct maker *m, const struct p2p_subject *subject, enum p2p_aspect aspect,
		       unsigned number)
{
	if (number)
		add(m, subject, aspect, COPY(m, "%u", number), number);
}

static const char *on_or_off(enum p2p_tristate state)
{
	if (state == P2P_UNKNOWN)
		return NULL;
	return state == P2P_YES ? "on" : "off";
}

static const char *audited_parameters(const struct p2p_inspection *in)
{
	struct p2p_strings parameters = {};

	if (!in->host->cmdline)
		return NULL;
	EACH(parameter, in->cmdline)
		if (!parameter->for_init && p2p_parameter_is_audited(parameter->name))
			P2P_APPEND(in->arena, parameters, parameter->text);
	return TEXT(in, "[%s]", p2p_join(in->arena, parameters, " "));
}

static void add_host(struct maker *m)
{
	static const struct p2p_subject machine = { .place = "" };
	const struct p2p_host *host = m->in->host;

	add_text(m, &machine, P2P_ASPECT_BIOS, host->bios);
	add_text(m, &machine, P2P_ASPECT_ABOVE_4G, on_or_off(host->above_4g));
	add_text(m, &machine, P2P_ASPECT_KERNEL, host->kernel);
	add_text(m, &machine, P2P_ASPECT_CMDLINE, audited_parameters(m->in));
	if (p2p_source_provides(m->in, P2P_PROVIDES_CMDLINE))
		add_text(m, &machine, P2P_ASPECT_LOCKDOWN, on_or_off(p2p_tristate(host->lockdown)));
	add_text(m, &machine, P2P_ASPECT_NVIDIA, host->nvidia_version);
	add_text(m, &machine, P2P_ASPECT_NVIDIA_OPEN, on_or_off(host->nvidia_open));
	add_text(m, &machine, P2P_ASPECT_AMDGPU, host->amdgpu_version);
	add_text(m, &machine, P2P_ASPECT_AMDGPU_P2P, on_or_off(host->amdgpu_p2p_enabled));
}

/* An idle GPU lowers its link's speed, and some lower its width too. */
static bool may_be_saving_power(const struct p2p_device *dev)
{
	struct p2p_link link;

	return dev->class == P2P_CLASS_GPU && !dev->fn->busy &&
	       p2p_link_as_shown(dev->card, &link) &&
	       link.speed < (link.max_speed ?: dev->fn->regs.max_speed);
}

static bool may_have_shed_lanes(const struct p2p_device *dev)
{
	struct p2p_link link;

	return may_be_saving_power(dev) && p2p_link_as_shown(dev->card, &link) &&
	       link.width < (link.max_width ?: dev->fn->regs.max_width);
}

static void add_link(struct maker *m, const struct p2p_subject *subject,
		     const struct p2p_device *dev)
{
	struct p2p_link link;

	if (!subject || !p2p_link_as_shown(dev->card, &link))
		return;
	if (link.width)
		P2P_APPEND(m->in->arena, m->traits,
			   (struct p2p_trait){ P2P_ASPECT_WIDTH, link.width, subject,
					       COPY(m, "%u", link.width),
					       may_be_saving_power(dev) });
	add_number(m, subject, P2P_ASPECT_MAX_SPEED, link.limit ?: link.max_speed);
	if (dev->class != P2P_CLASS_GPU || dev->fn->busy)
		add_number(m, subject, P2P_ASPECT_SPEED, link.speed);
}

static void add_presence(struct maker *m, const struct p2p_subject *subject, enum p2p_aspect aspect,
			 const struct p2p_device *dev)
{
	if (dev->fn->regs.gone)
		add(m, subject, aspect, "unresponsive", 1);
	else
		add(m, subject, aspect, "present", 2);
}

static void add_peer(struct maker *m, const struct p2p_peer *peer)
{
	const struct p2p_function *fn = peer->dev->fn;
	struct p2p_subject *subject = subject_of(m, peer->dev);
	uint64_t bar = peer->aperture.bytes;

	if (!subject)
		return;
	subject->name = COPY(m, "%s", peer->label);
	subject->peer_count = m->in->peers.all.count;
	add_presence(m, subject, P2P_ASPECT_PEER, peer->dev);
	add(m, subject, P2P_ASPECT_ID, p2p_device_known_id(m->arena, peer->dev), 0);
	if (fn->driver)
		add(m, subject, P2P_ASPECT_DRIVER, COPY(m, "%s", fn->driver), 2);
	else if (p2p_source_provides(m->in, P2P_PROVIDES_DRIVERS))
		add(m, subject, P2P_ASPECT_DRIVER, "none", 1);
	/* A guest's devices are always translated. */
	if (fn->iommu && !p2p_function_is_guest(fn))
		add(m, subject, P2P_ASPECT_IOMMU, p2p_iommu_names[fn->iommu],
		    fn->iommu == P2P_IOMMU_TRANSLATED ? 1 : 2);
	if (peer->aperture.assigned == P2P_NO)
		add(m, subject, P2P_ASPECT_BAR, "unassigned", 1);
	else if (bar)
		add(m, subject, P2P_ASPECT_BAR, COPY(m, "%s", p2p_size_label(bar).text),
		    2 + (unsigned)__builtin_ctzll(bar));
	if (fn->nvlinks_known)
		add(m, subject, P2P_ASPECT_NVLINKS, COPY(m, "%u", fn->nvlinks_up),
		    1U + fn->nvlinks_up);
	add_link(m, subject, peer->dev);
}

static void add_nic(struct maker *m, const struct p2p_device *dev)
{
	const struct p2p_subject *subject = subject_of(m, dev);

	add_presence(m, subject, P2P_ASPECT_NIC, dev);
	add(m, subject, P2P_ASPECT_ID, p2p_device_known_id(m->arena, dev), 0);
	add_link(m, subject, dev);
}

static void add_bridge(struct maker *m, const struct p2p_device *dev)
{
	const struct p2p_subject *subject = subject_of(m, dev);

	add(m, subject, P2P_ASPECT_ID, p2p_device_known_id(m->arena, dev), 0);
	if (dev->fn->regs.acs == P2P_YES)
		add(m, subject, P2P_ASPECT_ACS, COPY(m, "%04x", dev->fn->regs.acs_control), 0);
	if (!dev->in_card && !p2p_link_leads_to_gpu_card(dev))
		add_link(m, subject, dev);
}

/* Whether NVML has answered for a pair whose verdict would otherwise rest on a guess. */
static bool rests_on_nvml(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	return p2p_nvml_status_between(pair->a->fn, pair->b->fn) &&
	       (p2p_function_in(pair->a->fn, in->hardware->linkable) ||
		p2p_reported_verdict(in, pair, P2P_ANSWER_NONE));
}

static void add_pair(struct maker *m, const struct p2p_pair *pair, enum p2p_verdict verdict)
{
	const struct p2p_subject *a = subject_of(m, pair->a), *b = subject_of(m, pair->b);
	struct p2p_subject *both = p2p_alloc(m->arena, 1, sizeof(*both));

	/* Verdicts compare only if both, or neither, had the IOMMU's mode and NVML's answer. */
	bool is_informed = p2p_source_provides(m->in, P2P_PROVIDES_IOMMU_MODE);

	if (!a || !b || !both || verdict == P2P_VERDICT_UNKNOWN)
		return;
	*both = (struct p2p_subject){
		.place = COPY(m, "%s %s %d %d", a->place, b->place, is_informed,
			      rests_on_nvml(m->in, pair)),
		.name = COPY(m, "%s+%s", a->name, b->name),
		.device = a->device,
		.peer = b->device,
		.ends = { a, b },
	};
	/* "refused" and "unsafe" have the same merit. */
	unsigned merit = 1 + P2P_VERDICT_UNSAFE - MIN(verdict, P2P_VERDICT_UNSAFE);
	bool saves_power = verdict == P2P_VERDICT_DEGRADED &&
			   (may_have_shed_lanes(pair->a) || may_have_shed_lanes(pair->b));
	P2P_APPEND(m->in->arena, m->traits,
		   (struct p2p_trait){ P2P_ASPECT_VERDICT, merit, both, p2p_verdict_names[verdict],
				       saves_power });
}

int p2p_trait_order(const void *a, const void *b)
{
	const struct p2p_trait *x = a, *y = b;

	if (x->aspect != y->aspect)
		return COMPARE(x->aspect, y->aspect);
	return strcmp(x->subject->place, y->subject->place);
}

static void add_devices(struct maker *m)
{
	const struct p2p_inspection *in = m->in;

	EACH(peer, in->peers.all)
		add_peer(m, peer);
	EACH(dev, in->snap->devices) {
		bool matters = in->peers.on_path[dev->index] || in->on_route[dev->index];

		if (p2p_function_is_bridge(dev->fn) && matters)
			add_bridge(m, dev);
		else if (p2p_device_is_rdma(dev) && !dev->fn->virtual_function &&
			 !m->subjects[dev->index])
			add_nic(m, dev);
	}
}

struct p2p_traits p2p_traits_make(struct p2p_arena *arena, const struct p2p_inspection *in,
				  const struct p2p_results *results, const struct p2p_traits *like)
{
	struct maker m = { arena, in, .traits.kind = p2p_kind_of(arena, in) };

	m.traits.lists_every_peer = !in->snap->facts->incomplete;
	m.traits.lists_every_nic =
		m.traits.lists_every_peer && p2p_source_provides(in, P2P_PROVIDES_RDMA);
	m.subjects = p2p_alloc(in->arena, in->snap->devices.count, sizeof(struct p2p_subject *));
	if (m.subjects) {
		find_root_buses(&m, like);
		add_host(&m);
		add_devices(&m);
		EACH(pair, in->pairs)
			if (p2p_pair_matters(pair))
				add_pair(&m, pair,
					 results->judgements[pair - in->pairs.items].verdict);
	}

	/* The list is copied at its final size, so that a fleet's arena holds no spare capacity. */
	struct p2p_trait *items = p2p_alloc(arena, m.traits.count, sizeof(*items));
	arena->failed |= in->arena->failed;
	if (arena->failed || !m.traits.count)
		return (struct p2p_traits){};
	m.traits.items = memcpy(items, m.traits.items, m.traits.count * sizeof(*items));
	qsort(items, m.traits.count, sizeof(*items), p2p_trait_order);
	return m.traits;
}
