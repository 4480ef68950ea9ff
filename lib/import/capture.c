/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * A capture lists decoded facts, not raw config space. What is not in these tables cannot leak:
 * serial numbers, VPD, MAC addresses, UUIDs. Keys may be added within a version.
 */

#include "import/capture.h"
#include "base/fields.h"
#include "cmdline/cmdline.h"
#include "cmdline/scrub.h"
#include "source/infer.h"
#include "source/sysfs.h"
#include "store/group-tests.h"
#include "store/nvml-record.h"
#include "store/transfers.h"

#define FORMAT "p2pd-capture"
#define MAX_LOGGED 1024 /* each device is looked up among these */

static const struct p2p_field facts_fields[] = {
	P2P_LIST_FIELD("tests", struct p2p_facts, transfers, p2p_transfer_fields),
	P2P_LIST_FIELD("group_tests", struct p2p_facts, group_tests, p2p_group_test_fields),
	{},
};
static const struct p2p_record_format format = { FORMAT, 1, facts_fields };

#define HOST(member) P2P_FIELD(#member, struct p2p_host, member)
#define HOST_FACT(member) P2P_WORD_FIELD(#member, struct p2p_host, member, p2p_tristate_names)
static const struct p2p_field host_fields[] = {
	HOST(board),
	HOST(product),
	HOST(bios),
	HOST(kernel),
	HOST(cmdline),
	P2P_WORD_FIELD("loader", struct p2p_host, loader, p2p_loader_names),
	HOST(cpu_vendor),
	HOST(cpu_family),
	HOST(arm),
	HOST(virtual_machine),
	HOST(xen),
	HOST(lockdown),
	HOST(iommu_present),
	HOST_FACT(efi),
	HOST_FACT(above_4g),
	HOST_FACT(amdgpu_p2p_built),
	HOST_FACT(amdgpu_p2p_enabled),
	HOST_FACT(nvidia_rebar),
	HOST(nvidia_version),
	HOST(amdgpu_version),
	HOST_FACT(nvidia_open),
	HOST(nvidia_p2p_forced),
	HOST(nvidia_p2p_off),
	HOST(nvidia_pcie_only),
	HOST(nvidia_rdma_forced),
	HOST_FACT(nvidia_peer_memory),
	HOST_FACT(amd_peer_memory),
	HOST_FACT(fabric_manager),
	HOST(drivers_loading),
	{},
};

static const struct p2p_field kfd_number_fields[] = {
	P2P_FIELD("number", struct p2p_kfd_number, number),
	{},
};

#define DEVICE(member) P2P_FIELD(#member, struct p2p_function, member)
#define DEVICE_WORD(member, words) P2P_WORD_FIELD(#member, struct p2p_function, member, words)
static const struct p2p_field device_fields[] = {
	DEVICE(vendor),
	DEVICE(device),
	DEVICE(class_code),
	DEVICE(name),
	DEVICE(numa),
	DEVICE_WORD(iommu, p2p_iommu_names),
	DEVICE(iommu_group),
	DEVICE(iommu_faults),
	DEVICE(driver),
	DEVICE(driver_override),
	DEVICE(vfio_device),
	DEVICE(mediated),
	DEVICE(reserved_at_boot),
	DEVICE(sriov),
	DEVICE(virtual_function),
	DEVICE(removable),
	DEVICE(gap),
	DEVICE(asleep),
	DEVICE(busy),
	DEVICE_WORD(power, p2p_power_names),
	DEVICE(vram),
	DEVICE(aer_correctable),
	DEVICE(aer_nonfatal),
	DEVICE(aer_fatal),
	P2P_LIST_FIELD("nvml", struct p2p_function, nvml, p2p_nvml_answer_fields),
	DEVICE(drives_display),
	DEVICE(kfd_node),
	P2P_LIST_FIELD("kfd_numbers", struct p2p_function, kfd_numbers, kfd_number_fields),
	DEVICE(kfd_left_out),
	DEVICE(kfd_no_atomics),
	DEVICE(rdma_name),
	DEVICE(binding),
	{},
};

