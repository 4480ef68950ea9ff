/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * The line that opens a function:
 *   03:00.0 VGA compatible controller [0300]: Maker Model [1002:7551] (rev c0) (prog-if 00 [VGA])
 *   03:00.0 VGA compatible controller: Maker Model
 *   03:00.0 0300: 1002:7551
 */

#include "import/lspci-heading.h"

/* The classes that matter here, as pci.ids names them. */
static const struct {
	const char *name;
	uint16_t code;
} classes[] = {
	{ "PCI bridge", 0x0604 },
	{ "Host bridge", 0x0600 },
	{ "Bridge", 0x0680 },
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
	p2p_address below;

	/* lspci -PP gives the bridges above first, and the domain only once. */
	while (rest && *rest == '/') {
		rest = p2p_address_scan(rest + 1, &below);
		if (!rest)
			return false;
		*ret_address = (*ret_address & ~(p2p_address)0xffff) | below;
	}

	if (!rest || (*rest != ' ' && *rest != '\t') || rest - line < (ptrdiff_t)strlen("00:00.0"))
		return false;
	*ret_rest = rest + strspn(rest, " \t");

	const char *colon = strchr(*ret_rest, ':');
	return colon && colon > *ret_rest && colon - *ret_rest < 64 &&
	       (colon[1] == ' ' || colon[1] == '\t');
}

static bool parse_hex16(const char *text, uint16_t *ret)
{
	uint64_t value;

	if (p2p_scan_hex(text, 0xffff, &value) != text + 4)
		return false;
	*ret = (uint16_t)value;
	return true;
}

/* The number may follow the name in a form that a paste has damaged. */
static bool has_class_name(const char *text, const char *name)
{
	const char *rest = startswith(text, name);

	return rest && (*rest == ':' || *rest == ' ');
}

static uint16_t parse_class(const char *text, size_t length)
{
	uint16_t code = 0;

	if (length >= 6 && text[length - 1] == ']' && parse_hex16(text + length - 5, &code))
		return code;
	if ((length == 4 || startswith(text, "Class ")) && parse_hex16(text + length - 4, &code))
		return code;
	for (size_t i = 0; i < ELEMENTS(classes); i++)
		if (has_class_name(text, classes[i].name))
			return classes[i].code;
	return 0;
}

static bool parse_id(const char *text, struct p2p_function *fn)
{
	uint16_t vendor, device;

	if (!parse_hex16(text, &vendor) || text[4] != ':' || !parse_hex16(text + 5, &device))
		return false;
	/* A dead device reads as all ones, and other output may still tell what it was. */
	fn->regs.gone |= vendor == UINT16_MAX && fn->vendor;
	if (vendor == UINT16_MAX && fn->vendor)
		return true;
	fn->vendor = vendor;
	fn->device = device;
	return true;
}

void p2p_lspci_parse_name(struct p2p_arena *arena, struct p2p_function *fn, const char *start)
{
	const size_t id_length = strlen("1002:7551");
	char name[256] = "";

	start += strspn(start, " \t");
	memcpy(name, start, strnlen(start, sizeof(name) - 1));

	char *suffix = strstr(name, " (rev ");
	if (!suffix)
		suffix = strstr(name, " (prog-if ");

	size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
	name[length] = '\0';
	fn->regs.gone |= strstr(start, "(rev ff)") != NULL;

	/* With an ID, the name is looked up locally, whichever options lspci ran with. */
	if (length > id_length && name[length - 1] == ']' &&
	    parse_id(name + length - id_length - 1, fn))
		return;
	if (length >= id_length && parse_id(name + length - id_length, fn))
		return;
	if (!fn->name)
		fn->name = p2p_import(arena, name);
}

void p2p_lspci_parse_heading(struct p2p_arena *arena, struct p2p_function *fn, const char *rest)
{
	size_t class_length = strcspn(rest, ":");

	if (!fn->class_code || fn->class_code >> 8 == UINT16_MAX)
		fn->class_code = (uint32_t)parse_class(rest, class_length) << 8;
	p2p_lspci_parse_name(arena, fn, rest + class_length + 1);
}
