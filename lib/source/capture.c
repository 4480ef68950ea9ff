/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * A capture lists decoded facts, not raw config space. What is not in these tables cannot leak:
 * serial numbers, VPD, MAC addresses, UUIDs. Keys may be added within a version.
 */

#include "source/capture.h"
#include "boot/cmdline.h"

#define FORMAT "p2pd-capture"
#define VERSION 1

#define HOST(member) P2P_FIELD(#member, struct p2p_host, member)
#define HOST_FACT(member) P2P_WORD_FIELD(#member, struct p2p_host, member, p2p_fact_names)
static const struct p2p_field host_fields[] = {
	HOST(board),
	HOST(product),
	HOST(kernel),
	HOST(cmdline),
	HOST(cpu_vendor),
	HOST(cpu_family),
	HOST(arm),
	HOST(virtual_machine),
	HOST(lockdown),
	HOST(iommu_present),
	HOST_FACT(efi),
	HOST_FACT(above_4g),
	HOST_FACT(amdgpu_p2p_built),
	HOST_FACT(amdgpu_p2p_enabled),
	HOST_FACT(nvidia_rebar),
	HOST(nvidia_version),
	{},
};

#define DEVICE(member) P2P_FIELD(#member, struct p2p_device, member)
#define DEVICE_WORD(member, words) P2P_WORD_FIELD(#member, struct p2p_device, member, words)
static const struct p2p_field device_fields[] = {
	DEVICE(vendor),
	DEVICE(device),
	DEVICE(class_code),
	DEVICE(name),
	DEVICE(numa),
	DEVICE_WORD(iommu, p2p_iommu_names),
	DEVICE(iommu_faults),
	DEVICE(driver),
	DEVICE(driver_override),
	DEVICE(vfio_device),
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
	DEVICE(kfd_node),
	{},
};

#define REGISTER(member) P2P_FIELD(#member, struct p2p_registers, member)
#define REGISTER_WORD(member, words) P2P_WORD_FIELD(#member, struct p2p_registers, member, words)
static const struct p2p_field register_fields[] = {
	REGISTER(gone),
	REGISTER_WORD(type, p2p_type_names),
	REGISTER(secondary),
	REGISTER(subordinate),
	REGISTER_WORD(window, p2p_fact_names),
	REGISTER(window_bytes),
	REGISTER(bars_read),
	REGISTER_WORD(rebar, p2p_fact_names),
	REGISTER(speed),
	REGISTER(max_speed),
	REGISTER(target_speed),
	REGISTER(width),
	REGISTER(max_width),
	REGISTER(tag_completer),
	REGISTER(tag_requester),
	REGISTER(tag_enabled),
	REGISTER_WORD(acs, p2p_fact_names),
	REGISTER(acs_supported),
	REGISTER(acs_control),
	REGISTER(aer_uncorrectable),
	REGISTER(aer_correctable),
	{},
};

static const struct p2p_field bar_fields[] = {
	P2P_WORD_FIELD("assigned", struct p2p_bar, assigned, p2p_fact_names),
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

static void write_device(struct p2p_json to, const struct p2p_device *dev)
{
	p2p_json_string(to, "address", dev->label);
	if (dev->parent)
		p2p_json_string(to, "parent", dev->parent->label);
	p2p_fields_write(to, device_fields, dev);
	p2p_fields_write(p2p_json_object(to, "registers"), register_fields, &dev->regs);
	if (dev->bar[0].assigned || dev->regs.bars_read) {
		struct p2p_json bars = p2p_json_array(to, "bars");

		for (unsigned i = 0; i < P2P_BARS; i++) {
			struct p2p_json bar = p2p_json_object(bars, NULL);

			p2p_fields_write(bar, bar_fields, &dev->bar[i]);
			p2p_fields_write(bar, bar_register_fields, &dev->regs.bar[i]);
		}
	}
	if (dev->kfd_links.count) {
		struct p2p_json links = p2p_json_array(to, "kfd_links");

		EACH(address, dev->kfd_links)
			p2p_json_string(links, NULL, p2p_address_label(*address).text);
	}
}

json_object *p2p_capture_make(const struct p2p_snapshot *snap)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_json root = p2p_json_root(&arena.failed);
	AUTO(json_object_putp) json_object *document = root.node;
	struct p2p_host host = snap->host;

	host.cmdline = p2p_cmdline_scrub(&arena, host.cmdline, host.hostname);
	p2p_json_string(root, "format", FORMAT);
	p2p_json_number(root, "version", VERSION);
	p2p_json_bool(root, "complete", !snap->incomplete);
	p2p_fields_write(p2p_json_object(root, "host"), host_fields, &host);

	struct p2p_json devices = p2p_json_array(root, "devices");
	EACH(dev, snap->devices)
		write_device(p2p_json_object(devices, NULL), *dev);
	return arena.failed ? NULL : STEAL(document);
}