#define REGISTER(member) P2P_FIELD(#member, struct p2p_registers, member)
#define REGISTER_WORD(member, words) P2P_WORD_FIELD(#member, struct p2p_registers, member, words)
static const struct p2p_field register_fields[] = {
	REGISTER(gone),
	REGISTER_WORD(type, p2p_type_names),
	REGISTER(secondary),
	REGISTER(subordinate),
	REGISTER_WORD(window, p2p_tristate_names),
	REGISTER(window_bytes),
	REGISTER(bars_read),
	REGISTER_WORD(rebar, p2p_tristate_names),
	REGISTER(speed),
	REGISTER(max_speed),
	REGISTER(target_speed),
	REGISTER(width),
	REGISTER(max_width),
	REGISTER(tag_completer),
	REGISTER(tag_requester),
	REGISTER(tag_enabled),
	REGISTER_WORD(completes_atomics, p2p_tristate_names),
	REGISTER_WORD(acs, p2p_tristate_names),
	REGISTER(acs_supported),
	REGISTER(acs_control),
	REGISTER(aer_uncorrectable),
	REGISTER(aer_correctable),
	{},
};

static const struct p2p_field bar_fields[] = {
	P2P_WORD_FIELD("assigned", struct p2p_bar, assigned, p2p_tristate_names),
	P2P_FIELD("start", struct p2p_bar, start),
	P2P_FIELD("bytes", struct p2p_bar, bytes),
	{},
};

static const struct p2p_field bar_register_fields[] = {
	P2P_FIELD("register", struct p2p_bar_register, address),
	P2P_FIELD("wide", struct p2p_bar_register, wide),
	P2P_FIELD("rebar_bytes", struct p2p_bar_register, bytes),
	P2P_FIELD("rebar_max_bytes", struct p2p_bar_register, max_bytes),
	{},
};

#define LOGGED(member) P2P_FIELD(#member, struct p2p_logged, member)
static const struct p2p_field logged_fields[] = {
	LOGGED(aer_fatal),
	LOGGED(aer_nonfatal),
	LOGGED(fell_off_bus),
	LOGGED(no_atomics),
	LOGGED(page_fault),
	LOGGED(reset),
	{},
};

/* Kinds of fact that the first captures lacked. A capture lists those that it has. */
static const struct {
	const char *name;
	enum p2p_provides kind;
} later_kinds[] = {
	{ "kernel-log", P2P_PROVIDES_KERNEL_LOG },
	{ "xgmi", P2P_PROVIDES_XGMI },
	{ "rdma", P2P_PROVIDES_RDMA },
};

static void write_addresses(struct p2p_json to, const char *key, struct p2p_addresses addresses)
{
	if (!addresses.count)
		return;

	struct p2p_json list = p2p_json_array(to, key);
	EACH(address, addresses)
		p2p_json_string(list, NULL, p2p_address_label(*address).text);
}

static void write_logged(struct p2p_json to, const struct p2p_logged *logged)
{
	p2p_json_string(to, "at", p2p_address_label(logged->address).text);
	p2p_fields_write(to, logged_fields, logged);
	write_addresses(to, "refused_peers", logged->refused_peers);

	struct p2p_json xids = p2p_json_array(to, "xids");
	for (unsigned xid = 0; xid < P2P_XIDS; xid++)
		if (p2p_xids_have(&logged->xids, xid))
			p2p_json_number(xids, NULL, xid);
}

/* udev may name an RDMA device by its GUID, which would identify the machine. */
static const char *anonymous_name(const char *rdma_name)
{
	return rdma_name && strlen(rdma_name) > 16 ? P2P_WITHHELD : rdma_name;
}

