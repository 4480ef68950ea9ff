/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * libpci knows where pci.ids is, but is not asked to read it: it parses all of the file for one
 * name, which costs as much as the rest of a pass, and it exits on a malformed line.
 */

#include <fcntl.h>
#include <pci/pci.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "source/file.h"
#include "source/pci-ids.h"

/* Spares copying a megabyte for a few names. The zeros that fill the last page end the text. */
static bool map(const char *path, struct p2p_pci_ids *db)
{
	AUTO(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || st.st_size % getpagesize() == 0)
		return false;

	char *data = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return false;
	*db = (struct p2p_pci_ids){ { data, (size_t)st.st_size }, true };
	return true;
}

static void load(struct p2p_pci_ids *db)
{
	struct pci_access *pci = pci_alloc();
	const char *path = pci->id_file_name, *suffix = strstr(path, ".gz");
	AUTO(freep) char *plain = suffix ? strndup(path, (size_t)(suffix - path)) : strdup(path);
	struct p2p_error err;

	/* A libpci that is built with zlib names pci.ids.gz, and takes either. */
	bool found = plain && (map(plain, db) || p2p_file_unpack(plain, &db->text, &err) >= 0);
	if (!found && p2p_file_unpack(path, &db->text, &err) < 0)
		db->text.data = strdup("");
	pci_cleanup(pci);
}

void p2p_pci_ids_done(struct p2p_pci_ids *db)
{
	if (db->mapped)
		munmap(db->text.data, db->text.size);
	else
		free(db->text.data);
	*db = (struct p2p_pci_ids){};
}

/* A vendor's line is "1002  Name". Those of its devices follow, after one tab. */
struct p2p_pci_ids_cursor p2p_pci_ids_list(struct p2p_pci_ids *db, uint16_t vendor)
{
	if (!db->text.data)
		load(db);

	const char *text = db->text.data ?: "";
	const char *start = vendor ? strstr(text, p2p_label("\n%04x  ", vendor).text) : text;
	return (struct p2p_pci_ids_cursor){ .line = start && *start ? start + 1 : "",
					    .devices = vendor };
}

bool p2p_pci_ids_next(struct p2p_pci_ids_cursor *c)
{
	while (*(c->line = strchrnul(c->line, '\n'))) {
		const char *entry = ++c->line + c->devices;
		uint64_t id;

		if (c->devices && !strchr("\t#\n", *c->line))
			return false;
		if (!*c->line || (c->devices && *c->line != '\t') ||
		    p2p_scan_hex(entry, 0xffff, &id) != entry + 4)
			continue;
		entry += 4 + strspn(entry + 4, " ");

		size_t length = MIN(strcspn(entry, "\n"), sizeof(c->name) - 1);
		memcpy(c->name, entry, length);
		c->name[length] = '\0';
		c->id = (uint16_t)id;
		return true;
	}
	return false;
}
