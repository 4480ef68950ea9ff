/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * The line that opens a function:
 *   03:00.0 VGA compatible controller [0300]: Maker Model [1002:7551] (rev c0) (prog-if 00 [VGA])
 *   03:00.0 VGA compatible controller: Maker Model
 *   03:00.0 0300: 1002:7551
 */

#include "source/lspci.h"

/* The classes that matter here, as pci.ids names them. */
static const struct {
	const char *name;
	uint16_t code;
} classes[] = {
	{ "PCI bridge", 0x0604 },
	{ "Host bridge", 0x0600 },
	{ "VGA compatible controller", 0x0300 },
	{ "3D controller", 0x0302 },
	{ "Display controller", 0x0380 },
	{ "Processing accelerators", 0x1200 },
	{ "Ethernet controller", 0x0200 },
	{ "Infiniband controller", 0x0207 },
	{ "Network controller", 0x0280 },
	{ "InfiniBand", 0x0c06 },
	{ "Non-Volatile memory controller", 0x0108 },
	{ "Encryption controller", 0x1080 },
	{ "USB controller", 0x0c03 },
	{ "SCSI storage controller", 0x0100 },
};

bool p2p_lspci_is_heading(const char *line, p2p_address *ret_address, const char **ret_rest)
{
	const char *rest = p2p_address_scan(line, ret_address);
	p2p_address step;

	/* lspci -PP gives the bridges above first, and the domain only once. */
	while (rest && *rest == '/' && (rest = p2p_address_scan(rest + 1, &step)))
		*ret_address = (*ret_address & ~(p2p_address)0xffff) | step;

	if (!rest || (*rest != ' ' && *rest != '\t') || rest - line < (ptrdiff_t)strlen("00:00.0"))
		return false;
	*ret_rest = rest + strspn(rest, " \t");

	const char *colon = strchr(*ret_rest, ':');
	return colon && colon > *ret_rest && colon - *ret_rest < 64 &&
	       (colon[1] == ' ' || colon[1] == '\t');
}

static bool four_digits(const char *text, uint16_t *ret)
{
	uint64_t value;

	if (p2p_scan_hex(text, 0xffff, &value) != text + 4)
		return false;
	*ret = (uint16_t)value;
	return true;
}

static uint16_t parse_class(const char *text, size_t length)
{
	uint16_t code = 0;

	if (length >= 6 && text[length - 1] == ']' && four_digits(text + length - 5, &code))
		return code;
	if ((length == 4 || startswith(text, "Class ")) && four_digits(text + length - 4, &code))
		return code;
	for (size_t i = 0; i < ELEMENTS(classes); i++)
		if (strlen(classes[i].name) == length && startswith(text, classes[i].name))
			return classes[i].code;
	return 0;
}

static bool parse_id(const char *text, struct p2p_device *dev)
{
	uint16_t vendor, device;

	if (!four_digits(text, &vendor) || text[4] != ':' || !four_digits(text + 5, &device))
		return false;
	dev->vendor = vendor;
	dev->device = device;
	return true;
}

void p2p_lspci_parse_heading(struct p2p_arena *arena, struct p2p_device *dev, const char *rest)
{
	const size_t id_length = strlen("1002:7551");
	size_t class_length = strcspn(rest, ":");
	const char *start = rest + class_length + 1;
	char name[256] = "";

	dev->class_code = dev->class_code ?: (uint32_t)parse_class(rest, class_length) << 8;
	start += strspn(start, " \t");
	memcpy(name, start, strnlen(start, sizeof(name) - 1));

	char *suffix = strstr(name, " (rev ") ?: strstr(name, " (prog-if ");
	size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
	name[length] = '\0';
	dev->regs.gone |= strstr(start, "(rev ff)") != NULL;

	/* Given an ID, our own pci.ids names it, so that every form of a file reads alike. */
	if (length > id_length && name[length - 1] == ']' &&
	    parse_id(name + length - id_length - 1, dev))
		return;
	if (length >= id_length && parse_id(name + length - id_length, dev))
		return;
	if (!dev->name)
		dev->name = p2p_import(arena, name);
}