/* The detail of a pass or an error may quote what a GPU runtime printed. */
static struct p2p_transfer anonymous_transfer(struct p2p_arena *arena, struct p2p_transfer transfer)
{
	transfer.boot_id = NULL;
	if (transfer.mb_per_s)
		transfer.detail = p2p_format(arena, "%.1f GB/s", (double)transfer.mb_per_s / 1000);
	else if (transfer.result < P2P_RESULT_HANG && transfer.result != P2P_RESULT_REFUSED)
		transfer.detail = P2P_WITHHELD;
	return transfer;
}

/* A path may have a user's name in it, and so may the owner's own settings. */
static struct p2p_group_test anonymous_group_test(struct p2p_group_test test)
{
	test.boot_id = test.library_path = NULL;
	test.inherited = (struct p2p_strings){};
	if (test.detail && !test.harm)
		test.detail = P2P_WITHHELD;
	return test;
}

static void write_device(struct p2p_json to, const struct p2p_function *fn)
{
	p2p_json_string(to, "address", fn->label);
	if (fn->parent)
		p2p_json_string(to, "parent", fn->parent->label);
	p2p_fields_write(to, device_fields, fn);
	p2p_fields_write(p2p_json_object(to, "registers"), register_fields, &fn->regs);
	if (fn->bar[0].assigned || fn->regs.bars_read) {
		struct p2p_json bars = p2p_json_array(to, "bars");

		for (unsigned i = 0; i < P2P_BARS; i++) {
			struct p2p_json bar = p2p_json_object(bars, NULL);

			p2p_fields_write(bar, bar_fields, &fn->bar[i]);
			p2p_fields_write(bar, bar_register_fields, &fn->regs.bar[i]);
		}
	}
	write_addresses(to, "kfd_links", fn->kfd_links);
	write_addresses(to, "fabric_links", fn->fabric_links);
}

json_object *p2p_capture_make(const struct p2p_facts *facts, const char *const *names)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_facts anonymous = {};

	EACH(transfer, facts->transfers)
		P2P_APPEND(&arena, anonymous.transfers, anonymous_transfer(&arena, *transfer));
	EACH(test, facts->group_tests)
		P2P_APPEND(&arena, anonymous.group_tests, anonymous_group_test(*test));

	struct p2p_json root = p2p_record_write(&format, &anonymous, &arena.failed);
	AUTO(json_object_putp) json_object *document = root.node;
	struct p2p_host host = facts->host;

	host.cmdline = p2p_cmdline_scrub(&arena, host.cmdline, host.hostname);
	p2p_json_bool(root, "complete", !facts->incomplete);
	p2p_fields_write(p2p_json_object(root, "host"), host_fields, &host);

	struct p2p_json provides = p2p_json_array(root, "provides");
	for (size_t i = 0; i < ELEMENTS(later_kinds); i++)
		if (p2p_facts_provide(facts, later_kinds[i].kind))
			p2p_json_string(provides, NULL, later_kinds[i].name);

	struct p2p_json log = p2p_json_array(root, "log");
	EACH(logged, facts->log)
		write_logged(p2p_json_object(log, NULL), logged);

	struct p2p_json devices = p2p_json_array(root, "devices");
	for (size_t i = 0; i < facts->functions.count; i++) {
		struct p2p_function named = *facts->functions.items[i];

		named.name = names[i];
		named.rdma_name = anonymous_name(named.rdma_name);
		/* Only test results need it. Without it, like machines give equal captures. */
		if (!facts->transfers.count && !facts->group_tests.count)
			named.binding = 0;
		write_device(p2p_json_object(devices, NULL), &named);
	}
	return arena.failed ? NULL : STEAL(document);
}

/* Where a capture starts in pasted text, or NULL. */
static const char *find_start(const char *text)
{
	const char *name = strstr(text, "\"" FORMAT "\"");
	if (!name)
		return NULL;

	const char *brace = strchr(text, '{');
	while (brace && brace < name) {
		const char *next = brace + 1;

		next += strspn(next, " \t\r\n");
		if (*next == '"')
			return brace;
		brace = strchr(next, '{');
	}
	return NULL;
}

