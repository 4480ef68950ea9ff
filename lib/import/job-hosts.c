/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/job-hosts.h"
#include "import/merge.h"
#include "model/numbering.h"

#define MAX_HOSTS 1024
#define MAX_ON_A_HOST 4096 /* devices, connections or copies */
#define ENOUGH_OVER_NETWORK 512

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && streq(text + strlen(text) - strlen(end), end);
}

/* An exact name first. In a torn line, the rest of another's text may run into the name. */
static struct p2p_draft_host *find_host(const struct p2p_draft_hosts *hosts, const char *name,
					bool is_torn)
{
	struct p2p_draft_host *current = hosts->current, *likely = NULL;

	if (current && (!name[0] || !current->name[0] || streq(current->name, name)))
		return current;
	EACH(host, *hosts) {
		if (streq(name, (*host)->name))
			return *host;
		if (is_torn && ends_with(name, (*host)->name))
			likely = *host;
	}
	return likely;
}

void p2p_hosts_enter(struct p2p_draft_hosts *hosts, const char *name, bool is_torn)
{
	struct p2p_draft_host *host = find_host(hosts, name, is_torn);

	hosts->is_too_large |= !host && hosts->count == MAX_HOSTS;
	if (!host && !hosts->is_too_large) {
		host = p2p_alloc(hosts->arena, 1, sizeof(*host));
		if (!host)
			return;
		host->name = "";
		P2P_APPEND(hosts->arena, *hosts, host);
	}
	if (host && name[0] && !host->name[0])
		host->name = p2p_format(hosts->arena, "%s", name);
	hosts->current = host;
}

static bool has_room(struct p2p_draft_hosts *hosts, size_t count)
{
	hosts->is_too_large |= count == MAX_ON_A_HOST;
	return !hosts->is_too_large;
}

void p2p_hosts_add_device(struct p2p_draft_hosts *hosts, struct p2p_log_device device)
{
	p2p_hosts_enter(hosts, "", false);
	if (!hosts->current)
		return;
	EACH(known, hosts->current->devices)
		if (memcmp(known, &device, sizeof(device)) == 0)
			return;
	if (has_room(hosts, hosts->current->devices.count))
		P2P_APPEND(hosts->arena, hosts->current->devices, device);
}

static bool ends_equal(const struct p2p_job_end *a, const struct p2p_job_end *b)
{
	return a->rank == b->rank && streq(a->id, b->id);
}

static bool has_connection(const struct p2p_draft_host *host, const struct p2p_job_connection *like,
			   bool is_received)
{
	EACH(known, host->connections)
		if (ends_equal(&known->from, &like->from) && ends_equal(&known->to, &like->to) &&
		    known->transport == like->transport && known->is_received == is_received)
			return true;
	return false;
}

void p2p_hosts_add_connection(struct p2p_draft_hosts *hosts,
			      const struct p2p_job_connection *connection)
{
	p2p_hosts_enter(hosts, "", false);
	if (!hosts->current)
		return;

	/* A large job has thousands to other hosts, and the first of them tell enough. */
	size_t count = hosts->current->connections.count;
	if (connection->transport == P2P_VIA_NET && count >= ENOUGH_OVER_NETWORK)
		return;
	if (!has_connection(hosts->current, connection, connection->is_received) &&
	    has_room(hosts, count))
		P2P_APPEND(hosts->arena, hosts->current->connections, *connection);
}

/* Of two rates, the lower that is known. */
static uint64_t slower(uint64_t a, uint64_t b)
{
	return a && b ? MIN(a, b) : a + b;
}

static void merge_pair(struct p2p_arena *arena, struct p2p_log_pairs *pairs,
		       struct p2p_log_pair more)
{
	p2p_address a = MIN(more.a, more.b), b = MAX(more.a, more.b);
	struct p2p_log_pair *pair = NULL;