const char *p2p_capture_find(const char *text)
{
	const char *name = strstr(text, "\"" FORMAT "\"");

	for (const char *brace = text; name && (brace = strchr(brace, '{')) && brace < name;
	     brace++)
		if (brace[1 + strspn(brace + 1, " \t\r\n")] == '"')
			return brace;
	return NULL;
}

static int read_bars(json_object *bars, struct p2p_snapshot *snap, struct p2p_device *dev,
		     struct p2p_error *err)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < MIN(p2p_get_length(bars), P2P_BARS); i++) {
		json_object *bar = json_object_array_get_idx(bars, i);

		r = p2p_fields_read(bar, bar_fields, &dev->bar[i], &snap->arena, err)
			    ?: p2p_fields_read(bar, bar_register_fields, &dev->regs.bar[i],
					       &snap->arena, err);
	}
	return r;
}

/* Devices come by address, so a parent is already there, and no tree can loop. */
static int read_device(json_object *from, struct p2p_snapshot *snap, struct p2p_error *err)
{
	const struct p2p_device *last =
		snap->devices.count ? snap->devices.items[snap->devices.count - 1] : NULL;
	struct p2p_device *parent = NULL;
	p2p_address address, other;

	if (!p2p_address_parse(p2p_get_string(from, "address"), &address) ||
	    (last && last->address >= address))
		return p2p_fail(err, -EINVAL, "device %zu has no 'address', or is out of order",
				snap->devices.count + 1);
	if (p2p_get(from, "parent") &&
	    (!p2p_address_parse(p2p_get_string(from, "parent"), &other) ||
	     !(parent = p2p_snapshot_find(snap, other))))
		return p2p_fail(err, -EINVAL, "the 'parent' of %s is not listed before it",
				p2p_address_label(address).text);

	struct p2p_device *dev = p2p_snapshot_add(snap, address);
	if (!dev)
		return p2p_fail_memory(err);
	dev->parent = parent;
	EACH_JSON(link, p2p_get(from, "kfd_links"))
		if (p2p_address_parse(json_object_get_string(link), &other))
			P2P_APPEND(&snap->arena, dev->kfd_links, other);

	json_object *registers = p2p_get(from, "registers");
	return p2p_fields_read(from, device_fields, dev, &snap->arena, err)
		?: p2p_fields_read(registers, register_fields, &dev->regs, &snap->arena, err)
		?: read_bars(p2p_get(from, "bars"), snap, dev, err);
}

/* json-c takes up to a kilobyte an object. Count them before it is let loose on 256 MiB of {}. */
static int check_size(const char *text, struct p2p_error *err)
{
	size_t devices = 0, containers = 0, values = 0;

	for (const char *at = text; *(at += strcspn(at, "{[,\"")); at++) {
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

int p2p_capture_parse(const char *text, const struct p2p_hardware *hw, struct p2p_snapshot *snap,
		      struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = NULL;
	int r = check_size(text, err) ?: p2p_json_parse(text, &document, err);
	json_object *host = p2p_get(document, "host"), *devices = p2p_get(document, "devices");

	r = r ?: p2p_json_check_format(document, FORMAT, VERSION, err);
	r = r ?: p2p_fields_read(host, host_fields, &snap->host, &snap->arena, err);
	if (r == 0 && !json_object_is_type(devices, json_type_array))
		return p2p_fail(err, -EINVAL, "the capture has no 'devices'");
	for (size_t i = 0; r == 0 && i < p2p_get_length(devices); i++)
		r = read_device(json_object_array_get_idx(devices, i), snap, err);
	if (r == 0 && snap->host.cmdline && strlen(snap->host.cmdline) > P2P_CMDLINE_MAX)
		return p2p_fail(err, -EINVAL, "'cmdline' is longer than a kernel takes");
	if (r < 0)
		return r;
	if (!p2p_get_bool(document, "complete"))
		snap->incomplete = "some could not be read when the capture was made";
	p2p_snapshot_resolve(snap, hw);
	return 0;
}