static bool detect(const char *line)
{
	return strstr(line, "\"" FORMAT "\"");
}

static int read_bars(json_object *bars, struct p2p_facts *facts, struct p2p_function *fn,
		     struct p2p_error *err)
{
	for (size_t i = 0; i < MIN(p2p_get_length(bars), P2P_BARS); i++) {
		json_object *bar = json_object_array_get_idx(bars, i);

		int r = p2p_fields_read(bar, bar_fields, &fn->bar[i], &facts->arena, err);
		if (r < 0)
			return r;
		r = p2p_fields_read(bar, bar_register_fields, &fn->regs.bar[i], &facts->arena, err);
		if (r < 0)
			return r;
	}
	return 0;
}

static struct p2p_addresses read_addresses(struct p2p_arena *arena, json_object *list)
{
	struct p2p_addresses addresses = {};
	p2p_address address;

	EACH_JSON(item, list)
		if (p2p_address_parse(json_object_get_string(item), &address))
			P2P_APPEND(arena, addresses, address);
	return addresses;
}

static void read_provides(json_object *list, struct p2p_facts *facts)
{
	for (size_t i = 0; i < ELEMENTS(later_kinds); i++) {
		facts->source.provides &= ~later_kinds[i].kind;
		EACH_JSON(name, list)
			if (streq(json_object_get_string(name), later_kinds[i].name))
				facts->source.provides |= later_kinds[i].kind;
	}
}

static int read_log(json_object *list, struct p2p_facts *facts, struct p2p_error *err)
{
	if (p2p_get_length(list) > MAX_LOGGED)
		return p2p_fail(err, -E2BIG, "'log' has more than the limit of %d entries",
				MAX_LOGGED);
	EACH_JSON(from, list) {
		struct p2p_logged logged = {};

		if (!p2p_address_parse(p2p_get_string(from, "at"), &logged.address))
			return p2p_fail(err, -EINVAL, "an entry of 'log' has no address");

		int r = p2p_fields_read(from, logged_fields, &logged, &facts->arena, err);
		if (r < 0)
			return r;
		logged.refused_peers =
			read_addresses(&facts->arena, p2p_get(from, "refused_peers"));
		EACH_JSON(xid, p2p_get(from, "xids"))
			p2p_xids_add(&logged.xids, json_object_get_uint64(xid));
		P2P_APPEND(&facts->arena, facts->log, logged);
	}
	return 0;
}

/* Devices must be sorted by address, with each parent first. That rules out a loop of parents. */
static int read_device(json_object *from, struct p2p_facts *facts, struct p2p_error *err)
{
	const struct p2p_function *last =
		facts->functions.count ? facts->functions.items[facts->functions.count - 1] : NULL;
	const struct p2p_function *parent = NULL;
	p2p_address address, other;

	if (!p2p_address_parse(p2p_get_string(from, "address"), &address) ||
	    (last && last->address >= address))
		return p2p_fail(err, -EINVAL, "device %zu has no 'address', or is out of order",
				facts->functions.count + 1);
	if (p2p_get(from, "parent")) {
		if (p2p_address_parse(p2p_get_string(from, "parent"), &other))
			parent = p2p_facts_find(facts, other);
		if (!parent)
			return p2p_fail(err, -EINVAL, "the 'parent' of %s is not listed before it",
					p2p_address_label(address).text);
	}

	struct p2p_function *fn = p2p_facts_add(facts, address);
	if (!fn)
		return p2p_fail_memory(err);
	fn->parent = parent;
	fn->kfd_links = read_addresses(&facts->arena, p2p_get(from, "kfd_links"));
	fn->fabric_links = read_addresses(&facts->arena, p2p_get(from, "fabric_links"));

	int r = p2p_fields_read(from, device_fields, fn, &facts->arena, err);
	if (r < 0)
		return r;
	r = p2p_fields_read(p2p_get(from, "registers"), register_fields, &fn->regs, &facts->arena,
			    err);
	if (r < 0)
		return r;
	return read_bars(p2p_get(from, "bars"), facts, fn, err);
}