	EACH(known, *pairs)
		if (known->a == a && known->b == b)
			pair = known;
	if (!pair && a != b)
		pair = P2P_PUSH(arena, *pairs);
	if (!pair)
		return;
	*pair = (struct p2p_log_pair){
		a,
		b,
		more.transport ? p2p_job_transport_add(pair->transport, more.transport)
			       : pair->transport,
		slower(pair->mb_per_s, more.mb_per_s),
		slower(pair->host_mb_per_s, more.host_mb_per_s),
	};
}

void p2p_hosts_add_copy(struct p2p_draft_hosts *hosts, struct p2p_log_pair copy)
{
	p2p_hosts_enter(hosts, "", false);
	if (hosts->current && has_room(hosts, hosts->current->copies.count))
		merge_pair(hosts->arena, &hosts->current->copies, copy);
}

bool p2p_bus_id_parse(const char *text, p2p_address *ret)
{
	uint64_t id = 0;
	const char *end = p2p_scan_hex(text, UINT64_C(0xffffffffff), &id);

	if (!end || *end)
		return false;
	*ret = P2P_ADDRESS(id >> 20, id >> 12 & 0xff, (id >> 4 & 0x1f) << 3);
	return true;
}

/* The address, if every line that gives one for this number agrees. */
static p2p_address by_number(const struct p2p_draft_host *host, uint64_t number, bool of_nvml)
{
	p2p_address unknown = p2p_log_gpu_by_number(number), found = unknown;

	EACH(device, host->devices) {
		if ((of_nvml ? device->nvml_number : device->runtime_number) != number)
			continue;
		if (found != unknown && found != device->address)
			return unknown;
		found = device->address;
	}
	return found;
}

/* NCCL gives NVML's number or, before 2.18, the bus ID. RCCL gives the bus ID or HIP's number. */
static p2p_address locate(const struct p2p_draft_host *host, const struct p2p_job_end *end,
			  const char *library)
{
	p2p_address address = 0;
	uint64_t number = end->rank;

	if (p2p_bus_id_parse(end->id, &address)) {
		if (strlen(end->id) > 2 || !p2p_parse_count(end->id, 0xff, &number))
			return address;
		EACH(device, host->devices)
			if (device->address == address && number >= 10)
				return address;
	}
	return by_number(host, number, !streq(library, "rccl"));
}

static void add_gpu(struct p2p_arena *arena, struct p2p_log_host *host, p2p_address gpu)
{
	if (!p2p_addresses_have(host->gpus, gpu))
		P2P_APPEND(arena, host->gpus, gpu);
}

static struct p2p_log_host finish_host(struct p2p_arena *arena, const struct p2p_draft_host *draft,
				       struct p2p_job_log *log)
{
	struct p2p_log_host host = { draft->name[0] ? p2p_import(arena, draft->name) : NULL,
				     .ranks = draft->ranks };

	EACH(device, draft->devices)
		add_gpu(arena, &host, device->address);
	EACH(connection, draft->connections) {
		const struct p2p_log_pair pair = { locate(draft, &connection->from, log->library),
						   locate(draft, &connection->to, log->library),
						   connection->transport };

		log->transport = p2p_job_transport_add(log->transport, connection->transport);
		log->ranks = MAX(log->ranks, MAX(connection->from.rank, connection->to.rank) + 1);
		log->uses_gpudirect |= connection->uses_gpudirect;

		/* One over the network stays on the host if that has logged both halves. */
		if (pair.transport != P2P_VIA_NET ||
		    has_connection(draft, connection, !connection->is_received)) {
			merge_pair(arena, &host.connections, pair);
			continue;
		}
		log->spans_hosts = true;
		log->lacks_gpudirect |= connection->lacks_gpudirect;
	}
	EACH(copy, draft->copies) {
		struct p2p_log_pair pair = *copy;

		pair.a = by_number(draft, copy->a, false);
		pair.b = by_number(draft, copy->b, false);
		merge_pair(arena, &host.copies, pair);
	}
	return host;
}

/*
 * NVML numbers GPUs by address, as CUDA does like ones, but only those that the job's container
 * has. So a number names a card only in a log that reaches the machine's last number.
 */