/* json-c uses up to a kilobyte for each object, so limit their number before parsing. */
static int check_size(const char *text, struct p2p_error *err)
{
	size_t devices = 0, containers = 0, values = 0;

	for (const char *at = strpbrk(text, "{[,\""); at; at = strpbrk(at + 1, "{[,\"")) {
		devices += startswith(at, "\"address\"") != NULL;
		containers += *at == '{' || *at == '[';
		values += *at == ',';
	}
	if (devices > P2P_MAX_FUNCTIONS || containers > (size_t)12 * P2P_MAX_FUNCTIONS ||
	    values > (size_t)100 * P2P_MAX_FUNCTIONS)
		return p2p_fail(err, -E2BIG, "more than the limit of %d PCI functions",
				P2P_MAX_FUNCTIONS);
	return 0;
}

static int parse(const char *file, const struct p2p_hardware *hw, struct p2p_facts *facts,
		 struct p2p_error *err)
{
	const char *text = find_start(file);
	AUTO(json_object_putp) json_object *document = NULL;

	if (!text)
		return p2p_fail(err, -EINVAL, "the start of the capture is missing");

	const char *name = strstr(text, "\"" FORMAT "\"");
	if (strstr(name + 1, "\"" FORMAT "\""))
		return p2p_fail(
			err, -EINVAL,
			"the file holds more than one capture; keep each in a file of its own");

	int r = check_size(text, err);
	if (r < 0)
		return r;
	r = p2p_record_parse(&format, text, facts, &facts->arena, &document, err);
	if (r < 0)
		return r;
	r = p2p_fields_read(p2p_get(document, "host"), host_fields, &facts->host, &facts->arena,
			    err);
	if (r < 0)
		return r;

	json_object *devices = p2p_get(document, "devices");
	if (!json_object_is_type(devices, json_type_array))
		return p2p_fail(err, -EINVAL, "the capture has no 'devices'");
	for (size_t i = 0; i < p2p_get_length(devices); i++) {
		r = read_device(json_object_array_get_idx(devices, i), facts, err);
		if (r < 0)
			return r;
	}
	if (facts->host.cmdline && strlen(facts->host.cmdline) > P2P_CMDLINE_MAX)
		return p2p_fail(err, -EINVAL, "'cmdline' is longer than a kernel takes");
	EACH(transfer, facts->transfers)
		if (!p2p_transfer_is_whole(transfer))
			return p2p_fail(err, -EINVAL,
					"an entry of 'tests' lacks 'from', 'to' or 'result'");
	EACH(test, facts->group_tests)
		if (!p2p_group_test_is_whole(test))
			return p2p_fail(
				err, -EINVAL,
				"an entry of 'group_tests' lacks 'result', or has a bad 'harm'");
	r = read_log(p2p_get(document, "log"), facts, err);
	if (r < 0)
		return r;
	read_provides(p2p_get(document, "provides"), facts);
	if (!json_object_get_boolean(p2p_get(document, "complete")))
		facts->incomplete = "some could not be read when the capture was made";
	p2p_facts_infer(facts, hw);
	return 0;
}

const struct p2p_format p2p_format_capture = {
	.detect = detect,
	.parse_document = parse,
	.source.provides = P2P_PROVIDES_ALL & ~(P2P_PROVIDES_IDENTITY | P2P_PROVIDES_HOTPLUG),
	.source.unread_remedy = P2P_SYSFS_UNREAD_REMEDY,
	.source.incomplete_remedy = P2P_SYSFS_INCOMPLETE_REMEDY,
};