static struct p2p_log_pairs number_by_address(struct p2p_arena *arena, struct p2p_log_pairs pairs,
					      struct p2p_addresses nvidia)
{
	struct p2p_log_pairs placed = {};
	size_t count = 0;

	EACH(pair, pairs)
		if (p2p_log_gpu_is_numbered(pair->b))
			count = MAX(count, P2P_BUS(pair->b) + 1);
	if (!count || count != nvidia.count)
		return pairs;
	EACH(pair, pairs) {
		struct p2p_log_pair copy = *pair;

		if (p2p_log_gpu_is_numbered(pair->a))
			copy.a = nvidia.items[P2P_BUS(pair->a)];
		if (p2p_log_gpu_is_numbered(pair->b))
			copy.b = nvidia.items[P2P_BUS(pair->b)];
		merge_pair(arena, &placed, copy);
	}
	return placed;
}

static void add_ends(struct p2p_arena *arena, struct p2p_log_host *host, struct p2p_log_pairs pairs)
{
	EACH(pair, pairs) {
		if (!p2p_log_gpu_is_numbered(pair->a))
			add_gpu(arena, host, pair->a);
		if (!p2p_log_gpu_is_numbered(pair->b))
			add_gpu(arena, host, pair->b);
	}
}

/* One of the host's GPUs that the machine lacks, or NULL. */
static const p2p_address *find_stranger(const struct p2p_log_host *host, struct p2p_addresses gpus)
{
	EACH(gpu, host->gpus)
		if (!p2p_addresses_have(gpus, *gpu))
			return gpu;
	return NULL;
}

static bool are_alike(const struct p2p_facts *machine, struct p2p_addresses gpus)
{
	EACH(gpu, gpus)
		if (p2p_facts_find(machine, *gpu)->device !=
		    p2p_facts_find(machine, gpus.items[0])->device)
			return false;
	return true;
}

int p2p_hosts_finish(const struct p2p_draft_hosts *hosts, const struct p2p_hardware *hw,
		     struct p2p_facts *machine, struct p2p_job_log *log, struct p2p_error *err)
{
	struct p2p_addresses gpus = {}, nvidia = {};
	const p2p_address *stranger = NULL;
	bool has_match = false;

	if (hosts->is_too_large)
		return p2p_fail(
			err, -E2BIG,
			"the log has more than the limit of %d hosts, or %d connections on one",
			MAX_HOSTS, MAX_ON_A_HOST);
	EACH(fn, machine->functions) {
		if (p2p_hardware_class(hw, *fn) != P2P_CLASS_GPU)
			continue;
		P2P_APPEND(hosts->arena, gpus, (*fn)->address & ~(p2p_address)7);
		if ((*fn)->vendor == P2P_VENDOR_NVIDIA && p2p_function_is_in_runtime(machine, *fn))
			P2P_APPEND(hosts->arena, nvidia, (*fn)->address);
	}
	EACH(draft, *hosts) {
		struct p2p_log_host host = finish_host(&machine->arena, *draft, log);

		if (!streq(log->library, "rccl"))
			host.connections =
				number_by_address(&machine->arena, host.connections, nvidia);
		if (are_alike(machine, nvidia))
			host.copies = number_by_address(&machine->arena, host.copies, nvidia);
		add_ends(&machine->arena, &host, host.connections);
		add_ends(&machine->arena, &host, host.copies);

		const p2p_address *missing = find_stranger(&host, gpus);
		host.is_this_machine = host.gpus.count && !missing;
		has_match |= host.is_this_machine;
		stranger = stranger ?: missing;
		if (host.gpus.count || host.connections.count || host.copies.count)
			P2P_APPEND(&machine->arena, log->hosts, host);
	}
	if (gpus.count && stranger && !has_match && p2p_facts_provide(machine, P2P_PROVIDES_TREE) &&
	    !machine->incomplete)
		return p2p_fail(err, -EINVAL,
				NOT_ONE_MACHINE
				"the job used a GPU at %s, and the capture has none there",
				p2p_address_label(*stranger).text);
	return 0;
}
